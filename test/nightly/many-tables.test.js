import { expect, inject, test } from 'vitest';
import { eventually, expectExit, kill, paced } from '../checkpoint/helpers.js';
import { copied, copy, copyJob, count, sequence } from '../support/copy.js';
import { createDatabase, describeEachServer } from '../support/mysql.js';
import { createPostgresqlDatabase, describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledOn } from '../support/sweep.js';
import { describeDatabases, fill, linesOf, machine } from './helpers.js';

const APART = { table: 'ods_@table', createTable: true };

async function shop(server) {
  const [db, to] = [await server.database(), await server.database()];
  await db.run(
    'create table orders_1 (id integer primary key, note varchar(9))',
    'create table orders_22 (id integer primary key, note varchar(9))',
    'create table people (name varchar(9), born date, height integer)',
    'create view orders_view as select * from orders_1',
    "insert into orders_1 values (1, 'a')",
    "insert into orders_22 values (1, 'b'), (2, 'c')",
    "insert into people values ('Li', '2000-01-02', 170)",
  );
  return { db, to };
}

describeDatabases('a job of many tables', (server) => {
  test('gives each table its target, with its key, and a line in the summary', async () => {
    const { db, to } = await shop(server);
    const options = {
      to,
      read: { table: '*' },
      write: { ...APART, preSql: ['delete from @table'] },
      channel: 2,
    };
    await copied(db, options);
    const { report, stdout } = await copied(db, { ...options, setting: { verify: 'checksum' } });
    expect(report.tables.map(({ name, recordsWritten }) => `${name} ${recordsWritten}`).sort()).toEqual([
      'orders_1 1',
      'orders_22 2',
      'people 1',
    ]);
    expect(stdout).toMatch(/orders_22 +2 +2 +0/);
    expect(await linesOf(to, 'select * from ods_people')).toEqual(['Li 2000-01-02 170']);
    await expect(to.run("insert into ods_orders_1 values (1, 'again')")).rejects.toThrow(/duplicate|unique/i);
  });

  test('merges tables, each once, and says where a row came from', async () => {
    const { db, to } = await shop(server);
    const read = { table: ['ORDERS*', 'orders_?', 'orders_22'], column: [{ meta: 'table' }, '*'] };
    await copied(db, { to, read, write: { createTable: true }, setting: { verify: 'checksum' } });
    expect(await linesOf(to, 'select source_table, id, note from dst')).toEqual([
      'orders_1 1 a',
      'orders_22 1 b',
      'orders_22 2 c',
    ]);
  });

  test('refuses to merge tables that differ, and a glob that matches nothing', async () => {
    const { db, to } = await shop(server);
    expect((await copy(db, { to, read: { table: '*' }, write: { createTable: true } })).stderr).toContain(
      'give each table a target with @table',
    );
    expect((await copy(db, { to, read: { table: 'x*' }, write: APART })).stderr).toContain(
      '"x*" matches no table',
    );
    expect((await copy(db, { to, read: { querySql: 'select 1' }, write: APART })).stderr).toContain(
      'needs a reader of named tables',
    );
  });

  test('empties no table if another is missing', async () => {
    const { db, to } = await shop(server);
    await to.run(
      'create table ods_orders_1 (id integer, note text)',
      "insert into ods_orders_1 values (9, 'kept')",
    );
    const result = await copy(db, {
      to,
      read: { table: 'orders_*' },
      write: { table: 'ods_@table', preSql: ['delete from @table'] },
    });
    expect(result.stderr).toContain('ods_orders_22');
    expect(await count(to, 'ods_orders_1')).toBe(1);
  });

  test('keeps odd names as names', async () => {
    const [db, to] = [await server.database(), await server.database()];
    const quote = ['mariadb', 'mysql'].includes(server.flavor) ? '`' : '"';
    const name = `a'b; $& ${quote}${quote},订单`;
    await db.run(
      `create table ${quote}${name}${quote} (id integer)`,
      `insert into ${quote}${name}${quote} values (1)`,
    );
    await copied(db, {
      to,
      read: { table: '*', column: ['*', { meta: 'table', name: 'origin' }] },
      write: APART,
      setting: { verify: 'checksum' },
    });
    expect(await linesOf(to, `select id, origin from ${quote}ods_${name}${quote}`)).toEqual([
      `1 a'b; $& ${quote},订单`,
    ]);
  });

  test('resumes, and leaves the progress table out of a glob', async () => {
    sampledOn(server, 'mysql', 'postgresql');
    const [db, to, here] = [await server.database(), await server.database(), machine()];
    for (const table of ['a', 'b', 'c']) {
      await db.run(`create table ${table} (id integer primary key)`);
      await fill(db, table, 0, 2000, (id) => id);
      await to.run(`create table ods_${table} (id integer)`);
    }
    const content = (setting) =>
      copyJob(db, { to, read: { table: '*' }, write: { ...APART, preSql: ['delete from @table'] }, setting });
    const total = async () =>
      (await count(to, 'ods_a')) + (await count(to, 'ods_b')) + (await count(to, 'ods_c'));
    const started = here.start(content(paced(2000)), '--resume');
    await eventually(async () => expect(await total()).toBeGreaterThan(0));
    expect(await kill(started)).toBe(true);
    const resumed = await here.run(content({ verify: 'checksum' }), '--resume');
    expectExit(resumed);
    expect(resumed.report.recordsWritten).toBeLessThan(6000);
    const { report } = await copied(to, { to: createSqliteDatabase(), read: { table: '*' }, write: APART });
    expect(report.tables.map(({ name }) => name).sort()).toEqual(['ods_a', 'ods_b', 'ods_c']);
  });
});

