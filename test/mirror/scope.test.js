import { describe, expect, test } from 'vitest';
import { describeDatabases, linesOf } from '../nightly/helpers.js';
import { copied, copyJob, count, tables } from '../support/copy.js';
import { runDatax } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledIf } from '../support/sweep.js';
import { ANY_SHARE, databases, expectFailure, idsIn, mirror, mirrored } from './helpers.js';

const kinds = databases();
const routes = Object.keys(kinds).flatMap((from) => Object.keys(kinds).map((to) => [from, to]));
const USUAL = ['mariadb postgresql', 'postgresql mysql', 'sqlite mariadb', 'mysql sqlite'];
const CONDITIONS = [
  "region = 'EU'",
  "region in ('eu', 'it''s') and not (amount < 1.5 or amount is null)",
  "1=1 and id between '2' and 5 or amount >= -0.5 and amount <> 2",
  "day = '2024-01-02' or day > '2024-01-03'",
  "clock >= '2024-01-02' and clock < '2024-01-03 00:00:00'",
  "moment >= '2024-01-02 00:00' and moment < '2024-01-03'",
  'flag and region is not null',
  'flag = false -- a comment',
  // Each database ends these comments elsewhere.
  'id <> 0 /* /* */ and id <> 1 -- */\n-- a\rand id <> 2 --\nand id <> 3',
];

describe.each(routes)('the scope of a mirror from %s to %s', (from, kind) => {
  test('is the rows that the source itself selects', async () => {
    sampledIf(USUAL.includes(`${from} ${kind}`));
    const [db, to] = [await kinds[from](), await kinds[kind]()];
    const isMysql = from === 'mariadb' || from === 'mysql';
    const session = { postgresql: ["set time zone 'Asia/Tokyo'"], sqlite: [] }[from] ?? [
      "set time_zone = '+09:00'",
    ];
    const times = [
      '01 23:59:59.5',
      '02 00:00:00',
      '02 12:00:00',
      '02 23:59:59.5',
      '03 00:00:00',
      '04 08:00:00',
    ];
    const rows = ["'EU'", "'eu'", "'US'", "'it''s'", 'null', "'EU'"].map((region, id) => {
      const time = `2024-01-${times[id]}`;
      const moment = from === 'sqlite' ? `${time}Z` : time;
      return `(${[id, region, [2, 1.5, -1, 7, 'null', 0][id], `'${time.slice(0, 10)}'`, `'${time}'`, `'${moment}'`, id % 2 === 0]})`;
    });
    await db.run(
      ...session,
      `create table whole (id integer primary key, region varchar(9), amount decimal(5,2), day date,
        clock ${isMysql ? 'datetime(1)' : 'timestamp(1)'}, moment ${isMysql ? 'timestamp(1) null' : 'timestamptz(1)'}, flag boolean)`,
      `insert into whole values ${rows}`,
    );
    // Each source has lost all its rows, so exactly the scope goes.
    const own = {};
    for (const [index, where] of CONDITIONS.entries()) {
      await db.run(
        `create table t${index} ${isMysql ? 'like whole' : from === 'sqlite' ? '(id integer primary key, region varchar(9), amount decimal(5,2), day date, clock timestamp, moment timestamptz, flag boolean)' : '(like whole including all)'}`,
        `insert into t${index} select * from whole`,
      );
      own[`t${index}`] = { where };
    }
    const write = { table: '@table', createTable: true };
    await copied(db, { to, read: { table: 't?', session }, write });
    for (const name in own) await db.run(`delete from ${name}`);
    await mirrored(db, {
      to,
      read: { table: 't?', session, tables: own },
      write,
      setting: { allowEmptySource: true },
    });
    for (const [name, { where }] of Object.entries(own)) {
      const selected = await idsIn(db, 'whole', `(${where}\n)`);
      expect(selected.length, where).toBeGreaterThan(0);
      expect(await idsIn(to, name), where).toEqual([0, 1, 2, 3, 4, 5].filter((id) => !selected.includes(id)));
    }
  });
});

describeDatabases('the scope of a mirror', (server) => {
  test("leaves out another job's rows, even where the target's collation would take them in", async () => {
    const [db, to] = [createSqliteDatabase(), await server.database()];
    await db.run(
      "create table src (id integer primary key, area text); insert into src values (1, 'EU'), (2, 'US')",
    );
    await to.run(
      `create table dst (id integer primary key, region varchar(9) ${server.flavor === 'sqlite' ? 'collate nocase' : ''})`,
      "insert into dst values (2, 'EU'), (3, 'EU'), (4, 'eu'), (5, 'US'), (6, null)",
    );
    const read = { column: ['id', 'area'], where: "src.area = 'EU'" };
    await mirrored(db, { to, read, write: { column: ['id', 'region'] }, setting: { verify: 'checksum' } });
    expect(await idsIn(to)).toEqual([1, 4, 5, 6]);
  });

  test('is narrowed by a constant in the key', async () => {
    const db = await server.database();
    await tables(db, 'id integer', '(1)', 'day date, id integer, primary key (day, id)');
    await db.run("insert into dst values ('2024-01-01', 2), ('2024-01-02', 3)");
    await mirrored(db, { read: { column: ["'2024-01-02' as day", 'id'] } });
    expect(await idsIn(db)).toEqual([1, 2]);
  });
});

