import { alternate, summarize } from './compare.js';

// These runs are long, and their peaks vary little.
const RUNS_PER_PAIR = 5;
// "Flat" allows for the garbage collector's timing.
const FLAT = { against: 'our normal run', metric: 'memory', maxRatio: 1.2, maxValue: 250 };

export const TENFOLD = {
  work: 'ten times the rows',
  note:
    `Memory is peak resident size, from one pair of runs for every ${RUNS_PER_PAIR} of the other rows. Ten times the rows ` +
    'is the same source read ten times in one job, into a target without a key.',
};

/** One line that compares the peak memory of `run(options)` with that of a plain `run`. */
export async function againstNormalRun(runs, line, run, options) {
  const pairs = await alternate(Math.ceil(runs / RUNS_PER_PAIR), {
    ours: () => run({ ...options, memory: true }),
    baseline: () => run({ memory: true }),
  });
  return summarize(pairs, { ...FLAT, ...line });
}
