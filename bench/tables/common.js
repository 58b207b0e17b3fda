// What several tables have in common.

/** The most resident memory, in MB, for the headline copies. */
export const MAX_PEAK = 160;
/** The share of `--rows` for a table of many or long runs. */
export const QUARTER = 1 / 4;
export const TENFOLD = 10;

// The ratio allows for the garbage collector's timing. Peaks vary little, so one run will do.
export const FLAT_MEMORY = {
  against: 'our normal run',
  metric: 'memory',
  runs: 1,
  maxRatio: 1.2,
  maxValue: 250,
};

/** The line that compares the peak memory of `trialOf(10)` with that of `trialOf(1)`. */
export function tenfold(name, work, trialOf, baseline = trialOf(1)) {
  return {
    name,
    work: `${work}, ten times the rows`,
    ours: trialOf(TENFOLD),
    baseline,
    ...FLAT_MEMORY,
    note: 'Ten times the rows is the same source read ten times in one job, into a target without a key. It is run once.',
  };
}

const MAX_CONNECTOR_PEAK = 200;

/** A connector's three lines against a plain script. `trialOf(run, copies)` makes a trial, and `peer` has `against` and `note`. */
export function againstScript(name, work, trialOf, ours, script, peer) {
  const pair = { work, ours: trialOf(ours), baseline: trialOf(script), ...peer };
  return [
    { ...pair, name: `${name}-cpu`, metric: 'cpu', maxRatio: 0.5, maxPeak: MAX_CONNECTOR_PEAK },
    { ...pair, name, maxRatio: 1 },
    {
      ...tenfold(`${name}-tenfold`, work, (copies) => trialOf(ours, copies), pair.ours),
      maxValue: MAX_CONNECTOR_PEAK,
    },
  ];
}
