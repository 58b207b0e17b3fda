// The example dialect for DuckDB, against the packed product.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, expectExit, range } from '../checkpoint/helpers.js';
import { commandsIn, examples } from '../examples/manual.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, tempDir } from '../support/datax.js';
import { childEnv } from '../support/launcher.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { shell, typeCheck } from './helpers.js';
import { INSTALL, NPM_SETTINGS, packInto } from './tarball.js';

const work = mkdtempSync(join(tmpdir(), 'datax-duckdb-'));
const PATH = `${join(work, 'node_modules/.bin')}:${process.env.PATH}`;
const outputs = [];

beforeAll(async () => {
  writeFileSync(join(work, 'package.json'), '{}');
  await shell(`${INSTALL} ${await packInto(work)}`, work);
  const run = async (block) => {
    for (const command of commandsIn(block))
      outputs.push(await shell(`${NPM_SETTINGS} ${command}`, work, { PATH }));
  };
  await run(examples('docs/databases.md', 'sh')[0]);
  await typeCheck(join(work, 'duckdb'));
  cpSync(join(work, 'node_modules/datax-ts/examples/duckdb'), join(work, 'duckdb'), { recursive: true });
  await run(examples('docs/databases.md#a-dialect-for-duckdb', 'sh')[0]);
}, 600_000);
afterAll(() => rmSync(work, { recursive: true }));

/** A database file, and a way to ask it that does not go through the plugins. */
function database(...statements) {
  const path = join(tempDir(), 'test.db');
  async function query(sql) {
    const instance = await DuckDBInstance.create(path);
    const connection = await instance.connect();
    await connection.run("SET TimeZone = 'UTC'");
    const rows = (await connection.runAndReadAll(sql)).getRows();
    connection.closeSync();
    instance.closeSync();
    return rows.map((row) => row.map((value) => (value === null ? null : String(value))));
  }
  const plugin = (kind) => (table, parameter) => ({
    name: `duckdb${kind}`,
    parameter: {
      column: ['*'],
      connection: [{ jdbcUrl: `jdbc:duckdb:${path}`, table: [table] }],
      ...parameter,
    },
  });
  return query(statements.join(';')).then(() => ({
    query,
    reader: plugin('reader'),
    writer: plugin('writer'),
  }));
}

function start(content, args = [], cwd = tempDir()) {
  writeFileSync(join(cwd, 'job.json'), JSON.stringify(job(content)));
  // The jobs share a state folder, which keeps the compiled dialect.
  const env = childEnv({ PATH, TZ: 'Asia/Kolkata', DATAX_STATE_DIR: join(work, 'state') });
  const child = spawn(
    'datax',
    ['job.json', '--plugin-dir', join(work, 'duckdb/plugins'), '--report', 'report.json', ...args],
    { cwd, env },
  );
  const run = { child, cwd, output: '' };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (run.output += text));
  run.finished = once(child, 'close').then(([code]) => ({
    code,
    output: run.output,
    report: code === null ? undefined : JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8')),
  }));
  return run;
}

const run = (...args) => start(...args).finished;
const csv = (...lines) =>
  fileReader(folderWith({ 'in.csv': `${lines.join('\n')}\n` }), { column: ['*'], nullFormat: 'NULL' });
const MANY_DIRTY = { speed: { channel: 1 }, errorLimit: { record: 10_000 } };

test('the scaffold and then the dialect run their job, pass their tests, and fit the published types', async () => {
  expect(outputs.filter((output) => output.includes('1\thello\n'.repeat(3)))).toHaveLength(2);
  expect(outputs.filter((output) => /pass [1-9]\d+\n.*fail 0/.test(output))).toHaveLength(2);
  await typeCheck(join(work, 'duckdb'));
});

test('the package of a database gives a job its reader and its writer', async () => {
  const cwd = folderWith({ 'job.json': readFileSync(join(work, 'duckdb/job.json')) });
  await shell(`mkdir node_modules && ln -s "${work}/duckdb" node_modules/datax-plugin-duckdb`, cwd);
  expect(await shell('datax job.json', cwd, { PATH })).toContain('1\thello\n');
  expect(await shell('datax plugins --job job.json', cwd, { PATH })).toMatch(/duckdbreader[^]*duckdbwriter/);
});

