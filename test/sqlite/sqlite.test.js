import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Connection } from '../../plugins/sqlite/connection.ts';
import { Surveyor } from '../../plugins/sqlite/reader/survey.ts';
import { column, copied, copy, copyJob, count, printed, tables, warnings } from '../support/copy.js';
import { runCommand, startDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const ON_THREADS = { container: { taskGroup: { channel: 2 } } };
const ANY_NUMBER = { errorLimit: { record: 1000 } };
const series = (rows, list) =>
  `select * from (with recursive s(n) as (select 1 union all select n + 1 from s where n < ${rows}) select ${list} from s)`;

// Each declaration, and the values at its edges.
const TYPES = [
  ['integer', ['-9223372036854775808', '9223372036854775807']],
  ['real', ['0.1 + 0.2', '1.7976931348623157e308', '5e-324', '9e999', '3']],
  ['text', ["''", "'007'", "'a' || char(0) || 'b'", "'ok🚚𠮷'"]],
  ['blob', ["x''", "x'00ff'"]],
  ['boolean', ['0', '1']],
  ['boolean', ['1', '5']],
  ['decimal(10,2)', ['12.5', '3', '0.001', '1e30']],
  ['decimal_text(38,12)', ["'12345678901234567890.123456789012'", "'-0.000000000001'"]],
  ['date', ["'2024-02-29'"]],
  ['time', ["'-838:59:59'", "'08:00:00.000007'"]],
  ['datetime', ["'2024-02-29 23:30:00'", "'2023-12-31 23:59:59.999999'"]],
  ['datetime', ["'2024-02-29T23:30'", "'never'"]],
  ['datetime', ['1709249400000']],
  ['timestamptz', ["'2024-11-03 06:30:00.5Z'", "'2024-11-03 05:30:00Z'"]],
  ['json', ['\'{"a": 1.10}\'', '7']],
  ['integer', ['1', "'n/a'"]],
  ['', ['1', '2.5']],
];

async function contents(db, table) {
  const cells = TYPES.map((_, i) => `typeof(c${i}), iif(typeof(c${i}) = 'text', hex(c${i}), c${i})`);
  return db.query(`select ${cells} from ${table} order by rowid`);
}

test.each([
  ['an identical table', false],
  ['a created table', true],
])('every value arrives in %s in the same storage class', async (_, createTable) => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  const columns = TYPES.map(([type], i) => `c${i} ${type}`).join();
  const rows = Array.from({ length: 6 }, (_, row) => `(${TYPES.map(([, values]) => values[row] ?? 'null')})`);
  await tables(db, columns, rows.join());
  if (!createTable) await to.run(`create table dst (${columns})`);
  const result = await copied(db, { to, write: { createTable }, setting: { errorLimit: { record: 0 } } });
  expect(await contents(to, 'dst')).toEqual(await contents(db, 'src'));
  expect(result.report.warnings).toEqual(
    [14, 15].map((i) => `Column "c${i}" holds integer and text values. All are read as text.`),
  );
});

test.each([
  ['datetime', "'2024-02-29 23:59:59.123456789'", 'datetime'],
  ['datetime', "'2023-02-30 00:00:00'", 'datetime'],
  ['datetime', "'2024-02-29 24:00:00'", 'string'],
  ['datetime', "'2024-02-29 23:59:59.'", 'string'],
  ['datetime', "'2024-02-29'", 'string'],
  ['timestamptz', "'2024-02-29 10:00:00Z'", 'instant'],
  ['timestamptz', "'2024-02-29 10:00:00'", 'string'],
  ['date', "'2024-02-29 10:00:00'", 'string'],
  ['boolean', '2', 'long'],
  ['boolean', "'true'", 'string'],
  ['decimal_text', "'01'", 'string'],
])('a %s that holds %s gets the same type from its pages as from a query', async (declared, value, kind) => {
  const db = createSqliteDatabase();
  await tables(db, `v ${declared}`, `(null), (${value})`);
  const connection = new Connection(
    { path: db.path, pragmas: [], busyTimeoutMs: 1000 },
    { access: 'read', statements: [] },
  );
  await connection.open();
  onTestFinished(() => connection.close());
  for (const sql of ['select v from src', 'select v from src limit 9']) {
    const { schema, rows } = await new Surveyor(console).survey(connection, sql);
    expect([schema[0].temporal ?? schema[0].type, rows], sql).toEqual([kind, 2]);
  }
});

