import { join } from 'node:path';
import { measure } from '../measure.js';
import { psql } from '../postgresql/client-pipes.js';
import { postgresqlServer } from '../postgresql/servers.js';
import { fromFile, intoFiles } from './ends.js';
import { fileOf, fingerprintOf, FORMATS } from './files.js';

const { isoCsv, typedCsv } = FORMATS;
const PSQL = { against: 'one `psql` COPY', maxRatio: 0.9 };

async function copy(db, table, direction, path) {
  const command = await psql(db, `\\copy ${table} ${direction} '${path}' csv header`);
  return measure([command], { PGDATESTYLE: 'ISO, DMY' });
}

function create(db, table, { columns }) {
  const declared = columns.map(({ name, type }) => `${name} ${type.replace('double', 'float8')}`);
  return db.run(`drop table if exists ${table}`, `create table ${table} (${declared})`);
}

async function sourceTable(stage, shape) {
  const db = await stage.use(postgresqlServer, 'source');
  const table = shape.title.replaceAll(' ', '_');
  await create(db, table, shape);
  await copy(db, table, 'from', await fileOf(stage, shape, typedCsv));
  await db.run(`vacuum (freeze, analyze) ${table}`);
  return { db, table, reader: db.reader({ table }) };
}

export const fromPostgresql = (stage, shape) => stage.use(sourceTable, shape);

export async function intoPostgresql(stage, shape) {
  const db = await stage.use(postgresqlServer, 'target');
  await create(db, 'wide', shape);
  async function fingerprint() {
    const path = join(stage.freshFolder('dump'), 'wide.csv');
    await copy(db, 'wide', 'to', path);
    return fingerprintOf(isoCsv.typed(path, shape));
  }
  return { db, writer: db.writer({ table: 'wide' }), fingerprint };
}

export const POSTGRESQL_WORKS = [
  {
    name: 'csv-postgresql',
    work: 'typed CSV → PostgreSQL',
    from: fromFile(typedCsv),
    into: intoPostgresql,
    ...PSQL,
    baseline: ({ path }, { db }) => copy(db, 'wide', 'from', path),
  },
  {
    name: 'postgresql-csv',
    work: 'PostgreSQL → CSV, no `splitPk`',
    from: fromPostgresql,
    into: intoFiles(isoCsv),
    ...PSQL,
    baseline: ({ db, table }, { path }) => copy(db, table, 'to', join(path, 'out.csv')),
  },
];
