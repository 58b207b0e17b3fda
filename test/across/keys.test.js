import { expect, test } from 'vitest';
import { copied, copy, count, sequence, tables } from '../support/copy.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { describeEachTarget, insertSql, lines } from './targets.js';

const ANY_NUMBER = { errorLimit: { record: 1000 } };
const ALL = 'select * from dst order by 1, 2';

describeEachTarget('upserts', ({ kind, database, paths }) => {
  const modes = kind === 'postgresql' ? ['update'] : ['update', 'replace'];
  const ways = modes.flatMap((mode) => paths.map(([path, options]) => [mode, path, options]));
  const filler = Array.from({ length: 1100 }, (_, n) => [n + 100, `m${n}`]);

  test.each(ways)(
    "%s leaves a row alone that only shares another key's value, by %s",
    async (writeMode, _, options) => {
      const db = await database();
      await tables(db, 'id int, mail varchar(9)', null, 'id int primary key, mail varchar(9) unique');
      await db.run(
        insertSql('src', [[2, 'a'], [3, 'new'], [4, 'a'], ...filler]),
        "insert into dst values (1, 'a'), (3, 'c'), (4, 'd')",
      );
      const { report } = await copied(db, { write: { writeMode, ...options }, setting: ANY_NUMBER });
      expect(await lines(db, 'select * from dst where id < 100 order by id')).toEqual([
        '1:a',
        '3:new',
        '4:d',
      ]);
      expect([report.recordsDirty, await count(db)]).toEqual([2, 1103]);
    },
  );

  test.each(modes)('%s goes by the key that it names', async (verb) => {
    const db = await database();
    await tables(
      db,
      'id int, mail varchar(9)',
      "(2, 'a'), (3, 'b')",
      'id int primary key, mail varchar(9) unique, kept int default 5',
    );
    await db.run("insert into dst values (1, 'a', 7), (3, 'c', 7)");
    const write = { writeMode: `${verb}(mail)`, column: ['id', 'mail'] };
    const { report } = await copied(db, { write, setting: ANY_NUMBER });
    expect([await lines(db, ALL), report.recordsDirty]).toEqual([
      [verb === 'replace' ? '2:a:5' : '2:a:7', '3:c:7'],
      1,
    ]);
  });

  test.each(['update(a)', 'update(a,b,v)'])(
    '%s is refused, since that is no unique key',
    async (writeMode) => {
      const db = await database();
      await tables(db, 'a int, b int, v int, unique (a, b)', '(1, 1, 1)');
      const { code, stderr } = await copy(db, { write: { writeMode } });
      expect([code, stderr, await count(db)]).toEqual([
        1,
        expect.stringMatching(/not a unique key.*\(a, b\)/),
        0,
      ]);
    },
  );

  test.each(['update(a,b)', ...modes])('a NULL in the key of %s is dirty', async (writeMode) => {
    const db = await database();
    await tables(db, 'a int, b int, unique (a, b)', '(1, null), (1, 2)');
    const { report } = await copied(db, { write: { writeMode }, setting: ANY_NUMBER });
    expect([await lines(db, ALL), report.dirtySamples]).toMatchObject([['1:2'], [{ column: 'b' }]]);
  });

  test.each(modes)('%s does not merge keys that only the target takes as equal', async (writeMode) => {
    const db = await database();
    if (kind === 'postgresql') await db.run('create extension citext');
    const type = { mysql: 'varchar(9)', postgresql: 'citext', sqlite: 'text collate nocase' }[kind];
    await tables(
      db,
      'k varchar(9), v int',
      "('a', 1), ('A', 2), ('a', 3), ('B', 4)",
      `k ${type} primary key, v int`,
    );
    await db.run("insert into dst values ('b', 0)");
    const read = { querySql: 'select k, v from src order by v' };
    const { report } = await copied(db, { read, write: { writeMode }, setting: ANY_NUMBER });
    expect(await lines(db, ALL)).toEqual(['a:3', 'b:0']);
    expect(report.dirtySamples).toMatchObject(
      Array(2).fill({ reason: expect.stringContaining('spelled differently') }),
    );
  });

  test.each([...modes, 'insert ignore'])('%s never rounds a key', async (writeMode) => {
    const db = await database();
    await tables(db, 'k text, v text', "('1', '1.4'), ('1.4', '2')", 'k int primary key, v int');
    const { report } = await copied(db, { write: { writeMode, round: true }, setting: ANY_NUMBER });
    expect([await lines(db, ALL), report.recordsDirty]).toEqual([['1:1'], 1]);
  });

  test('two texts of a table do not become one integer key', async () => {
    const db = await database();
    await tables(
      db,
      'k varchar(9) primary key, v int',
      "('1', 1), ('01', 2), ('-20', 3)",
      'k int primary key, v int',
    );
    const { report } = await copied(db, { write: { writeMode: 'update' }, setting: ANY_NUMBER });
    expect([report.recordsWritten, await lines(db, ALL)]).toEqual([2, ['-20:3', '1:1']]);
  });

  test("a key that is part of the source's is refused, unless writeMode names it", async () => {
    const db = await database();
    await tables(db, 'a int, b int, primary key (a, b)', '(1, 1), (1, 2)', 'a int primary key, b int');
    expect((await copy(db, { write: { writeMode: 'update' } })).stderr).toContain('is coarser');
    await copied(db, { write: { writeMode: 'update(a)' } });
    expect(await lines(db, ALL)).toEqual(['1:2']);
  });
});