const AWKWARD = {
  boolean: ['true', 'false'],
  bigint: ['-9223372036854775808', '9007199254740993'],
  ubigint: ['18446744073709551615', '0'],
  hugeint: ['170141183460469231731687303715884105727', '-1'],
  'decimal(38,10)': ['9999999999999999999999999999.9999999999', '-0.0000000001'],
  float: ['1.1', '3.4028235e38', 'NaN'],
  double: ['0.30000000000000004', '5e-324', '-Infinity'],
  varchar: ['', 'a\0b', "\ufeffit's \\N ? é😀\r\n "],
  json: ['{"b": 12345678901234567890.10, "a": [ ]}'],
  uuid: ['ffffffff-0000-4000-8000-0123456789ab'],
  blob: ['', '\\x00\\xFF\\xFE'],
  date: ['0001-01-01', '9999-12-31', 'infinity'],
  time: ['23:59:59.999999', '24:00:00'],
  timestamp: ['1969-12-31 23:59:59.999999', '2024-03-10 02:30:00', '-infinity'],
  timestamp_ns: ['2024-02-29 23:30:00.123456789'],
  timestamptz: [
    '2024-11-03 05:30:00.000001+00',
    '2024-11-03 06:30:00+00',
    '1800-01-01 00:00:00+00',
    'infinity',
  ],
};

test('awkward values arrive unchanged in a new table, from a divided one, whatever the zones', async () => {
  const types = Object.keys(AWKWARD);
  const literal = (text) =>
    text === undefined ? 'NULL' : `'${text.replaceAll("'", "''").replace('\0', "' || chr(0) || '")}'`;
  const source = await database(
    `CREATE TABLE t (id integer PRIMARY KEY, ${types.map((type, index) => `c${index} ${type}`)})`,
    ...range(0, 5).map(
      (row) => `INSERT INTO t VALUES (${row}, ${types.map((type) => literal(AWKWARD[type][row]))})`,
    ),
  );
  const target = await database('SELECT 1');
  const result = await run({
    reader: source.reader('t', { splitPk: 'c13', session: ["SET TimeZone = 'America/New_York'"] }),
    writer: target.writer('copy', {
      createTable: true,
      session: ["SET TimeZone = 'Asia/Tokyo'"],
      postSql: ['BEGIN', 'CREATE TABLE done (a int)'],
    }),
    setting: { speed: { channel: 2 }, verify: 'checksum' },
  });
  expectExit(result);
  expect(result.report.tasks.length).toBeGreaterThan(2);
  // The library drops a U+FEFF at the start of a text, so each text gets a prefix.
  const rowsOf = (db, table) =>
    db.query(`SELECT '>' || CAST(COLUMNS(*) AS varchar) FROM ${table} ORDER BY id`);
  expect(await rowsOf(target, 'copy')).toEqual(await rowsOf(source, 't'));
  expect(await rowsOf(target, 'copy')).toHaveLength(5);
  expect(await target.query('DESCRIBE copy')).toEqual(await source.query('DESCRIBE t'));
  expect(await target.query('SELECT count(*) FROM done')).toEqual([['0']]);
});

test('a value that DuckDB would alter or refuses makes its row dirty, and no other', async () => {
  const db = await database(
    'CREATE TABLE t (id integer PRIMARY KEY, a tinyint CHECK (a <> 13), b decimal(4,2), c float, d timestamp_s, e json NOT NULL)',
  );
  const good = ['1', '1.50', '0.5', '2024-01-01 00:00:00', '1'];
  const bad = [
    [0, '1.5'],
    [0, '128'],
    [0, '13'],
    [1, '1.005'],
    [1, '100'],
    [2, '16777217'],
    [2, '1e39'],
    [2, '-0'],
    [3, '2024-01-01 00:00:00.5'],
    [3, '0000-01-01 00:00:00'],
    [4, '{'],
    [4, 'NULL'],
  ];
  const lines = bad.flatMap(([column, value], index) => [
    `${index},${good}`,
    `${100 + index},${good.with(column, value)}`,
  ]);
  const result = await run({
    reader: csv(...lines, `0,${good}`),
    writer: db.writer('t'),
    setting: MANY_DIRTY,
  });
  expect(result.report, result.output).toMatchObject({
    recordsWritten: bad.length,
    recordsDirty: bad.length + 1,
  });
  expect(await db.query('SELECT id, a, b, c, d, e FROM t ORDER BY id')).toEqual(
    bad.map((_, index) => [String(index), ...good]),
  );
});

