import { expect, test } from 'vitest';
import { describeEachServer } from '../support/mysql.js';
import { column, copied, copy, count, printed, sequence, tables, warnings } from '../support/copy.js';

const literals = (...values) => values.map((value) => `'${value}'`);

// The key's type, its values, and the fewest tasks that show it was really divided.
const KEYS = [
  ['int', [3, 'null', 40, 'null'], 3],
  ['int', ['null', 'null'], 1],
  ['int', Array.from({ length: 13 }, (_, i) => i + 1), 12],
  ['int', [6], 1],
  ['int', [6, 6, 6, 6, 6], 1],
  ['int', [], 1],
  ['bigint', ['-9223372036854775808', -1, 0, '9223372036854775807'], 20],
  ['bigint unsigned', [1, '18446744073709551614', '18446744073709551615'], 20],
  ['varchar(8) collate utf8mb4_general_ci', literals('0z', 'ant', 'Bee', 'cow', 'Élan', "o''x", 'Yak'), 7],
  ['varchar(8) collate utf8mb4_bin', [...literals('a', 'a ', 'a\t', 'A', '', '🚚', '\\\\'), 'null'], 5],
  ['varchar(8) character set latin1', literals('å', 'z', 'Ä', 'a', 'ü'), 4],
  ['text', ["repeat('x', 2000)", "concat(repeat('x', 2000), 'y')", "'a'", "'z'"], 3],
  ['varbinary(4)', ["x'00'", "x'ff'", "x'7f27'", "''"], 4],
  ['date', [...literals('2020-01-01', '1000-01-01', '9999-12-31'), 'null'], 4],
  ['datetime(6)', literals('2020-01-01 00:00:00.000001', '2020-01-01 00:00:00.000002', '2021-01-01'), 3],
  ['time', literals('-10:00:00', '09:00:00', '100:00:00'), 3],
  ['decimal(30,10)', ['-1.5', '12345678901234567890.0000000001', '12345678901234567890.0000000002'], 3],
  ['double', ['0.1', '1e300', '-5e-324'], 3],
  ["enum('z','a','m')", literals('z', 'a', 'm'), 1],
];

