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