test.each([
  [{ writeMode: 'update', deleteMissing: true }, /duckdbwriter does not support deleteMissing/],
  [{ createTable: 'full' }, /duckdbwriter does not support "createTable": "full"/],
  [{ loadMode: 'replace' }, /"replace" cannot be used with duckdbwriter/],
])('%j is refused before a row is written', async (write, message) => {
  const db = await database('CREATE TABLE t (id integer PRIMARY KEY)', 'INSERT INTO t VALUES (9)');
  const { report, output } = await run({ reader: csv('1'), writer: db.writer('t', write) });
  expect(report.error?.message, output).toMatch(message);
  expect(await db.query('SELECT * FROM t')).toEqual([['9']]);
});

test('evolve adds a column, and a full schema cannot be made from it', async () => {
  const source = await database(
    'CREATE TABLE t (id integer PRIMARY KEY, v varchar)',
    "INSERT INTO t VALUES (1, 'a')",
  );
  const target = await database('CREATE TABLE t (id integer PRIMARY KEY)');
  expectExit(
    await run({ reader: source.reader('t'), writer: target.writer('t', { onSchemaChange: 'evolve' }) }),
  );
  expect(await target.query('SELECT * FROM t')).toEqual([['1', 'a']]);
  const full = createSqliteDatabase();
  const result = await run({
    reader: source.reader('t'),
    writer: full.writer({ table: 't', createTable: 'full' }),
  });
  expect(result.report.error.message).toMatch(/needs a reader that can describe its tables/);
});

test('many duplicates cost no row of the batches before them in their transaction', async () => {
  const db = await database(
    'CREATE TABLE t (id integer PRIMARY KEY)',
    'INSERT INTO t SELECT range * 2 FROM range(300, 500)',
  );
  const result = await run(
    { reader: csv(...range(0, 1000)), writer: db.writer('t', { batchSize: 250 }), setting: MANY_DIRTY },
    ['--resume'],
  );
  expect(result.report, result.output).toMatchObject({ recordsWritten: 800, recordsDirty: 200 });
  expect(await db.query('SELECT count(*), min(id), max(id) FROM t')).toEqual([['1000', '0', '999']]);
});

test.each([
  ['update', ['1.0 last', '2.0 new']],
  ['replace', ['1.0 last', '2.0 new']],
  ['insert ignore', ['1.0 old', '2.0 new']],
])('writeMode %s goes by the key', async (writeMode, expected) => {
  const db = await database(
    'CREATE TABLE t (id decimal(3,1) PRIMARY KEY, note varchar)',
    "INSERT INTO t VALUES (1, 'old')",
  );
  expectExit(
    await run({ reader: csv('1,first', '2,new', '1.0,last'), writer: db.writer('t', { writeMode }) }),
  );
  expect((await db.query("SELECT id || ' ' || note FROM t ORDER BY id")).flat()).toEqual(expected);
});

test('a killed run goes on from its key, and each row arrives once', async () => {
  const source = await database(
    'CREATE TABLE t (id varchar PRIMARY KEY, d date)',
    "INSERT INTO t SELECT md5(range::varchar), DATE '2000-01-01' + range::int FROM range(12000)",
  );
  const target = await database('CREATE TABLE t (id varchar, d date)');
  const content = (record) => ({
    reader: source.reader('t', { autoPk: true, splitFactor: 1 }),
    writer: target.writer('t'),
    setting: { speed: { channel: 2, record } },
  });
  const first = start(content(2000), ['--resume']);
  await eventually(() => expect(first.output).toContain('Writing t with'));
  await new Promise((resolve) => setTimeout(resolve, 2500));
  first.child.kill('SIGKILL');
  await first.finished;
  const kept = Number(await target.query('SELECT count(*) FROM t'));
  expect(kept).toBeGreaterThan(0);
  expect(kept).toBeLessThan(12000);
  const resumed = await run(content(undefined), ['--resume'], first.cwd);
  expectExit(resumed);
  expect(resumed.report.recordsRead).toBe(12000 - kept);
  const sql = 'SELECT * FROM t ORDER BY id';
  expect(await target.query(sql)).toEqual(await source.query(sql));
});

