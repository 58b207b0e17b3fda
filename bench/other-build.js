import { join, resolve } from 'node:path';
import { DATAX } from '../test/support/launcher.js';

let current = DATAX;

/** The datax that the running trial measures. Trials run one at a time. */
export const launcher = () => current;

/** A table in which each line is held against the same work done by the built checkout in `folder`. */
export function againstBuild(table, folder) {
  const theirs = new Map();
  const byOtherBuild = (trial) => async (stage) => {
    current = join(resolve(folder), 'bin/datax');
    try {
      return await trial(stage);
    } finally {
      current = DATAX;
    }
  };
  const lines = new Map();
  for (const { name, work, metric, runs, ours } of table.lines) {
    if (!theirs.has(ours)) theirs.set(ours, byOtherBuild(ours));
    const line = { name, work, metric, runs, ours, baseline: theirs.get(ours) };
    const key = `${[...theirs.keys()].indexOf(ours)} ${metric}`;
    if (!lines.has(key)) lines.set(key, { ...line, against: 'the other build', maxRatio: 1.05 });
  }
  return { ...table, lines: [...lines.values()] };
}