test('values print in canonical form, and a query keeps its order', async () => {
  const db = createSqliteDatabase();
  await tables(
    db,
    'b boolean, d decimal(10,2), t timestamptz',
    `(1, 12.5, '2024-02-29 23:30:00Z'), (0, 1e-7, null)`,
  );
  const querySql = 'select *, b + 1 from src order by b; -- done';
  expect(await printed(db, { querySql }, { env: { TZ: 'Asia/Shanghai' } })).toEqual([
    'false\t0.0000001\tnull\t1',
    'true\t12.50\t2024-03-01 07:30:00\t2',
  ]);
});

test('text that is not UTF-8 is dirty, and a UTF-16 file is read like any other', async () => {
  const [db, wide] = [createSqliteDatabase(), createSqliteDatabase()];
  await tables(db, 'v text', `('a'), (cast(x'c9cf' as text))`);
  expect((await copied(db, { setting: ANY_NUMBER })).report).toMatchObject({
    recordsWritten: 1,
    recordsDirty: 1,
  });
  await wide.run("pragma encoding = 'UTF-16be'");
  await tables(wide, 'v text, n int', `('é🚚', 1)`);
  expect(await printed(wide, { table: 'src' })).toEqual(['é🚚\t1']);
});

test("a query's texts stay apart, whatever they hold", async () => {
  const db = createSqliteDatabase();
  const rows = `('1,2,', 5, null), ('', null, 'a' || char(0) || 'é'), (cast(x'c3' as text), 7, cast(x'a9' as text)), (null, 8, ',')`;
  await tables(db, 'a text, n int, b text', rows);
  const { report } = await copied(db, { read: { where: 'rowid + 0 > 0' }, setting: ANY_NUMBER });
  const all = (table) => db.query(`select typeof(a), hex(a), n, typeof(b), hex(b) from ${table}`);
  expect([await all('dst'), report.recordsDirty]).toEqual([await all('src where n is not 7'), 1]);
});

test('a table whose pages give only its first rows is read on by SQLite, each row once', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  const value = "iif(n = 4000, printf('%.70000c', 'y'), printf('%.300c', 'x'))";
  await db.run('create table src (id int, v text)', `insert into src ${series(5000, `n, ${value}`)}`);
  await copied(db, { to, write: { createTable: true } });
  const all = (of, table) => of.query(`select id, length(v) from ${table} order by rowid`);
  expect(await all(to, 'dst')).toEqual(await all(db, 'src'));
});

test('odd floats deep in a batch cost only their own rows, and the others keep every bit', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  const odd = {
    9000: '-0.0',
    20000: ' 2.5',
    20001: '0.1234567890123456789',
    21000: 'x',
    29000: '4.9406564584124654e-324',
  };
  const cases = Object.entries(odd)
    .map(([id, text]) => `when ${id} then '${text}'`)
    .join(' ');
  const rows = series(30000, `nullif(n, 10) * nullif(n, 25000) / n, case n ${cases} else n || '.1e-7' end`);
  await db.run('create table src (id int, v text)', `insert into src ${rows}`);
  await to.run('create table dst (id int not null check (id <> 26000), v real)');
  const { report } = await copied(db, { to, setting: ANY_NUMBER });
  const dirty = [10, 9000, 20001, 21000, 25000, 26000, 29000];
  const kept = Array.from({ length: 30000 }, (_, index) => index + 1).filter((id) => !dirty.includes(id));
  expect(await to.query('select id, v from dst order by rowid')).toEqual(
    kept.map((id) => [BigInt(id), Number(odd[id] ?? `${id}.1e-7`)]),
  );
  expect(report.dirtySamples.map(({ record }) => record[1])).toEqual(
    dirty.map((id) => odd[id] ?? `${id}.1e-7`),
  );
});