test('a job is refused or fails where it would lose rows', async () => {
  const db = await database(
    'CREATE TABLE t (id integer, tags integer[])',
    'CREATE VIEW v AS SELECT id FROM t',
  );
  const writer = { name: 'streamwriter', parameter: { print: false } };
  const messageOf = async (content) => (await run({ writer, ...content })).report.error?.message;
  const failing = "(SELECT CASE WHEN range = 600000 THEN error('x') ELSE 'a' END AS a FROM range(900000)) s";
  expect(await messageOf({ reader: db.reader(failing) })).toContain('failed after its first rows');
  expect(await messageOf({ reader: db.reader('t') })).toContain(
    '"tags" is INTEGER[], a type that the duckdb plugins do not know',
  );
  expect(
    await messageOf({
      reader: db.reader('v'),
      writer: db.writer('main.t', { column: ['id'], preSql: ['TRUNCATE @table'] }),
    }),
  ).toContain('preSql "TRUNCATE');
  expect(await messageOf({ reader: db.reader('v', { consistentSnapshot: true }) })).toContain(
    'has no snapshots',
  );
  expect(await messageOf({ reader: db.reader('v', { incremental: { column: 'id' } }) })).toContain(
    'does not support incremental',
  );
  expect(
    await messageOf({ reader: db.reader('v'), writer: db.writer('made', { createTable: 'full' }) }),
  ).toContain('does not support "createTable": "full"');
  expect(await messageOf({ reader: db.reader('t*') })).toContain('cannot list tables');
});

const NATIVE = {
  postgresql: [
    'a numeric(38,20), b real, c timestamptz, d jsonb, e uuid, f bytea, g bit(64), h time, i boolean',
    `123456789012345678.12345678901234567891, 1.1, '2024-11-03 06:30:00.000001+00', '{"a": 1}',
     'ffffffff-0000-4000-8000-0123456789ab', '\\x00ff', x'ffffffffffffffff', '23:59:59.5', true`,
  ],
  mysql: [
    'a decimal(38,20), b float, c timestamp(6) null, d json, e char(36), f blob, g bit(64), h time(1), i bit(1)',
    `123456789012345678.12345678901234567891, 1.1, '2024-11-03 06:30:00.000001', '{"a": 1}',
     'ffffffff-0000-4000-8000-0123456789ab', x'00ff', x'ffffffffffffffff', '23:59:59.5', 1`,
  ],
};

function crossesOver(server) {
  test('rows go into a new DuckDB table and back', async () => {
    const [db, duck] = [await server.database(), await database('SELECT 1')];
    const isPostgresql = server.flavor === 'postgresql';
    const [columns, values] = NATIVE[isPostgresql ? 'postgresql' : 'mysql'];
    if (!isPostgresql) await db.run("set time_zone = '+00:00'");
    await db.run(
      `create table t (${columns})`,
      `create table back (${columns})`,
      `insert into t values (${values})`,
    );
    const setting = { speed: { channel: 1 }, verify: 'checksum' };
    expectExit(
      await run({
        reader: db.reader({ table: 't' }),
        writer: duck.writer('t', { createTable: true }),
        setting,
      }),
    );
    expect((await duck.query('SELECT CAST(COLUMNS(*) AS varchar) FROM t'))[0]).toEqual([
      '123456789012345678.12345678901234567891',
      '1.1',
      '2024-11-03 06:30:00.000001+00',
      '{"a": 1}',
      'ffffffff-0000-4000-8000-0123456789ab',
      '\\x00\\xFF',
      '18446744073709551615',
      '23:59:59.5',
      'true',
    ]);
    expectExit(await run({ reader: duck.reader('t'), writer: db.writer({ table: 'back' }), setting }));
    expect(await db.query('select * from back')).toEqual(await db.query('select * from t'));
  });
}

describeEachServer('another database', crossesOver);
describePostgresql('another database (PostgreSQL)', crossesOver);
