import { COPY_WORKS } from '../wide/copy-works.js';
import { byDatax, trialOf } from '../wide/ends.js';
import { FILE_WORKS } from '../wide/file-works.js';
import { bytesOf } from '../wide/files.js';
import { FORMAT_WORKS } from '../wide/format-works.js';
import { MARIADB_WORKS } from '../wide/mariadb-works.js';
import { PLUGIN_WORKS } from '../wide/plugin-works.js';
import { POSTGRESQL_WORKS } from '../wide/postgresql-works.js';
import { shapesOf } from '../wide/shapes.js';
import { SQLITE_WORKS } from '../wide/sqlite-works.js';
import { STORE_WORKS } from '../wide/store-works.js';
import { TRANSFORMER_WORKS } from '../wide/transformer-works.js';
import { MAX_PEAK } from './common.js';

const SMALL_SHARE = 1 / 100;

/**
 * A work is a line that is still without its shape. It has the ends `from` and `into`, and its `baseline` and any `ours`
 * take what those give. `shapes` limits it to some, and `countsOnly` says that the baseline may round values.
 * Without a `baseline` that is our plain run, and `baselineFrom` gives it another source. `variant` adapts a shape, and
 * `change` is what the work does to the rows.
 */
const WORKS = [
  ...FILE_WORKS,
  ...FORMAT_WORKS,
  ...TRANSFORMER_WORKS,
  ...PLUGIN_WORKS,
  ...SQLITE_WORKS,
  ...POSTGRESQL_WORKS,
  ...MARIADB_WORKS,
  ...STORE_WORKS,
];

function lineOf(work, name, given, options) {
  const { from, into, ours = byDatax, baseline = byDatax(options), baselineFrom = from, ...rest } = work;
  const { variant, countsOnly, change, ...line } = rest;
  const shape = variant?.(given) ?? given;
  return {
    against: 'our plain run',
    maxPeak: MAX_PEAK,
    ...line,
    shape: name,
    work: `${line.work}: ${shape.title}`,
    ours: trialOf(shape, from, into, ours(options), { change }),
    baseline: trialOf(shape, baselineFrom, into, baseline, { countsOnly, change }),
  };
}

function linesOf(shapes, options, hasTargets = true, works = WORKS) {
  return works.flatMap(({ shapes: only, maxRatio, ...work }) =>
    Object.entries(shapes)
      .filter(([name]) => only?.includes(name) ?? true)
      .map(([name, shape]) => lineOf({ ...work, ...(hasTargets && { maxRatio }) }, name, shape, options)),
  );
}

export function wideTables(seed) {
  const shapes = shapesOf(seed);
  const { drawn } = shapes;
  const common = {
    stage: 'wide',
    worstFirst: true,
    sizeOf: (rows) => `${bytesOf(rows) / 1e6} MB as CSV, seed ${seed}`,
  };
  return [
    { name: 'paths', title: 'Every path', ...common, lines: linesOf(shapes) },
    { name: 'copy', title: '`datax copy`', ...common, lines: linesOf(shapes, {}, true, COPY_WORKS) },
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