describeEachServer('splitting', (server) => {
  test.each(KEYS)('every row arrives once for %s %j', async (type, keys, fewestTasks) => {
    const db = await server.database();
    await tables(db, `id int, k ${type}`, keys.map((key, id) => `(${id}, ${key})`).join());
    const { report } = await copied(db, { read: { splitPk: 'k' }, channel: 4 });
    expect(await db.query('select * from dst order by id')).toEqual(
      await db.query('select * from src order by id'),
    );
    expect(report.tasks.length).toBeGreaterThanOrEqual(fewestTasks);
    expect(report.tasks.length).toBeLessThanOrEqual(4 * 5 + 1);
  });

  test('a range in which integer keys crowd is cut again', async () => {
    const db = await server.database();
    const key = 'case when n <= 5 then -n * 1000000000000000000 when n <= 100 then n * 1000000000 else n end';
    await tables(db, 'k bigint primary key', `select ${key} from ${sequence(60000)}`);
    await db.run('analyze table src');
    const { report } = await copied(db, { read: { splitPk: 'k' }, channel: 2 });
    expect(await count(db)).toBe(60000);
    expect(Math.max(...report.tasks.map(({ recordsRead }) => recordsRead))).toBeLessThan(15000);
  });

  test('an indexed text key gives even ranges, on worker threads, and where holds in each', async () => {
    const db = await server.database();
    await tables(
      db,
      'k char(32) primary key, n int',
      `select md5(n), n from ${sequence(20000)}`,
      'k char(32), n int',
    );
    const { report, stdout } = await copied(db, {
      read: { splitPk: '`K`', splitFactor: 2, where: 'n <= 9000 or n > 19000 -- the rest is old' },
      channel: 2,
      core: { container: { taskGroup: { channel: 1 } } },
    });
    expect(await db.query('select count(*), count(distinct k) from dst')).toEqual([['10000', '10000']]);
    expect(report.tasks.map(({ recordsRead }) => recordsRead > 1500)).toEqual([true, true, true, true]);
    expect(stdout).toContain('on worker threads');
  });

  test('autoPk divides by the primary key, and a job without it gets the hint', async () => {
    const db = await server.database();
    await tables(
      db,
      'v int, id int, primary key (id, v)',
      `select 1, n from ${sequence(100)}`,
      'v int, id int',
    );
    const plain = await copied(db, { channel: 2 });
    const divided = await copied(db, { read: { autoPk: 'true' }, channel: 2 });
    expect(plain.stdout).toContain('Set "autoPk": true or "splitPk": "id"');
    expect([plain.report.tasks.length, divided.report.tasks.length, await count(db)]).toEqual([1, 10, 200]);
    expect(divided.stdout).not.toContain('idle');
  });

  test('shards are all read, and refused under * when their columns differ', async () => {
    const db = await server.database();
    await db.run('create table dst (a int, b int)');
    for (const [shard, columns] of [
      ['08', 'a int, b int'],
      ['09', 'a bigint, b varchar(5)'],
      ['10', 'b int, a int'],
    ]) {
      await db.run(
        `create table t_${shard} (${columns})`,
        `insert into t_${shard} (a, b) values (${shard}, 1)`,
      );
    }
    const refusal = async (table) => (await copy(db, { read: { table } })).stderr;
    expect(await refusal('t_08,t_10')).toContain('t_10 has the columns (b, a), but t_08 has (a, b)');
    expect(await refusal('t_[08-09]')).toContain('t_09 has the columns (a long, b string), but t_08 has');

    await copied(db, { read: { table: 't_[08-10]', column: ['a', 'b'] }, channel: 2 });
    expect(await db.query('select * from dst order by a')).toEqual([
      ['8', '1'],
      ['9', '1'],
      ['10', '1'],
    ]);
  });

  test("several target tables pair with the reader's tasks, each with its preSql and postSql", async () => {
    const db = await server.database();
    await db.run('create table log (name varchar(9))');
    for (const n of [0, 1]) {
      await db.run(`create table s${n} as select ${n} v`, `create table d${n} as select 9 v`);
    }
    const write = {
      table: 'd[0-1]',
      preSql: ['delete from @table'],
      postSql: ["insert into log values ('@table')"],
    };
    const mismatch = await copy(db, { read: { table: 's0' }, write });
    expect([mismatch.code, mismatch.stderr, await count(db, 'd0')]).toEqual([
      1,
      expect.stringContaining('2 tables need as many'),
      1,
    ]);

    await copied(db, { read: { table: 's0,s1' }, write, channel: 2 });
    expect(await db.query('select * from d0, d1')).toEqual([['0', '1']]);
    expect(await column(db, 'select * from log')).toEqual(['d0', 'd1']);
  });

  test('several connections and queries each become a task, and ignored keys are named', async () => {
    const db = await server.database();
    await tables(db, 'v int');
    const connection = [
      { jdbcUrl: [db.url], querySql: ['select 1', 'select 2;'] },
      { jdbcUrl: db.url, querySql: ["select length('?') + 2"] },
    ];
    const result = await copied(db, { read: { connection, splitPk: 'v' }, channel: 3 });
    expect(await column(db, 'select v from dst order by v')).toEqual(['1', '2', '3']);
    expect(warnings(result)).toContain('splitPk is ignored');
  });

  test('reserved names, quoted names and expressions all work', async () => {
    const db = await server.database();
    const columns = '`order` int, `key` int, `unit price` int, `a``b` int';
    await db.run(
      `create table \`group\` (${columns})`,
      `create table \`my table\` (${columns})`,
      'insert into `group` values (1, 2, 3, 4)',
    );
    const [read, write] = [
      { table: 'group' },
      { table: 'my table', postSql: ['update @table set `key` = `key`'] },
    ];
    await copied(db, { read, write });
    await copied(db, {
      read: { table: `${db.name}.group`, column: ['1+1', "`key`, length('a,b')", 'unit price'] },
      write: { ...write, table: '`my table`', column: ['order', '`key`,a`b', 'UNIT PRICE'] },
    });
    expect(await db.query('select * from `my table`')).toEqual([
      ['1', '2', '3', '4'],
      ['2', '2', '3', '3'],
    ]);
  });

  test('a table entry may be a join or a subquery, but never a second statement', async () => {
    const db = await server.database();
    await tables(db, 'v int', '(1)');
    expect(
      await printed(db, { table: ['src a join src b on a.v = b.v', '(select 5 v, 6 w) a'], column: ['a.v'] }),
    ).toEqual(['1', '5']);

    const urlOptions = 'allowMultiQueries=true';
    for (const side of ['read', 'write']) {
      const { code } = await copy(db, { [side]: { table: 'dst; drop table src', urlOptions } });
      expect([code, await count(db, 'src')]).toEqual([1, 1]);
    }
  });

  test('-p carries spaces and equals signs into where', async () => {
    const db = await server.database();
    await tables(
      db,
      'ts datetime, tag varchar(5)',
      "('2025-04-01 05:59:59', 'a=b'), ('2025-04-01 06:00:00', 'a=b'), ('2025-04-02', 'a')",
    );
    await copied(db, {
      read: { where: "ts >= '${from}' AND tag = '${tag}'" },
      args: ['-p', "-Dfrom='2025-04-01 06:00:00' -Dtag=a=b"],
    });
    expect(await db.query('select * from dst')).toEqual([['2025-04-01 06:00:00', 'a=b']]);
  });
});
