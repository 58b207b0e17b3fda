// A large table is divided without splitPk, where no row can be lost or repeated by that.

import { expect, test } from 'vitest';
import { eventually, expectExit, kill } from '../checkpoint/helpers.js';
import { copied, copyJob, count, tables } from '../support/copy.js';
import { runDatax, startDatax } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';

// Sparse pages make a table of 20 MB from few rows.
const ROWS = 2500;
const TRUNCATES = { preSql: ['truncate dst'] };

describePostgresql('a large table without splitPk', (server) => {
  async function largeTable(key = '') {
    const db = await server.database();
    await tables(db, `id int ${key}, parent int, body text`, undefined, 'id int, parent int, body text');
    await db.run(
      'alter table src set (fillfactor = 10)',
      `insert into src select n, null, repeat('x', 600) from generate_series(1, ${ROWS}) n`,
      'analyze src',
    );
    return db;
  }
  const ids = (db) => db.query('select count(*), count(distinct id) from dst');
  const ALL = [[String(ROWS), String(ROWS)]];
  const labels = ({ report }) => report.tasks.map(({ label }) => label);

  test('is read in ranges of blocks from one snapshot, while its rows move', async () => {
    const db = await largeTable();
    // A task's new session is slow to start, so the rows move before it reads them.
    const run = startDatax(
      copyJob(db, { write: TRUNCATES, channel: 2, read: { session: ['select pg_sleep(0.2)'] } }),
    );
    await run.waitFor(/2 task\(s\)/);
    await db.run(
      "update src set body = (select string_agg(md5(n::text), '') from generate_series(1, 60) n)",
      'vacuum src',
    );
    const result = await run.finished;
    expectExit(result);
    expect(labels(result)).toEqual([expect.stringContaining('ctid <'), expect.stringContaining('ctid >=')]);
    expect(await db.query("select count(*), count(distinct id) from dst where body like 'xx%'")).toEqual(ALL);
  });

  test('fails if that snapshot is lost before a task has joined it', async () => {
    const db = await largeTable();
    const run = startDatax(
      copyJob(db, { write: TRUNCATES, channel: 2, read: { session: ['select pg_sleep(1)'] } }),
    );
    await run.waitFor(/2 task\(s\)/);
    await db.run(
      'reset role',
      `select pg_terminate_backend(pid) from pg_stat_activity where datname = '${db.name}' and query like '%pg_export_snapshot%' and pid <> pg_backend_pid()`,
    );
    const { code, stderr } = await run.finished;
    expect([code, stderr]).toEqual([1, expect.stringContaining('the snapshot is gone')]);
  });

  test('is divided by its key under checkpoints, so that a killed run resumes after VACUUM FULL', async () => {
    const db = await largeTable('primary key');
    const content = copyJob(db, { setting: { speed: { channel: 2, record: 1500 } } });
    const run = startDatax(content);
    await eventually(async () => expect(await count(db)).toBeGreaterThan(0));
    expect(await kill(run)).toBe(true);
    await db.run('alter table src set (fillfactor = 100)', 'vacuum full src');
    const result = await runDatax(content, { args: ['--resume'] });
    expectExit(result);
    expect(labels(result)).toEqual([expect.stringContaining('"id" <'), expect.stringContaining('"id" >=')]);
    expect(await ids(db)).toEqual(ALL);
  });

  test.each([
    ['checkpoints without a key', { write: {} }],
    ['checkpoints that were asked for', { key: 'primary key', setting: { resume: true } }],
    ['a where', { read: { where: 'id > 0' } }],
    ['an expression', { read: { column: ['row_number() over ()', 'parent', 'body'] } }],
    ['no snapshot', { read: { consistentSnapshot: false } }],
    [
      'a target that numbers its rows',
      { sql: 'alter table dst add n serial', write: { ...TRUNCATES, column: ['id', 'parent', 'body'] } },
    ],
    [
      'rows that refer to each other',
      { key: 'primary key', sql: 'alter table src add foreign key (parent) references src' },
    ],
  ])('stays whole with %s', async (_, { key, sql = '', write = TRUNCATES, ...options }) => {
    const db = await largeTable(key);
    await db.run(sql);
    const result = await copied(db, { write, channel: 2, ...options });
    expect([labels(result), await ids(db)]).toEqual([['src'], ALL]);
  });
});