test.each([
  ['007', 7n],
  ['12.50', 12.5],
  ['0.30000000000000004', 0.1 + 0.2],
  ['1e3', 1000n],
  ['-0', 0n],
  ['1.2345678901234567e18', 1234567890123456700n],
  ['9223372036854775807', 2n ** 63n - 1n],
  ['1e19', 1e19],
  ['0.30000000000000005', undefined],
  ['9223372036854775809', undefined],
  ['1.5x', undefined],
])('the text %s is %s in a NUMERIC column', async (text, stored) => {
  const db = createSqliteDatabase();
  await tables(db, 'v text', `('${text}')`, 'v numeric');
  await copied(db, { setting: ANY_NUMBER });
  expect(await column(db, 'select v from dst')).toEqual(stored === undefined ? [] : [stored]);
});

test('a UTF-16 file is written like any other', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  const long = '12345678901234567890.12';
  await tables(
    db,
    'v text, n decimal_text, t timestamptz',
    `('é🚚', '${long}', '2024-02-29 23:30:00Z'), ('', '1', null)`,
  );
  await to.run("pragma encoding = 'UTF-16be'", 'create table dst (v text, n, t timestamptz)');
  await copied(db, { to });
  expect(await to.query('select * from dst')).toEqual([
    ['é🚚', long, '2024-02-29 23:30:00Z'],
    ['', 1n, null],
  ]);
});

// The target column, a good value and a bad one. SQLite by itself would store something for each.
const FLAWS = [
  ['integer', '1', 'x'],
  ['integer', '2.0', '1.6'],
  ['bigint', '9223372036854775807', '9223372036854775808'],
  ['decimal(38,12)', '1.25', '12345678901234567890.123456789012'],
  ['real', '1e3', '1e400'],
  ['real', 'Infinity', 'NaN'],
  ['boolean', 'true', '2'],
  ['date', '2024/2/29', '2023-02-29'],
  ['uuid', '7', '007'],
  ["text not null on conflict replace default 'filled'", 'a', null],
  ['integer check (c10 > 0)', '1', '0'],
];

test.each(['insert', 'insert ignore', 'replace', 'update(id)'])(
  'each kind of bad value is found, and only it, by %s',
  async (writeMode) => {
    const db = createSqliteDatabase();
    await tables(
      db,
      `id int, ${FLAWS.map((_, i) => `c${i} text`)}`,
      '',
      `id integer primary key, ${FLAWS.map(([type], i) => `c${i} ${type}`)}`,
    );
    const badIds = FLAWS.map((_, i) => BigInt(i * 17));
    const literal = (text) => (text === null ? 'null' : `'${text}'`);
    await db.run(
      `insert into src ${series(200, `n - 1, ${FLAWS.map(([, good, bad], i) => `iif(n - 1 = ${badIds[i]}, ${literal(bad)}, '${good}')`)}`)}`,
    );
    const core = { statistics: { collector: { plugin: { maxDirtyNumber: 100 } } } };
    const { report } = await copied(db, { write: { writeMode }, setting: ANY_NUMBER, core });
    expect(await column(db, 'select id from src except select id from dst')).toEqual(badIds);
    expect(report.dirtySamples.map((dirty) => dirty.column)).toEqual([
      ...FLAWS.slice(0, -1).map((_, i) => `c${i}`),
      undefined,
    ]);
  },
);

test.each([
  [
    'insert',
    [
      ['old', 'old'],
      ['c', null],
    ],
    2,
  ],
  [
    'insert ignore',
    [
      ['old', 'old'],
      ['c', null],
    ],
    0,
  ],
  [
    'replace',
    [
      ['b', null],
      ['c', null],
    ],
    0,
  ],
  [
    'update',
    [
      ['b', 'old'],
      ['c', null],
    ],
    0,
  ],
])('%s treats an existing key in its own way', async (writeMode, rows, recordsDirty) => {
  const db = createSqliteDatabase();
  await tables(
    db,
    'id int, v text',
    `(1, 'a'), (1, 'b'), (2, 'c')`,
    'id int primary key on conflict ignore, v text, kept text',
  );
  await db.run(`insert into dst values (1, 'old', 'old')`);
  const { report } = await copied(db, { setting: ANY_NUMBER, write: { writeMode, column: ['id', 'v'] } });
  expect([await db.query('select v, kept from dst order by id'), report.recordsDirty]).toEqual([
    rows,
    recordsDirty,
  ]);
});

