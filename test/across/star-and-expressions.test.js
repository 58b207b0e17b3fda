import { expect, test } from 'vitest';
import { eventually, expectExit, expectRefused, kill, paced } from '../checkpoint/helpers.js';
import { describeDatabases } from '../nightly/helpers.js';
import { copied, copy, copyJob, count, printed, sequence, tables } from '../support/copy.js';
import { runDatax, startDatax } from '../support/datax.js';

describeDatabases('"*" beside other entries of column', (server) => {
  test('stands for every column, in its place', async () => {
    const db = await server.database();
    await tables(db, 'id int primary key, note varchar(9)', "(1, 'a')");
    expect(await printed(db, { table: 'src', column: ['id + 1 as next', '*', "'x'"] })).toEqual([
      '2\t1\ta\tx',
    ]);
    const table = 'src a join src b on a.id = b.id';
    expect(await printed(db, { table, column: ['*', '7 as n'] })).toEqual(['1\ta\t1\ta\t7']);
    expectRefused(await copy(db, { read: { column: ['*', '*'] } }), 'column has "*" twice');
  });

  test('is matched by name, and gives a new table its key', async () => {
    const db = await server.database();
    await tables(
      db,
      'id int primary key, note varchar(9)',
      "(1, 'a')",
      'tag varchar(9), id int, note varchar(9)',
    );
    const read = { column: ['*', "'x' as tag"] };
    await copied(db, { read });
    await copied(db, { read, write: { table: 'made', createTable: true } });
    await copied(db, { read, write: { table: 'made', writeMode: 'update' } });
    for (const table of ['dst', 'made'])
      expect((await db.query(`select id, note, tag from ${table}`)).map(String)).toEqual(['1,a,x']);
  });

  test('with the time of the load, a killed run resumes', async () => {
    const [db, to] = [await server.database(), await server.database()];
    await tables(db, 'id integer primary key', `select n from ${sequence(3000)}`);
    const now = { sqlite: "datetime('now')", postgresql: 'now()' }[server.flavor] ?? 'now(6)';
    const options = { to, read: { column: ['*', `${now} as loaded_at`] }, write: { createTable: true } };
    const started = startDatax(copyJob(db, { ...options, setting: paced(300) }));
    await eventually(async () => expect(await count(to)).toBeGreaterThan(300));
    expect(await kill(started)).toBe(true);
    expectExit(await runDatax(copyJob(db, options), { args: ['--resume'] }));
    const [counts] = await to.query('select count(*), count(distinct id), count(loaded_at) from dst');
    expect(counts.map(Number)).toEqual([3000, 3000, 3000]);
  });
});