test.each([
  ['the clock', { where: "note > date('now')" }, /does more than compare columns with constants, at date/],
  ['a subquery', { where: 'id in (select 1)' }, /at select/],
  [
    'a column that is not copied',
    { column: ['id', 'null'], where: "note = 'a'" },
    /which the job does not copy/,
  ],
  ['the order of texts', { where: "note < 'm'" }, /may not compare "note" alike/],
  ['a number for a text', { where: 'note <> 5' }, /in a way that another database may not/],
  ['a query', { querySql: 'select * from src limit 1' }, /querySql .* may read only some rows/],
  ['a join', { table: 'src join (select 1) other', column: ['id', 'note'] }, /join or subquery/],
  ['a constant', { column: ['id', "'shop A'"] }, /writes a constant into "note"/],
])('a source that is chosen by %s needs deleteWhere', async (_, read, message) => {
  const db = createSqliteDatabase();
  await tables(db, 'id integer primary key, note text', "(1, 'a')");
  await db.run("insert into dst values (2, 'mine'), (3, 'theirs')");
  const refused = await mirror(db, { read });
  expectFailure(refused, 'CONFIG', message);
  expect(refused.report.error.message).toContain('"deleteWhere"');
  expect(await count(db)).toBe(2);
  await mirrored(db, { read, write: { deleteWhere: "note = 'none' or note = 'mine'" } });
  expect(await idsIn(db)).toEqual([1, 3]);
});

test("a where on SQLite's numbers in text, which sort as texts there, needs deleteWhere", async () => {
  const db = createSqliteDatabase();
  await tables(
    db,
    'id integer primary key, n decimal_text',
    "(1, '9'), (2, '10')",
    'id integer primary key, n numeric',
  );
  await db.run('insert into dst values (2, 10)');
  expectFailure(await mirror(db, { read: { where: 'n > 5' } }), 'CONFIG', /compares "n" with 5/);
});

test.skipIf(!databases().mariadb)('IS NULL needs deleteWhere where a zero date becomes NULL', async () => {
  const [db, to] = [await databases().mariadb(), createSqliteDatabase()];
  await db.run(
    "set sql_mode = ''",
    'create table src (id int primary key, day date)',
    'insert into src values (1, 0), (2, null)',
  );
  await to.run('create table dst (id integer primary key, day date)', 'insert into dst values (1, null)');
  const read = { where: 'day is null', urlOptions: 'zeroDateTimeBehavior=convertToNull' };
  expectFailure(await mirror(db, { to, read }), 'CONFIG', /may not compare "day" alike/);
});

test('a query of a whole table needs no deleteWhere, and a new table is not made for a job that does', async () => {
  const db = createSqliteDatabase();
  await tables(db, 'id integer primary key', '(1)');
  await db.run('insert into dst values (2)');
  await mirrored(db, { read: { querySql: 'select id from src;' } });
  expect(await idsIn(db)).toEqual([1]);
  const write = { table: 'made', createTable: true };
  expectFailure(await mirror(db, { read: { where: 'abs(id) > 0' }, write }), 'CONFIG', /deleteWhere/);
  expect(await linesOf(db, "select name from sqlite_schema where name = 'made'")).toEqual([]);
});

test.each([
  ['@table', { table: '*' }, true],
  ['@table', { table: 'S?c' }, true],
  ['SRC', { table: 'other' }, true],
  ['@table', { table: 'other' }, false],
  ['@table', { table: '*', exclude: ['src'] }, false],
  ['b_@table', { table: '*' }, false],
])(
  'beside an entry that writes %s from %j, one with @table is refused: %s',
  async (table, read, isRefused) => {
    const [one, two, to] = [createSqliteDatabase(), createSqliteDatabase(), createSqliteDatabase()];
    await one.run('create table src (id integer primary key)', 'insert into src values (1)');
    for (const name of ['src', 'other'])
      await two.run(`create table ${name} (id integer primary key)`, `insert into ${name} values (2)`);
    const write = { ...ANY_SHARE, table: '@table', createTable: true };
    const both = copyJob(one, { to, write, setting: { runAllContent: true } });
    both.job.content.unshift(copyJob(two, { to, read, write: { table, createTable: true } }).job.content[0]);
    const result = await runDatax(both);
    if (isRefused) expectFailure(result, 'CONFIG', /another entry of job.content writes to it too/);
    else expect(await idsIn(to, 'src'), result.output).toEqual([1]);
  },
);

test('two entries with one target must each say which rows are theirs', async () => {
  const db = createSqliteDatabase();
  await tables(db, 'id integer primary key', '(1)');
  const both = copyJob(db, { read: { where: 'id > 0' }, write: ANY_SHARE, setting: { runAllContent: true } });
  both.job.content.push(both.job.content[0]);
  expectFailure(await runDatax(both), 'CONFIG', /another entry of job.content writes to it too/);
});
