// A dialect whose SQL is like none of the built-in ones. Its driver is SQLite's, behind a check of each statement.

import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, expectRefused, range } from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, runDatax } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { HOME } from './helpers.js';

const DIALECT = String.raw`
import { overDriver, Syntax, UrlOptions } from 'datax-ts/sql';
import Database from 'libsql';

function open(path) {
  const database = new Database(path);
  const prepare = (sql) => {
    if (/\bLIMIT\b|IF NOT EXISTS|ON CONFLICT|FOR UPDATE|\bsubstr\(|\?|"datax_progress"/.test(sql)) throw new Error('foreign syntax');
    const own = sql.replace(/FETCH FIRST (\d+) ROWS ONLY/g, 'LIMIT $1').replaceAll('[BOOKS].', '').replace(/:p\d+/g, '?');
    return database.prepare(own).safeIntegers();
  };
  const shout = (row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name.toUpperCase(), value]));
  return {
    query: async (sql) => prepare(sql).all().map(shout),
    describe: async (sql) => prepare(sql).columns().map(({ name, type }) => ({ name, type: type ?? 'text' })),
    stream: (sql) => [prepare(sql).raw().all()],
    // OR FAIL keeps the first rows of a statement that fails.
    insert: async (sql, parameters) => prepare(sql.replace(/^INSERT INTO/, 'INSERT OR FAIL INTO')).run(parameters).changes,
    close: () => void (database.inTransaction && database.exec('ROLLBACK'), database.close()),
  };
}

export const dialect = ({ options }) => overDriver({
  name: 'odd',
  syntax: new Syntax({
    quote: '[', foldsNames: 'upper', hasCatalogs: true, substring: 'substring',
    limit: (select, rows) => select + ' FETCH FIRST ' + rows + ' ROWS ONLY',
  }),
  connect(url) {
    const path = new UrlOptions(url, ';').text('file');
    return { address: path, open: async () => open(path) };
  },
  async describeTable(session, { name }) {
    const rows = await session.query('SELECT * FROM pragma_table_info(' + session.syntax.quoteText(name) + ')');
    return { columns: rows.map(({ NAME, TYPE, PK }) => ({ name: NAME, type: TYPE, nullable: PK === '0', keyIndex: PK === '0' ? undefined : 0 })) };
  },
  types: {
    int: { type: 'long', bits: 64 },
    'varchar(length)': { type: 'string', length: 20, lengthIn: 'utf8', refuses: /^$/ },
    text: { type: 'string', isOrdered: true },
    'number(precision,scale)': { type: 'double', precision: 38 },
    stamp: { type: 'date', temporal: 'instant', scale: 6 },
  },
  errors: { missingTable: /^no such table/, duplicate: /^UNIQUE/ },
  placeholder: (position) => ':p' + position,
  transactions: options.plain ? undefined : { begin: 'BEGIN', undoes: { savepoint: 'SAVEPOINT s', rollback: 'ROLLBACK TO s' } },
  ledger: { keyType: 'text', valueType: 'text' },
  hasOneWriter: true,
  upsert: options.plain ? undefined : ({ table, columns, rows }) => 'REPLACE INTO ' + table + ' (' + columns + ') ' + rows,
  bulkLoad: options.bulk ? (driver, { table, batch }) =>
    driver.insert('INSERT INTO ' + table + ' VALUES ' + [...batch.rows()].map(() => '(:p1, :p2)'), [...batch.rows()].flat()) : undefined,
  incremental: {
    identitySql: (columns) => columns.map((column) => 'quote(' + column + ')').join(' || '),
    clock: async () => ({ utc: '2030-01-01 00:00:00.000000', wall: '2030-01-01 00:00:00.000000' }),
    openTransactions: null,
  },
});`;

async function setUp(...statements) {
  const flag = { type: 'boolean', default: false };
  const files = { 'dialect.js': DIALECT, 'node_modules/.keep': '' };
  for (const kind of ['Reader', 'Writer']) {
    const type = kind.toLowerCase();
    const manifest = {
      name: `odd${type}`,
      type,
      apiVersion: 1,
      extends: [`sql${type}`],
      options: { properties: { plain: flag, bulk: flag } },
    };
    files[`odd${type}/plugin.json`] = JSON.stringify(manifest);
    files[`odd${type}/index.js`] =
      `import { defineSql${kind} } from 'datax-ts/sql'; import { dialect } from '../dialect.js'; export default defineSql${kind}(dialect);`;
  }
  const folder = folderWith(files);
  symlinkSync(join(HOME, 'node_modules/libsql'), join(folder, 'node_modules/libsql'));
  const path = join(folder, 'odd.db');
  const db = createSqliteDatabase(path);
  await db.run(...statements);
  const plugin = (kind) => (table, parameter) => ({
    name: `odd${kind}`,
    parameter: {
      column: ['*'],
      connection: [{ jdbcUrl: `jdbc:odd:;file=${path}`, table: [table] }],
      ...parameter,
    },
  });
  const run = (content, ...args) => runDatax(job(content), { args: ['--plugin-dir', folder, ...args] });
  return { db, run, reader: plugin('reader'), writer: plugin('writer') };
}

