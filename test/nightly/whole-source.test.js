import { expect, test } from 'vitest';
import { expectExit } from '../checkpoint/helpers.js';
import { column, copied, copy, copyJob, count, printed, sequence, tables } from '../support/copy.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { describeDatabases, linesOf, machine } from './helpers.js';

const verify = { verify: 'checksum' };

/** The job must fail before its preSql, and `datax check` must give the same reason. */
async function expectRefusal(db, options, reason, ...checkArgs) {
  const content = copyJob(db, { ...options, write: { preSql: ['delete from dst'] } });
  const before = await count(db);
  for (const result of [
    await machine().run(content),
    await machine().command('check', content, ...checkArgs),
  ]) {
    expect(result.code, result.output).not.toBe(0);
    expect(result.output).toMatch(reason);
  }
  expect(await count(db)).toBe(before);
}

describeDatabases('the columns of a source', (server) => {
  test('are all read under *, though one is named so', async () => {
    const db = await server.database();
    const star = ['postgresql', 'sqlite'].includes(server.flavor) ? '"*"' : '`*`';
    await tables(db, `a int, ${star} int, b int`, '(1, 2, 3)');
    await copied(db, { setting: verify });
    expect(await linesOf(db, 'select * from dst')).toEqual(['1 2 3']);
    expect(await printed(db, { table: 'src', column: ['*', { meta: 'table' }] })).toEqual(['1\t2\t3\tsrc']);
    expect(await printed(db, { table: 'src', column: [star] })).toEqual(['2']);
  });

  test('include generated ones', async () => {
    const db = await server.database();
    await tables(db, 'a int, g int generated always as (a + 1) stored, b int');
    await db.run('insert into src (a, b) values (1, 3)');
    expect(await printed(db, { table: 'src' })).toEqual(['1\t2\t3']);
    await copied(db, { setting: verify });
    expect(await linesOf(db, 'select * from dst')).toEqual(['1 2 3']);
  });
});

test("the hidden columns of SQLite's virtual tables hold no data, and are not read", async () => {
  const db = createSqliteDatabase();
  await db.run('create virtual table src using fts5(a, b)', "insert into src values ('x', 'y')");
  expect(await printed(db, { table: 'src' })).toEqual(['x\ty']);
});

test.each([
  ['', "(5), ('five')"],
  ['text', "('five'), (x'05')"],
])('a SQLite column declared "%s" does not lose the types of %s unasked', async (type, values) => {
  const db = createSqliteDatabase();
  await tables(db, `v ${type}`, values);
  await expectRefusal(db, {}, /"v" holds values of several types.*CAST/);
  await copied(db, { read: { column: ['cast(v as text)'] } });
  expect(await count(db)).toBe(2);
});

describeEachServer('invisible columns', (server) => {
  test('are copied and verified under *, into a table that exists or is made', async () => {
    const db = await server.database();
    await db.run(
      'create table src (k int, tag int invisible, twice int as (tag * 2) invisible)',
      'create table dst like src',
    );
    await db.run('insert into src (k, tag) values (1, 2)');
    await copied(db, { setting: verify });
    await copied(db, { write: { table: 'made', createTable: true }, setting: verify });
    for (const table of ['dst', 'made'])
      expect(await linesOf(db, `select k, tag, twice from ${table}`)).toEqual(['1 2 4']);
    await db.run('update dst set tag = null');
    expectExit(await machine().command('verify', copyJob(db)), 1);
  });

  test('are read under *, in their places', async () => {
    const db = await server.database();
    await db.run('create table src (k int primary key, tag int invisible, v int)');
    await db.run('insert into src (k, tag, v) values (1, 2, 3)');
    expect(await printed(db, { table: 'src' })).toEqual(['1\t2\t3']);
    expect(await printed(db, { table: 's*', column: [{ meta: 'table' }, '*'] })).toEqual(['src\t1\t2\t3']);
  });
});