describeEachServer('a whole schema', (server) => {
  const { postgresql } = inject('servers');
  test.runIf(postgresql)('goes into an empty PostgreSQL, largest table first, and is verified', async () => {
    const [db, to] = [await createDatabase(server), await createPostgresqlDatabase(postgresql)];
    await db.run(
      'create table big (id int primary key, amount decimal(12,2), ratio float, code char(5))',
      `insert into big select n, n / 7, n / 3, n % 1000 from ${sequence(40_000)}`,
      'analyze table big',
      "create table Assorted (a bigint unsigned, b time(3), c json, d enum('x','y'), e bit(9), f year, g blob, h timestamp(2) null, i double, j boolean)",
      `insert into Assorted values (18446744073709551615, '-838:59:58.5', '{"b": 1.50, "a": [1e3]}', 'y', 300, 2024, x'00ff', '2024-01-01 10:00:00.10', 1e23, true)`,
      'create table empty_one (id int)',
    );
    const options = {
      to,
      read: { table: '*', autoPk: true },
      write: { table: '@table', createTable: true },
      channel: 3,
    };
    const { report } = await copied(db, { ...options, setting: { verify: 'checksum' } });
    expect(report.tasks[0].label).toMatch(/^big where/);
    expect(report.verified.tables).toEqual([
      { target: 'big', sourceRows: 40_000, targetRows: 40_000, matches: true },
      { target: 'Assorted', sourceRows: 1, targetRows: 1, matches: true },
      { target: 'empty_one', sourceRows: 0, targetRows: 0, matches: true },
    ]);
    expect(await linesOf(to, 'select a, b, d from assorted')).toEqual([
      '18446744073709551615 -838:59:58.5 y',
    ]);
  });
});

describePostgresql('many tables of PostgreSQL', (server) => {
  test('a partitioned table is read once, from its schema', async () => {
    const db = await server.database();
    await db.run(
      'create schema shop; create schema ods',
      'create table shop.log (id int) partition by range (id)',
      'create table shop.log_1 partition of shop.log for values from (0) to (9)',
      'insert into shop.log values (1)',
    );
    const { report } = await copied(db, {
      read: { table: 'shop.*' },
      write: { table: 'ods.@table', createTable: true },
    });
    expect(report.tables).toMatchObject([{ name: 'log', recordsWritten: 1 }]);
    expect(await count(db, 'ods.log')).toBe(1);
  });

  test('a merge reads the rows of an inheriting table once', async () => {
    const db = await server.database();
    await db.run(
      'create table log (id int); create table log_1 () inherits (log); create table dst (id int)',
      'insert into log values (1); insert into log_1 values (2)',
    );
    await copied(db, { read: { table: 'log*' } });
    expect(await linesOf(db, 'select id from dst')).toEqual(['1', '2']);
  });

  test('two tables never share a target by accident', async () => {
    const db = await server.database();
    await db.run(
      'create table "Ab" (id int); create table ab (id int)',
      `create table ${'x'.repeat(62)} (id int)`,
    );
    expect((await copy(db, { read: { table: 'a*' }, write: APART })).stderr).toContain('differ only in case');
    expect((await copy(db, { read: { table: 'x*' }, write: APART })).stderr).toContain(
      'longer than 63 bytes',
    );
  });
});
