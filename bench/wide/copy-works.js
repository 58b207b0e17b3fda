// `datax copy`, which infers the types and creates its target, against a job that is told the types and has its table.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CHANNELS, memoryProbe } from '../datax.js';
import { measure } from '../measure.js';
import { launcher } from '../other-build.js';
import { fromFile, intoFiles } from './ends.js';
import { fingerprintOf, FORMATS, namedColumns } from './files.js';
import { fromPostgresql, intoPostgresql } from './postgresql-works.js';
import { createTable } from './sqlite-works.js';

const { isoCsv, parquet } = FORMATS;
const typedIsoCsv = {
  ...isoCsv,
  reader: (shape) => ({ ...isoCsv.reader(shape), column: namedColumns(shape) }),
};
const TABLE = ['--to-table', 'wide'];

const urlOf = ({ server, name }) => `postgres://${server.username}@127.0.0.1:${server.port}/${name}`;

/** Inference may choose wider types than the shape's, which would hash differently. */
function intoParquet(stage, shape) {
  const target = intoFiles(parquet)(stage, shape);
  const cells = shape.columns.map(({ name, type }) => `${name}::${type} as ${name}`);
  const fingerprint = () => fingerprintOf(`select ${cells} ${parquet.from(join(target.path, '*'))}`);
  return { ...target, fingerprint };
}

/** The words for each kind of target. A table is removed first, since the copy is to create it. */
const TARGETS = {
  async postgresql({ db }) {
    await db.run('drop table wide');
    return [urlOf(db), ...TABLE];
  },
  sqlite({ path }) {
    rmSync(path);
    return [`sqlite:${path}`, ...TABLE];
  },
  parquet: ({ path }) => [join(path, 'out.parquet')],
  csv: ({ path }) => [join(path, 'out.csv')],
};

function copyInto(kind) {
  return async (source, target) => {
    const from = source.db ? [urlOf(source.db), '--table', source.table] : [source.path];
    const words = ['copy', ...from, ...(await TARGETS[kind](target)), '--channels', String(CHANNELS)];
    const folder = mkdtempSync(join(tmpdir(), 'datax-bench-'));
    const probe = memoryProbe(folder);
    try {
      const times = await measure([[launcher(), ...words, '--quiet']], {
        ...probe.env,
        DATAX_SOURCE_PASSWORD: source.db?.server.password,
        DATAX_TARGET_PASSWORD: target.db?.server.password,
      });
      return { ...times, memory: await probe.megabytes() };
    } finally {
      rmSync(folder, { recursive: true });
    }
  };
}

const work = (source, title, from, kind, into) => ({
  name: `copy-${source}-${kind}`,
  work: title,
  from,
  into,
  ours: () => copyInto(kind),
  against: 'a job with typed columns',
  maxRatio: 1.1,
});

const fromCsv = fromFile(typedIsoCsv);

export const COPY_WORKS = [
  work('csv', 'CSV → a new PostgreSQL table', fromCsv, 'postgresql', intoPostgresql),
  work('csv', 'CSV → a new SQLite table', fromCsv, 'sqlite', (stage, shape) =>
    createTable(stage, 'output', shape),
  ),
  work('csv', 'CSV → Parquet', fromCsv, 'parquet', intoParquet),
  work('table', 'PostgreSQL → CSV', fromPostgresql, 'csv', intoFiles(isoCsv)),
  work('table', 'PostgreSQL → a new PostgreSQL table', fromPostgresql, 'postgresql', intoPostgresql),
];