describeEachServer('floats', (server) => {
  const types = 'f float(10,2), g float(20,10), h float(40,0), d double(20,2), e double(60,30)';
  const values = '(1234567.25, 0.1, 1e30, -0.01, 1e25), (-0.01, 1e9, 3, 123456789012345.67, 0.1)';

  // A FLOAT without decimals among the columns makes the reader use the binary protocol.
  test.each(['text', 'binary'])(
    'with decimals are read as the server prints them, in the %s protocol',
    async (protocol) => {
      const db = await server.database();
      await tables(
        db,
        `${types}, last ${protocol === 'text' ? 'int' : 'float'}`,
        values.replaceAll(')', ', 1)'),
      );
      const shown = (await db.query('select * from src')).map((row) => row.join('\t'));
      expect(shown[0]).toMatch(/^1234567.25\t/);
      expect(await printed(db, { table: 'src' })).toEqual(shown);
      expect(await printed(db, { querySql: 'select * from (select * from src limit 9) t' })).toEqual(shown);
      await copied(db, { setting: verify });
      expect(await db.query('select * from dst')).toEqual(await db.query('select * from src'));
    },
  );

  test.each(['double(10,2)', 'varchar(20)'])('of float(10,2) keep their decimals in a %s', async (type) => {
    const db = await server.database();
    await tables(db, 'v float(10,2)', '(1234567.25), (0.1)', `v ${type}`);
    await copied(db, { setting: verify });
    expect(await linesOf(db, 'select v from dst')).toEqual(['0.10', '1234567.25']);
  });

  test.each(['float(10,2)', 'float'])(
    'of %s reach a DECIMAL with all their digits, which verify compares',
    async (type) => {
      const db = await server.database();
      await tables(db, `v ${type}`, '(1234567.25), (0.1)', 'v decimal(10,2)');
      await copied(db, { setting: verify });
      expect(await linesOf(db, 'select v from dst')).toEqual(['0.10', '1234567.25']);
      await db.run('update dst set v = 1234567.3 where v > 1');
      expectExit(await machine().command('verify', copyJob(db)), 1);
    },
  );
});

describeEachServer("the server's limits and warnings", (server) => {
  test('cut no value and change no order', async () => {
    const db = await server.database();
    await tables(
      db,
      'i int, t longtext collate utf8mb4_general_ci',
      `select n, repeat('x', 5000) from ${sequence(500)}`,
    );
    await db.run("update src set t = concat(t, if(i = 7, 'a', 'b'))");
    const querySql = ['select length(group_concat(t)) from src', 'select i from src order by t limit 1'];
    expect(await printed(db, { querySql })).toEqual([String(500 * 5002 - 1), '7']);
  });

  test('end no recursion early', async () => {
    const db = await server.database();
    await tables(db, 'n int');
    const querySql = (last) =>
      `with recursive r (n) as (select 1 union all select n + 1 from r where n < ${last}) select count(*) from r`;
    const limit = server.flavor === 'mariadb' ? 'max_recursive_iterations' : 'cte_max_recursion_depth';
    const result = await copy(db, { read: { querySql: querySql(20), session: [`set ${limit} = 9`] } });
    expectExit(result, 1);
    expect(result.stderr).toContain(limit);
    if (server.flavor === 'mariadb')
      expect(await printed(db, { querySql: querySql(2000) })).toEqual(['2000']);
  });

  test.each([
    [{ querySql: 'select group_concat(t) from src', session: ['set group_concat_max_len = 4'] }, 1260],
    [{ querySql: 'select repeat(t, 100000000) from src' }, 1301],
    [{ querySql: "select str_to_date(t, '%Y-%m-%d') from src" }, 1411],
    [{ column: ['cast(12345 * length(t) as decimal(3,1))'] }, 1264],
    [{ table: 'numbers' }, 1292],
    [{ querySql: 'select 1 from src union all select t + 0 from src' }, 1292],
  ])('fail the job if a value was altered: %j', async (read, code) => {
    const db = await server.database();
    await tables(db, 't varchar(9)', "('abc'), ('12x')", 't text');
    await db.run('create view numbers as select cast(t as signed) t from src');
    const result = await copy(db, { read });
    expectExit(result, 1);
    expect(result.stderr).toMatch(new RegExp(`has altered or left out a value.*\\(${code}\\)`));
  });

  test('let harmless ones pass', async () => {
    const db = await server.database();
    await tables(db, 't varchar(9)', "('abc'), ('12')");
    expect(await printed(db, { table: 'src', where: 't = 12' })).toEqual(['12']);
    const column = ['t', "'a, b' as origin", '-1.5', 'null'];
    expect(await printed(db, { table: 'src', column, where: 't = 12' })).toEqual(['12\ta, b\t-1.5\tnull']);
    const querySql = `select /*+ no_such_hint() */ count(binary t), count(1 / (n - n)), log(-1) from src, ${sequence(2000)}`;
    expect(await printed(db, { querySql })).toEqual(['4000\t0\tnull']);
  });
});

