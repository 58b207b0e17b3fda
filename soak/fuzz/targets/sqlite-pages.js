// Tables with damaged pages, against what SQLite itself reads from them.

import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'libsql';
import { Connection } from '../../../plugins/sqlite/connection.js';
import { pageRows } from '../../../plugins/sqlite/reader/page-rows.js';
import { overwrite } from '../mutate.js';
import { orUndefined } from '../oracle.js';

const PAGE = 512;
const SCHEMA = ['id', 'a', 'b'].map((name) => ({ name, type: 'bytes' }));
const folder = mkdtempSync(join(tmpdir(), 'datax-fuzz-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
let files = 0;

export function make(random) {
  const value = () =>
    random.pick([
      () => String(random.integer(64)),
      () => `${random.integer(40)}e${random.below(40) - 20}`,
      () => `x'${random.bytes(random.pick([0, 9, 470 + random.below(20), 1500])).toString('hex')}'`,
      () => `cast(x'${Buffer.from(random.text()).toString('hex')}' as text)`,
      () => 'null',
    ])();
  const path = join(folder, `${files++}.db`);
  const database = new Database(path);
  const rows = random.list(1, random.pick([3, 60]), () => `(${random.integer(64)}, ${value()}, ${value()})`);
  database.exec(`pragma page_size = ${PAGE}; pragma synchronous = off; pragma journal_mode = off;
    create table t (id integer primary key, a, b real); insert or ignore into t values ${rows}`);
  database.close();
  const bytes = readFileSync(path);
  const isSound = random.chance(0.3);
  // The first page has the schema, which only SQLite reads.
  const start = PAGE * (1 + random.below(bytes.length / PAGE - 1));
  const part = bytes.subarray(start + random.pick([0, 0, PAGE - 40])).subarray(0, random.pick([20, 40]));
  const before = rowsBySqlite(path, '');
  if (!isSound) overwrite(random, part).copy(part);
  writeFileSync(path, bytes);
  return {
    path,
    isSound,
    before,
    where: isSound ? random.pick(['', `where id >= ${random.integer(64)}`]) : '',
  };
}

function rowsBySqlite(path, where) {
  const database = new Database(path);
  // libsql ends the process at a text that is not UTF-8.
  const list = SCHEMA.map(({ name }) => `iif(typeof(${name}) = 'text', cast(${name} as blob), ${name})`);
  const rows = orUndefined(() =>
    database.prepare(`select ${list} from t ${where}`).safeIntegers().raw().all(),
  );
  database.close();
  return rows?.map((row) => row.map(shown));
}

function shown(value) {
  if (value === null) return null;
  return typeof value === 'object'
    ? Buffer.from(value).toString('latin1')
    : Object.is(value, -0)
      ? '-0'
      : String(value);
}

export async function check({ path, isSound, before, where }) {
  const connection = new Connection(
    { path, pragmas: [], busyTimeoutMs: 0 },
    { access: 'read', statements: [] },
  );
  await connection.open();
  await connection.holdView();
  const rows = [];
  let isWhole = true;
  for await (const decoded of pageRows(
    connection,
    `select * from t ${where}`,
    SCHEMA,
    Array(3).fill('shortest'),
  )) {
    isWhole &&= decoded !== undefined;
    for (const row of decoded?.batch.rows() ?? []) rows.push(row.map(shown));
    decoded?.recycle();
  }
  await connection.close();
  const expected = rowsBySqlite(path, where);
  rmSync(path);
  assert(isWhole || !isSound, 'a sound table is left to SQLite');
  // SQLite gives the other rows, or names the damage. It also refuses damage that touches no row.
  if (isWhole)
    assert.deepEqual(
      rows,
      expected ?? before,
      expected ? undefined : 'it gives other rows where SQLite refuses',
    );
  else if (expected) assert.deepEqual(rows, expected.slice(0, rows.length));
  return isWhole ? 'read' : 'refused';
}
