import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { accountWith } from '../nightly/helpers.js';
import { column, copied, copy, copyJob, count, sequence } from '../support/copy.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const REFUSAL = /the job reads .*, which the .* would clear/s;

/** `respell` gives another URL of the same database. */
function defineTests(createDatabase, respell) {
  async function setUp() {
    const db = await createDatabase();
    await db.run(
      'create table src (id int, day int)',
      'create table other (id int, day int)',
      'insert into src values (1, 1), (2, 2)',
      'create view inner_view as select * from src',
      'create view outer_view as select * from inner_view',
    );
    const into = (table, ...preSql) => ({
      table,
      preSql,
      connection: [{ table: [table], jdbcUrl: respell(db) }],
    });
    return { db, into };
  }

  test('a job that would clear its own source is refused, however either is named', async () => {
    const { db, into } = await setUp();
    for (const [read, write] of [
      [{}, into('src', 'delete from src')],
      [{}, into('other', 'delete from src')],
      [{}, into('src', 'drop table if exists src', 'create table src (id int, day int)')],
      [{}, into('src', 'delete from src where day = 2')],
      [{ where: 'id > 1' }, into('src', 'delete from @table where day = 2')],
      [{ table: 'outer_view' }, into('src', 'delete from src')],
      [{ table: 's*' }, into('@table', 'delete from @table')],
      [{ querySql: 'select s.* from other o, (select * from inner_view) s' }, into('src', 'delete from src')],
    ]) {
      const { code, stderr } = await copy(db, { read, write });
      expect([code, stderr, await count(db, 'src')], JSON.stringify([read, write])).toEqual([
        1,
        expect.stringMatching(REFUSAL),
        2,
      ]);
    }
    const file = join(tempDir(), 'job.json');
    writeFileSync(file, JSON.stringify(copyJob(db, { write: into('src', 'delete from src') })));
    expect((await runCommand(['check', file])).output).toMatch(REFUSAL);
  });

  test('a job may renew other rows of its source, or stage its source first', async () => {
    const { db, into } = await setUp();
    await copied(db, {
      read: { column: ['id', '2'], where: 'day = 1' },
      write: into('src', 'delete from src where day = 2'),
    });
    expect(await column(db, 'select id from src')).toHaveLength(2);
    await copied(db, {
      write: into('other', 'delete from other', 'delete from src', 'insert into src values (7, 7)'),
    });
    expect(await count(db, 'other where id = 7')).toBe(1);
  });

  test('a table of the same name in another database is another table', async () => {
    const [{ db }, { db: to }] = [await setUp(), await setUp()];
    await copied(db, { to, write: { table: 'src', preSql: ['delete from src'] } });
    expect([await count(db, 'src'), await count(to, 'src')]).toEqual([2, 2]);
  });
}

const byName = (db) => db.url.replace('127.0.0.1', 'localhost');

describeEachServer('the source as target', (server) => {
  defineTests(server.database, byName);

  test('a job that adds to the table that it reads does not read its own rows, even with no snapshot', async () => {
    const db = await server.database();
    await db.run(
      'create table src (id int auto_increment primary key, v int)',
      `insert into src (v) select n from ${sequence(1000)}`,
    );
    const read = { column: ['v'], splitPk: 'id', consistentSnapshot: false };
    await copied(db, { read, write: { table: 'src', column: ['v'] }, channel: 2 });
    expect(await count(db, 'src')).toBe(2000);
  });
});

describePostgresql('the source as target (PostgreSQL)', (server) => {
  defineTests(server.database, byName);

  test('TRUNCATE reaches partitions, and with CASCADE the tables that refer to it', async () => {
    const db = await server.database();
    await db.run(
      'create table whole (id int primary key) partition by list (id)',
      'create table one partition of whole for values in (1)',
      'create table rest partition of whole default',
      'create table dst (id int primary key)',
      'create table src (id int references dst)',
      'insert into whole values (1)',
    );
    for (const [from, to, sql] of [
      ['one', 'whole', 'truncate whole'],
      ['whole', 'one', 'TRUNCATE TABLE ONLY public."one"'],
      ['src', 'dst', 'truncate dst cascade'],
    ])
      expect(
        (await copy(db, { read: { table: from }, write: { table: to, preSql: [sql] } })).stderr,
        sql,
      ).toMatch(REFUSAL);
    await copied(db, {
      read: { table: 'whole', column: ['id + 1'], where: 'id = 1' },
      write: { table: 'rest', preSql: ['truncate rest'] },
    });
    expect(await column(db, 'table whole order by 1')).toEqual(['1', '2']);
  });
});

describe('the source as target (SQLite)', () =>
  defineTests(createSqliteDatabase, ({ path }) => {
    const link = join(tempDir(), 'link.db');
    symlinkSync(path, link);
    return `jdbc:sqlite:${link}`;
  }));

test('a file job whose truncate would delete its own source is refused', async () => {
  const root = tempDir();
  const [folder, link] = ['data', 'link'].map((name) => join(root, name));
  mkdirSync(folder);
  symlinkSync(folder, link);
  writeFileSync(join(folder, 'in.csv'), '1,a\n');
  const run = (source) =>
    runDatax(
      job({
        reader: { name: 'txtfilereader', parameter: { path: [join(folder, source)], column: ['*'] } },
        writer: { name: 'txtfilewriter', parameter: { path: link, fileName: 'out', writeMode: 'truncate' } },
      }),
    );
  expect([(await run('in.csv')).code, (await run('in.csv')).code]).toEqual([0, 0]);
  const before = readdirSync(folder);
  expect([(await run('out*')).stderr, readdirSync(folder)]).toEqual([expect.stringMatching(REFUSAL), before]);
});

describeEachServer('a view that the reader may only select from', (server) => {
  test("is seen through by the writer's account", async () => {
    const db = await server.database();
    await db.run(
      'create table src (id int)',
      'create table dst (id int)',
      'insert into src values (1)',
      'create view shown as select * from src',
    );
    const read = { table: 'shown', ...(await accountWith(server, db)) };
    const { stderr } = await copy(db, { read, write: { table: 'src', preSql: ['truncate src'] } });
    expect([stderr, await count(db, 'src')]).toEqual([expect.stringMatching(REFUSAL), 1]);
    await copied(db, { read, write: { preSql: ['truncate dst'] } });
  });
});
