import { expect, test } from 'vitest';
import { crashingAt, expectExit } from '../checkpoint/helpers.js';
import { fileReader, fileWriter, folderWith } from '../files/helpers.js';
import { describeDatabases, fill, jobFile, linesOf, machine } from '../nightly/helpers.js';
import { copied, copyJob, count, sequence, tables } from '../support/copy.js';
import { job, runCommand, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledOn, sweepSteps } from '../support/sweep.js';
import { ANY_SHARE, enforcing, idsIn, repair } from './helpers.js';

const COLUMNS = 'id integer primary key, note varchar(40), amount decimal(8,2)';

async function loaded(db, targetColumns = COLUMNS) {
  await tables(db, COLUMNS, undefined, targetColumns);
  await fill(db, 'src', 0, 2000, (id) => [id, `'note ${id}'`, id / 4]);
  await db.run('insert into dst (id, note, amount) select * from src');
  return db;
}

async function expectEqual(db, columns = '*') {
  expect(await linesOf(db, `select ${columns} from dst`)).toEqual(await linesOf(db, 'select * from src'));
}

describeDatabases('a repair', (server) => {
  test('mends missing, extra and changed rows, touches no other, and runs no hook', async () => {
    const db = await loaded(await server.database(), `${COLUMNS}, own integer default 1`);
    await db.run(
      'update dst set own = 2',
      'update dst set note = null, amount = 0 where id in (5, 777)',
      'delete from dst where id between 100 and 102',
      "insert into dst values (5000, 'extra', 1, 2)",
    );
    const write = {
      column: ['id', 'note', 'amount'],
      preSql: ['delete from dst'],
      postSql: ['delete from dst'],
    };
    const result = await repair(db, { write });
    expectExit(result);
    expect(result.stdout).toMatch(/Repaired +3 inserted, 2 updated, 1 deleted\n +Verified +2,000 row/);
    expect(result.output).toContain('3 row(s) of dst were inserted: id = 100, 101, 102.');
    await expectEqual(db, 'id, note, amount');
    expect(await idsIn(db, 'dst', 'own = 1')).toEqual([100, 101, 102]);
    expect((await repair(db, { write })).stdout).toMatch(/Repaired +no row had to change\n +Verified +2,000/);
  });

  test("goes by the source's key where the target has none, and removes duplicates", async () => {
    const db = await loaded(await server.database(), COLUMNS.replace(' primary key', ''));
    await db.run(
      'insert into dst select * from src where id = 9',
      "update dst set note = 'x' where id = 10",
      'update dst set id = -1 where id = 11',
    );
    expectExit(await repair(db));
    await expectEqual(db);
  });

  test('without a key in the target keeps the row whose new version is refused', async () => {
    const db = await server.database();
    await tables(
      db,
      'id integer primary key, n integer',
      '(1, 1), (2, 200)',
      'id integer, n integer check (n < 100)',
    );
    await db.run('insert into dst values (1, 0), (2, 0)');
    const result = await repair(db);
    expectExit(result, 1);
    expect(result.output).toMatch(/has refused 1 row/);
    expect(await linesOf(db, 'select * from dst')).toEqual(['1 1', '2 0']);
  });

  test.each([
    ['a key', COLUMNS],
    ['no key', COLUMNS.replace(' primary key', '')],
  ])('that is killed in a table with %s is finished by the next', async (_, columns) => {
    sampledOn(server, 'postgresql');
    const db = await loaded(await server.database(), columns);
    await sweepSteps({ every: 8, first: columns === COLUMNS ? 2 : 6 }, async (step) => {
      await db.run(
        'update dst set note = null where id < 5',
        'delete from dst where id = 7',
        "insert into dst values (5000, 'extra', 1)",
      );
      const { code } = await runCommand(['verify', jobFile(copyJob(db)), '--repair'], crashingAt(step));
      expectExit(await repair(db));
      await expectEqual(db);
      return code !== 0;
    });
  });

  test('writes parents first, moves children before it deletes, and frees unique values', async () => {
    const [db, to] = [await server.database(), await server.database()];
    for (const one of [db, to])
      await one.run(
        'create table users (id integer primary key, mail varchar(9) unique)',
        'create table orders (id integer primary key, buyer integer, foreign key (buyer) references users (id))',
      );
    await db.run("insert into users values (1, 'a'), (2, 'b')", 'insert into orders values (1, 1), (2, 2)');
    await to.run("insert into users values (8, 'b'), (9, 'z')", 'insert into orders values (1, 9)');
    const write = { table: '@table', maxDeleteShare: 1, ...enforcing(server) };
    expectExit(await repair(db, { to, read: { table: '*' }, write }));
    expect(await linesOf(to, 'select * from users')).toEqual(['1 a', '2 b']);
    expect(await linesOf(to, 'select * from orders')).toEqual(['1 1', '2 2']);
  });
});

