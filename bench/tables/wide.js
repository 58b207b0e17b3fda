import { byDatax, trialOf } from '../wide/ends.js';
import { FILE_WORKS } from '../wide/file-works.js';
import { bytesOf } from '../wide/files.js';
import { POSTGRESQL_WORKS } from '../wide/postgresql-works.js';
import { shapesOf } from '../wide/shapes.js';
import { MAX_PEAK } from './common.js';

const SMALL_SHARE = 1 / 100;

/**
 * A work is a line that is still without its shape. It has the ends `from` and `into`, and its `baseline` and any `ours`
 * take what those give. `shapes` limits it to some, and `countsOnly` says that the baseline may round values.
 */
const WORKS = [...FILE_WORKS, ...POSTGRESQL_WORKS];

function linesOf(shapes, options, hasTargets = true) {
  return WORKS.flatMap(
    ({ from, into, ours = byDatax, baseline, countsOnly, shapes: only, maxRatio, ...line }) =>
      Object.entries(shapes)
        .filter(([name]) => only?.includes(name) ?? true)
        .map(([name, shape]) => ({
          maxPeak: MAX_PEAK,
          ...line,
          ...(hasTargets && { maxRatio }),
          shape: name,
          work: `${line.work}: ${shape.title}`,
          ours: trialOf(shape, from, into, ours(options)),
          baseline: trialOf(shape, from, into, baseline, { countsOnly }),
        })),
  );
}

export function wideTables(seed) {
  const shapes = shapesOf(seed);
  const { drawn } = shapes;
  const common = { worstFirst: true, sizeOf: (rows) => `${bytesOf(rows) / 1e6} MB as CSV, seed ${seed}` };
  return [
    { name: 'paths', title: 'Every path', ...common, lines: linesOf(shapes) },
    { name: 'library', title: 'Through `runJob`', ...common, lines: linesOf({ drawn }, { isLibrary: true }) },
    {
      name: 'small',
      title: 'Small inputs',
      ...common,
      share: SMALL_SHARE,
      lines: linesOf({ drawn }, {}, false),
    },
  ];
}