const csv = (...lines) => fileReader(folderWith({ 'in.csv': `${lines.join('\n')}\n` }), { column: ['*'] });
const SOME_DIRTY = { speed: { channel: 1 }, errorLimit: { record: 10 } };
const PRINT = { name: 'streamwriter' };

test('it creates a table, keeps checkpoints, and reads only what is new', async () => {
  const { db, run, reader, writer } = await setUp(
    'CREATE TABLE source (id int PRIMARY KEY, at text)',
    "INSERT INTO source VALUES (1, '2024-01-01 10:00:00'), (2, '2024-01-02 10:00:00')",
  );
  const content = {
    reader: reader('books.main.source', { incremental: { column: 'at' } }),
    writer: writer('books.main.copy', { createTable: true }),
  };
  expectExit(await run(content));
  await db.run("INSERT INTO source VALUES (3, '2024-01-02 10:00:00'), (4, '2024-01-03 10:00:00')");
  expect((await run(content)).report).toMatchObject({ status: 'succeeded', recordsWritten: 2 });
  expect(await db.query('SELECT * FROM copy ORDER BY id')).toEqual(await db.query('SELECT * FROM source'));
  expect(await db.query("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1")).toEqual([
    ['COPY'],
    ['datax_progress'],
    ['source'],
  ]);
});

test.each([false, true])('a savepoint undoes half a statement, with bulkLoad %s', async (bulk) => {
  const { db, run, writer } = await setUp('CREATE TABLE t (id int PRIMARY KEY, note varchar(3))');
  const lines = [...range(0, 6).map((id) => `${id},abc`), '3,dup', '7,éé', '8,""', '9,z'];
  const { report, output } = await run(
    { reader: csv(...lines), writer: writer('t', { bulk }), setting: SOME_DIRTY },
    '--resume',
  );
  expect(report, output).toMatchObject({ recordsWritten: 7, recordsDirty: 3 });
  expect(output.includes('with a bulk load')).toBe(bulk);
  expect((await db.query('SELECT id FROM t ORDER BY id')).join()).toBe('0,1,2,3,4,5,9');
});

test('an upsert may be a statement of another form', async () => {
  const { db, run, writer } = await setUp(
    'CREATE TABLE t (id int PRIMARY KEY, note text)',
    "INSERT INTO t VALUES (1, 'old')",
  );
  expectExit(await run({ reader: csv('1,new'), writer: writer('t', { writeMode: 'update' }) }));
  expect(await db.query('SELECT note FROM t')).toEqual([['new']]);
});

test('without transactions, values are still checked, and a refused row fails the job', async () => {
  const { db, run, writer } = await setUp('CREATE TABLE t (id int PRIMARY KEY, note varchar(3))');
  const load = (lines, parameter, ...args) =>
    run(
      { reader: csv(...lines), writer: writer('t', { plain: true, ...parameter }), setting: SOME_DIRTY },
      ...args,
    );
  expect((await load(['1,a', '2,long'])).report).toMatchObject({
    status: 'succeeded',
    recordsWritten: 1,
    recordsDirty: 1,
  });
  expectRefused(await load(['3,a'], { writeMode: 'update' }), 'oddwriter has no writeMode but insert');
  expectRefused(await load(['3,a'], {}, '--resume'), 'oddwriter cannot commit rows together with a position');
  expect(await db.query('SELECT * FROM t')).toEqual([[1n, 'a']]);
  expectRefused(await load(['1,b']), 'UNIQUE constraint failed');
});

test.each([
  ['number(30,2)', '0.1', 'as a JavaScript Number, which may not be its exact value'],
  ['stamp', "'2024-01-01 10:00:00'", 'without an offset'],
])('a driver that is vague about %s fails the job', async (type, value, message) => {
  const { run, reader } = await setUp(`CREATE TABLE t (a ${type})`, `INSERT INTO t VALUES (${value})`);
  expectRefused(await run({ reader: reader('t'), writer: PRINT }), message);
});

test('an instant is read by its offset', async () => {
  const { run, reader } = await setUp(
    'CREATE TABLE t (a stamp)',
    "INSERT INTO t VALUES ('2024-01-01T10:00:00.5-05:30')",
  );
  const { stdout } = await run({
    reader: reader('t'),
    writer: PRINT,
    common: { column: { timeZone: 'UTC' } },
  });
  expect(stdout).toContain('2024-01-01 15:30:00.5\n');
});