describeEachServer('upserts', (server) => {
  test.each([
    ['update', 'varchar(9) collate utf8mb4_bin', 'varchar(9)', "('a'), ('A'), ('á')"],
    ['insert ignore', 'varchar(9) collate utf8mb4_bin', 'varchar(9)', "('a'), ('A')"],
    ['replace', 'datetime(6)', 'datetime', "('2020-01-01 00:00:00.1'), ('2020-01-01 00:00:00.2')"],
  ])('%s of %s keys into %s is refused', async (writeMode, type, targetType, rows) => {
    const db = await server.database();
    await tables(db, `k ${type} primary key`, rows, `k ${targetType} primary key`);
    const { code, stderr } = await copy(db, { write: { writeMode, round: true } });
    expect([code, stderr, await count(db)]).toEqual([1, expect.stringContaining('is coarser'), 0]);
  });

  test('rows that many others would destroy keep their instant in a repeated hour', async () => {
    const db = await server.database();
    const columns = 'at timestamp null, id int primary key, mail int unique';
    await tables(db, columns, `select '2020-01-01', n + 100, n from ${sequence(100)}`);
    await db.run(
      "set time_zone = '+00:00'",
      `insert into dst select '2024-11-03 05:30:00' + interval n % 2 hour, n, n from ${sequence(99)}`,
    );
    const before = await lines(db, ALL);
    const { report } = await copied(db, { write: { writeMode: 'update' }, setting: ANY_NUMBER });
    expect([
      await lines(db, 'select * from dst where id < 100 order by 1, 2'),
      report.recordsWritten,
    ]).toEqual([before, 1]);
  });

  test('a key may change its case where both sides ignore that', async () => {
    const db = await server.database();
    await tables(db, 'k varchar(9) primary key', "('A')");
    await db.run("insert into dst values ('a')");
    await copied(db, { write: { writeMode: 'update' } });
    expect(await lines(db, 'select k from dst')).toEqual(['A']);
  });

  test.each([
    ['InnoDB', {}],
    ['MyISAM', {}],
    ['InnoDB', { strict: false, session: ["set sql_mode = ''"] }],
  ])('a key of a prefix does not let replace destroy another row in %s with %j', async (engine, write) => {
    const db = await server.database();
    await tables(db, 'id int, k varchar(9)', "(1, 'ab'), (2, 'ac')", 'id int, k varchar(9), unique (k(1))');
    await db.run(`alter table dst engine ${engine}`);
    const { report } = await copied(db, { write: { writeMode: 'replace', ...write }, setting: ANY_NUMBER });
    expect([await lines(db, ALL), report.recordsDirty]).toEqual([['1:ab'], 1]);
  });
});

describePostgresql('upserts', (server) => {
  test('two instants that the clocks show alike do not become one key', async () => {
    const db = await server.database();
    const rows = "('2024-11-03 05:30+00', 1), ('2024-11-03 06:30+00', 2)";
    await tables(db, 'k timestamptz primary key, v int', rows, 'k timestamp primary key, v int');
    const common = { column: { timeZone: 'America/New_York' } };
    const { report } = await copied(db, { write: { writeMode: 'update' }, setting: ANY_NUMBER, common });
    expect([await lines(db, ALL), report.recordsDirty]).toEqual([['2024-11-03 01:30:00:1'], 1]);
  });

  test('a key whose NULLs are not distinct may hold them', async () => {
    const db = await server.database();
    await tables(db, 'k int, v int', '(null, 1), (null, 2)', 'k int unique nulls not distinct, v int');
    for (let run = 0; run < 2; run++) await copied(db, { write: { writeMode: 'update(k)' } });
    expect(await lines(db, ALL)).toEqual(['null:2']);
  });
});
