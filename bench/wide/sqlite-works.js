import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sqlEndpoint } from '../../test/support/jobs.js';
import { measure } from '../measure.js';
import { byDatax, fromFile, intoFiles } from './ends.js';
import { fileOf, fingerprintOf, FORMATS } from './files.js';

const { isoCsv, typedCsv } = FORMATS;

let interpreter;

export function python(...words) {
  // The command may be a version manager's script, whose own start would count.
  interpreter ??= String(execFileSync('python3', ['-c', 'import sys; print(sys.executable)'])).trim();
  return measure([[interpreter, join(import.meta.dirname, 'sqlite.py'), ...words]]);
}

/** A new file with an empty table. With `declared`, all its columns have that type. */
export async function createTable(stage, folderName, shape, declared) {
  const folder = stage.freshFolder(folderName);
  const [path, script, dump] = ['wide.db', 'create.sql', 'wide.csv'].map((name) => join(folder, name));
  const columns = shape.columns.map(({ name, type }) => `${name} ${declared ?? type}`);
  writeFileSync(script, `create table wide (${columns})`);
  await python('run', path, script);
  const endpoint = sqlEndpoint('sqlite', () => `jdbc:sqlite:${path}`);
  async function fingerprint(format = isoCsv) {
    await python('dump', path, dump);
    return fingerprintOf(format.typed(dump, shape));
  }
  const [reader, writer] = [endpoint.reader, endpoint.writer].map((plugin) => plugin({ table: 'wide' }));
  return { path, reader, writer, fingerprint };
}

async function sourceTable(stage, shape) {
  const table = await createTable(stage, `${shape.title.replaceAll(' ', '-')}-sqlite`, shape);
  await python('load-exactly', table.path, await fileOf(stage, shape, isoCsv));
  return table;
}

const intoSqlite = (stage, shape) => createTable(stage, 'output', shape);

const load = (name, title, source, shapes) => ({
  name,
  work: `${title} → SQLite`,
  shapes,
  from: fromFile(source),
  baselineFrom: fromFile(isoCsv),
  into: intoSqlite,
  against: "Python's `csv` and `executemany`",
  baseline: ({ path }, target) => python('load', target.path, path),
  note: 'Python gives SQLite every field as text, and checks none.',
  countsOnly: true,
  maxRatio: 0.7,
});

export const SQLITE_WORKS = [
  load('csv-sqlite', 'CSV', isoCsv),
  load('typed-sqlite', 'typed CSV', typedCsv, ['drawn']),
  {
    name: 'sqlite-csv',
    work: 'SQLite → CSV',
    from: (stage, shape) => stage.use(sourceTable, shape),
    into: intoFiles(isoCsv),
    against: "Python's `sqlite3` and `csv`",
    baseline: ({ path }, target) => python('dump', path, join(target.path, 'out.csv')),
    maxRatio: 0.7,
  },
  {
    name: 'verified',
    work: 'typed CSV → SQLite, verified by checksum',
    shapes: ['drawn'],
    from: fromFile(typedCsv),
    into: intoSqlite,
    ours: (options) => byDatax({ ...options, setting: { verify: 'checksum' } }),
  },
];