describePostgresql('row security', (server) => {
  test.each([
    { table: 'src' },
    { table: 'shown' },
    { querySql: 'select * from src' },
    {
      querySql: 'select id from (values (1), (2)) v (id) where exists (select from src where src.id = v.id)',
    },
  ])('is refused unless the job allows filtered rows: %j', async (read) => {
    const db = await server.database();
    await tables(db, 'id int', '(1), (2)');
    await db.run(
      'insert into dst values (9); create view shown as select * from src',
      'alter table src enable row level security; alter table src force row level security',
      'create policy first on src using (id = 1)',
    );
    await expectRefusal(db, { read }, /row security may hide rows.*"allowFilteredRows": true/);
    await copied(db, { read: { ...read, allowFilteredRows: true } });
    expect(await linesOf(db, 'select * from dst')).toEqual(['1', '9']);
  });

  test('of the target does not keep it from being verified', async () => {
    const db = await server.database();
    await tables(db, 'id int', '(1), (2)');
    await db.run(
      'insert into dst values (9); create policy own on dst using (id < 9)',
      'alter table dst enable row level security; alter table dst force row level security',
    );
    const { report } = await copied(db, { setting: verify });
    expect(report.verified.tables).toMatchObject([{ targetRows: 2, matches: true }]);
  });

  test('is noticed inside a function, and does not hinder the owner', async () => {
    const db = await server.database();
    await tables(db, 'id int', '(1), (2)');
    await db.run(
      'create function ids() returns setof int language plpgsql as $$ begin return query select id from src; end $$',
      'alter table src enable row level security',
    );
    const read = { querySql: 'select * from ids()' };
    expect(await printed(db, read)).toEqual(['1', '2']);
    await db.run('alter table src force row level security');
    expect((await copy(db, { read })).stderr).toContain('allowFilteredRows');
  });
});

describePostgresql('numbers in a date column of SQLite', (server) => {
  test.each([
    ['datetime', '1262347200', "datetime(d, 'unixepoch')"],
    ['timestamp', '2455198.0', "datetime(d, 'julianday')"],
    ['date', '20100101', "printf('%d-%02d-%02d 12:00:00', d / 10000, d / 100 % 100, d % 100)"],
  ])('become dates only once the job gives their unit: %s %s', async (type, value, withUnit) => {
    const [db, to] = [createSqliteDatabase(), await server.database()];
    await tables(db, `d ${type}`, `(${value})`);
    await to.run('create table dst (d timestamp)');
    const refused = await machine().command('check', copyJob(db, { to }));
    expect(refused.output).toMatch(/holds numbers, and their unit is not known.*unixepoch/);
    expectExit(await copy(db, { to }), 1);
    await copied(db, { to, read: { column: [withUnit] } });
    expect(await column(to, 'select d::text from dst')).toEqual(['2010-01-01 12:00:00']);
    await copied(db, { setting: verify });
    expect(await db.query('select * from dst')).toEqual(await db.query('select * from src'));
  });
});

test.each([
  [{ where: 'a > 1' }, /where has no effect beside querySql/],
  [{ where: 'a > 1', querySql: 'select a, b from src where a > 1 or b = 2' }, /where has no effect/],
  [{ column: ['a'] }, /column lists \(a\), but .* selects \(a, b\)/],
  [{ column: ['b', 'a'] }, /column lists \(b, a\)/],
  [{ column: ['a', 'b + 1'] }, /column lists/],
  [{ table: 'src', where: 'a > 1' }, /either table or querySql[^]*where has no effect/],
])('beside querySql, a key that would change the rows is refused: %j', async (read, reason) => {
  const db = createSqliteDatabase();
  await tables(db, 'a int, b int', '(1, 2)');
  await db.run('insert into dst values (9, 9)');
  await expectRefusal(
    db,
    { read: { querySql: 'select a, b from src', ...read } },
    reason,
    ...(read.where ? ['--offline'] : []),
  );
});

test.each([
  { where: '', column: [], splitPk: '', table: [] },
  { where: '1=1', column: ['*'], splitPk: 'a' },
  { where: 'A>0', column: ['a', 'b * 1'] },
  { column: ['A, label'] },
])('beside querySql, a key that changes nothing is accepted: %j', async (read) => {
  const db = createSqliteDatabase();
  await tables(db, 'a int, b int', '(1, 2)');
  expect(await printed(db, { querySql: 'select a, b*1 from src where a > 0;', ...read })).toEqual(['1\t2']);
});