test('a trigger that fails a statement halfway costs one row, and repeats none', async () => {
  const db = createSqliteDatabase();
  await tables(db, 'id int', series(20, 'n'));
  await db.run(
    `create trigger veto before insert on dst when new.id = 7 begin select raise(fail, 'no sevens'); end`,
  );
  expect((await copied(db, { setting: ANY_NUMBER })).report.dirtySamples).toMatchObject([
    { reason: 'no sevens' },
  ]);
  expect(await db.query('select count(*), count(distinct id) from dst')).toEqual([[19n, 19n]]);
});

test.each([
  ['integer primary key', 'insert', 0],
  ['integer primary key', 'update(id)', 1],
  ['integer not null primary key', 'insert', 1],
])('a NULL for an %s under %s makes %i rows dirty', async (type, writeMode, dirty) => {
  const db = createSqliteDatabase();
  await tables(db, 'id int', '(5), (null)', `id ${type}`);
  const { report } = await copied(db, { setting: ANY_NUMBER, write: { writeMode } });
  expect([report.recordsDirty, await count(db)]).toEqual([dirty, 2 - dirty]);
});

test('foreign keys are enforced only if the URL says so', async () => {
  const db = createSqliteDatabase();
  await db.run('create table parent (id integer primary key)');
  await tables(db, 'p int', '(1)', 'p int references parent');
  expect(
    (await copied(db, { setting: ANY_NUMBER, write: { urlOptions: 'foreign_keys=on' } })).report.recordsDirty,
  ).toBe(1);
  expect((await copied(db)).report.recordsDirty).toBe(0);
});

test.each([
  ['another file', false, ''],
  ['the file being read', true, ''],
  ['the file being read, in WAL mode', true, 'journal_mode=wal'],
])('four channels on threads write %s, each row once', async (_, isSame, urlOptions) => {
  const db = createSqliteDatabase();
  const to = isSame ? db : createSqliteDatabase();
  await db.run(
    'create table src (id int, v text)',
    `insert into src ${series(40000, "nullif(n, 5), printf('%.500c', 'x')")}`,
  );
  const write = { createTable: true, urlOptions };
  const { report } = await copied(db, {
    to,
    read: { splitPk: 'id', splitFactor: 1 },
    write,
    channel: 4,
    core: ON_THREADS,
    setting: { resume: false },
  });
  expect(await to.query('select count(*), count(distinct id) from dst')).toEqual([[40000n, 39999n]]);
  expect(report.tasks).toHaveLength(5);
});

test('a key that is not an integer gives one task, and a warning', async () => {
  const db = createSqliteDatabase();
  await tables(db, 'k int', `(1), ('x'), (null), (2.5)`);
  expect(warnings(await copied(db, { read: { splitPk: 'k' }, channel: 4 }))).toContain('one channel');
  expect(await count(db)).toBe(4);
});

test("another program's lock is waited for, up to busy_timeout", async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  await tables(db, 'id int', '(1)');
  await to.run('create table dst (id int)', 'begin exclusive');
  expect((await copy(db, { to, write: { urlOptions: 'busy_timeout=200' } })).stderr).toContain(
    'locked for 200 ms',
  );
  const running = copied(db, { to });
  await sleep(1500);
  await to.run('commit');
  await running;
  expect(await count(to)).toBe(1);
});