test("stays within the job's where, and marks where the job does", async () => {
  const db = await loaded(createSqliteDatabase(), `${COLUMNS}, gone boolean`);
  await db.run(
    'delete from src where id in (1, 1500)',
    "update dst set note = 'x', gone = 1 where id in (2, 1600)",
  );
  const result = await repair(db, {
    read: { where: 'id < 1000' },
    write: { ...ANY_SHARE, markDeleted: 'gone' },
  });
  expectExit(result);
  expect(await linesOf(db, "select id, note from dst where gone or note = 'x'")).toEqual([
    '1 note 1',
    '1600 x',
  ]);
  expect(await count(db)).toBe(2000);
});

test('keeps the rows before an incremental start, and needs an upsert there', async () => {
  const db = await loaded(createSqliteDatabase());
  await db.run('delete from dst where id = 1990');
  const read = { incremental: { column: 'id', start: '1980' } };
  expect((await repair(db, { read })).stderr).toContain('would repeat the rows that a repair adds');
  expectExit(await repair(db, { read, write: { writeMode: 'update', deleteWhere: '1 = 1' } }));
  await expectEqual(db);
});

test('changes nothing if more than a tenth would go', async () => {
  const db = await loaded(createSqliteDatabase());
  await db.run('delete from src where id >= 1000', 'delete from dst where id = 1');
  expect((await repair(db)).stderr).toMatch(/\[MIRROR\] The source lacks 1,000 of the job's 1,999 row/);
  expect(await count(db)).toBe(1999);
});

test('mends what it can, and fails for a row that the target refuses', async () => {
  const db = await loaded(createSqliteDatabase(), `${COLUMNS}, check (note <> 'bad')`);
  await db.run("update src set note = 'bad' where id = 1", "update src set note = 'good' where id = 2");
  const result = await repair(db);
  expectExit(result, 1);
  expect(result.output).toMatch(/dst has refused 1 row\(s\) of the repair: CHECK[^]*id = 1: note is "bad"/);
  expect(await linesOf(db, 'select note from dst where id in (1, 2)')).toEqual(['good', 'note 1']);
});

test('mends more rows than it holds in memory, and a very large one', async () => {
  const db = createSqliteDatabase();
  await tables(db, 'id integer primary key, note text', `select n, 'é' || n from ${sequence(60_000)}`);
  await copied(db);
  await db.run('update src set note = hex(randomblob(iif(id = 7, 200000, 4))) where id % 4 > 0');
  expect((await repair(db)).stdout).toMatch(/Repaired +45,000 updated/);
  await expectEqual(db);
});

test('from a file it keeps the row of a dirty line, and refuses a key that comes twice; files are not repaired', async () => {
  const db = createSqliteDatabase();
  await db.run(
    'create table dst (id integer primary key, amount integer); insert into dst values (1, 0), (2, 0)',
  );
  const column = ['id', 'amount'].map((name, index) => ({ name, index, type: 'long' }));
  const mend = (text, writer = db.writer({ table: 'dst', maxDeleteShare: 1 })) =>
    machine().command(
      'verify',
      job({ reader: fileReader(folderWith({ 'a.csv': text }), { column }), writer }),
      '--repair',
    );
  expect((await mend('1,5\n1,6\n2,0\n')).stderr).toContain('several rows for one key');
  expect((await mend('1,5\n2,many\n')).stderr).toContain('1 row(s) of the source are dirty');
  expect(await linesOf(db, 'select * from dst')).toEqual(['1 5', '2 0']);
  expect((await mend('1,5\n', fileWriter(tempDir()))).stderr).toContain('cannot be repaired');
});

test('a dry run is not repaired', async () => {
  const db = await loaded(createSqliteDatabase());
  await db.run('delete from dst where id = 1');
  expect((await repair(db, { setting: { dryRun: true } })).stderr).toContain('the job sets dryRun');
  expect(await count(db)).toBe(1999);
});

test('rows that come before their parents are written once those are there', async () => {
  const db = createSqliteDatabase();
  const columns = 'id integer primary key, boss integer';
  await tables(db, columns, '(1, 2), (2, 3), (3, 4), (4, null)', `${columns} references dst (id)`);
  const result = await repair(db, { write: enforcing({ flavor: 'sqlite' }) });
  expect(result.stdout, result.output).toMatch(/Repaired +4 inserted/);
  await expectEqual(db);
});

test('a table that is replaced is repaired within replaceWhere', async () => {
  const db = await loaded(createSqliteDatabase());
  await db.run('delete from src where id in (1, 1500)', 'delete from dst where id = 2');
  const write = { loadMode: 'replace', replaceWhere: 'id < 1000' };
  const result = await repair(db, { read: { where: 'abs(id) < 1000' }, write });
  expect(result.stdout, result.output).toMatch(/Repaired +1 inserted, 1 deleted/);
  expect(await idsIn(db, 'dst', 'id in (1, 2, 1500)')).toEqual([2, 1500]);
});