test('a job killed in mid-write leaves whole batches, and a file that the next job can use', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  await db.run('create table src (id int)', `insert into src ${series(100000, 'n')}`);
  const write = { createTable: true, batchSize: 100 };
  const running = startDatax(copyJob(db, { to, write }));
  await running.waitFor(/Writing dst/);
  await vi.waitUntil(() => existsSync(`${to.path}-journal`), { timeout: 120_000, interval: 1 });
  running.child.kill('SIGKILL');
  await running.finished;
  expect(await printed(to, { querySql: 'select count(*) % 100 from dst' })).toEqual(['0']);
});

test.each([
  [
    'a missing source file',
    (db) => ({ read: { connection: [{ jdbcUrl: `${db.url}.gone`, table: 'src' }] } }),
    'there is no such file',
  ],
  ['a missing table', () => ({ read: { table: 'nowhere' } }), 'no such table: nowhere'],
  ['a misspelt column', () => ({ read: { column: ['"idd"'] } }), 'no such column'],
  ['two queries in one', () => ({ read: { querySql: 'select 1; select 2' } }), 'must be one statement'],
  ['a key without an index', () => ({ write: { writeMode: 'update(id)' } }), 'not a unique key'],
  ['a typing error in postSql', () => ({ write: { postSql: ['selec 1'] } }), 'postSql is not valid'],
  [
    'a database in memory',
    () => ({ write: { connection: [{ jdbcUrl: 'jdbc:sqlite::memory:', table: 'dst' }] } }),
    'must look like',
  ],
])('%s is named before preSql runs', async (_, faultOf, cause) => {
  const db = createSqliteDatabase();
  await tables(db, 'id int', '(1)');
  await db.run('insert into dst values (9)');
  const fault = faultOf(db);
  const { code, stderr } = await copy(db, {
    ...fault,
    write: { preSql: ['delete from dst'], ...fault.write },
  });
  expect([code, stderr, await count(db)]).toEqual([1, expect.stringContaining(cause), 1]);
  expect(existsSync(`${db.path}.gone`)).toBe(false);
});

test('a dry run makes no file', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  await tables(db, 'id int', '(1)');
  await copied(db, {
    to,
    write: { createTable: true, preSql: ['delete from dst'] },
    setting: { dryRun: true },
  });
  expect(existsSync(to.path)).toBe(false);
});

test('a file that is no database is left alone', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  await tables(db, 'id int', '(1)');
  writeFileSync(to.path, 'id,name\n'.repeat(100));
  expect((await copy(db, { to, write: { createTable: true } })).stderr).toContain(
    `${to.path}: file is not a database`,
  );
});

test('a full disk fails the job, and makes no row dirty', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  await tables(db, 'v text', series(1000, "printf('%.500c', 'x')"));
  const { report } = await copy(db, {
    to,
    write: { createTable: true, session: ['pragma max_page_count = 20'] },
  });
  expect(report).toMatchObject({
    recordsDirty: 0,
    error: { code: 'IO', message: expect.stringContaining('disk is full') },
  });
});

test('hooks may hold several statements', async () => {
  const db = createSqliteDatabase();
  await db.run('create table src as select 1 id');
  const preSql = ['pragma journal_mode = wal; create table @table (id int); insert into @table values (0)'];
  await copied(db, { write: { preSql, postSql: ['begin', 'insert into @table values (2)'] } });
  expect(await column(db, 'select id from dst')).toEqual([0n, 1n, 2n]);
});

test('the example job loads the sample file, and can be run again', async () => {
  const cwd = tempDir();
  cpSync(new URL('../../job', import.meta.url), join(cwd, 'job'), { recursive: true });
  for (let run = 0; run < 2; run++)
    expect((await runCommand(['job/csv-to-sqlite.json'], { cwd })).code).toBe(0);
  expect(
    await createSqliteDatabase(join(cwd, 'out/shop.db')).query('select id, placed, amount from orders'),
  ).toEqual([
    [1n, '2025-03-01 08:15:00', 19.9],
    [2n, '2025-03-01 09:02:41.250', 1250],
    [3n, '2025-03-02 17:30:00', 0.1],
    [9007199254740993n, '2025-03-03 23:59:59', '12345678901234567890.12'],
  ]);
});
