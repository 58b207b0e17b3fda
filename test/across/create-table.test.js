import { expect, inject, test } from 'vitest';
import { column, copied, copy, count, tables, warnings } from '../support/copy.js';
import { describeEachServer } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const { postgresql } = inject('servers');
const CREATE = { createTable: true };
const ddlOf = ({ stdout }) => /Creating the table: CREATE TABLE (.*)/.exec(stdout)?.[1];

const MYSQL_COLUMNS = `a int unsigned not null, \`b"\` varchar(10) not null, c bigint unsigned, d decimal(14,2), e decimal(38,12),
  f float, g bit(10), h time(3), i timestamp(6) null, j mediumtext, k blob, l year, primary key (\`b"\`, a)`;

describeEachServer('createTable', (server) => {
  test('within MySQL, each declaration and the key are kept', async () => {
    const db = await server.database();
    await db.run(
      `create table src (${MYSQL_COLUMNS}, m enum('x','it''s') charset latin1, n json, o char(2) charset gbk)`,
    );
    await copied(db, { write: CREATE });
    const columns = async (table) =>
      (await db.query(`show full columns from ${table}`)).map((row) => row.slice(0, 5));
    expect(await columns('dst')).toEqual(await columns('src'));
    expect((await db.query('show index from dst')).map((row) => row[4])).toEqual(['b"', 'a']);
  });

  test.skipIf(!postgresql)('from MySQL, each type gets one that holds all its values', async () => {
    const db = await server.database();
    await db.run(`create table src (${MYSQL_COLUMNS})`);
    expect(ddlOf(await copied(db, { to: await createPostgresqlDatabase(postgresql), write: CREATE }))).toBe(
      '"dst" ("a" bigint NOT NULL, "b""" varchar(10) NOT NULL, "c" numeric(20) NULL, "d" numeric(14,2) NULL, "e" numeric(38,12) NULL, ' +
        '"f" real NULL, "g" bit(10) NULL, "h" interval NULL, "i" timestamptz NULL, "j" text NULL, "k" bytea NULL, "l" smallint NULL, PRIMARY KEY ("b""", "a"))',
    );
    expect(ddlOf(await copied(db, { to: createSqliteDatabase(), write: CREATE }))).toBe(
      '"dst" ("a" INTEGER NOT NULL, "b""" TEXT NOT NULL, "c" DECIMAL_TEXT(20,0) NULL, "d" DECIMAL(14,2) NULL, "e" DECIMAL_TEXT(38,12) NULL, ' +
        '"f" REAL NULL, "g" INTEGER NULL, "h" TIME NULL, "i" TIMESTAMPTZ NULL, "j" TEXT NULL, "k" BLOB NULL, "l" INTEGER NULL, PRIMARY KEY ("b""", "a"))',
    );
  });

  test.skipIf(!postgresql)(
    'into MySQL, keys that differ only in case or spaces stay apart, and what a type lacks is said',
    async () => {
      const [db, to] = [await createPostgresqlDatabase(postgresql), await server.database()];
      await tables(
        db,
        'k text primary key, n numeric, i timestamptz',
        "('a', 1, now()), ('A', 2, null), ('a ', 3, null)",
      );
      const result = await copied(db, { to, write: CREATE });
      expect(await count(to)).toBe(3);
      expect(warnings(result)).toMatch(
        /"k" .* key longer than 768.*\n.*"n" .* 35 digits.*\n.*"i" .* before 1970/,
      );
    },
  );

  test.skipIf(!postgresql)('into MySQL, a number is exact or dirty', async () => {
    const [db, to] = [await createPostgresqlDatabase(postgresql), await server.database()];
    await tables(
      db,
      'a numeric, b numeric(70,2), c numeric(2,5), d numeric(2,-3)',
      '(1e-30, 1e60, 0.00012, 12000), (1e-31, 0, 0, 0)',
    );
    const { report } = await copied(db, { to, write: CREATE, setting: { errorLimit: { record: 1 } } });
    expect(await to.query('select * from dst')).toEqual([
      [`0.${'1'.padStart(30, '0')}`, `1${'0'.repeat(60)}.00`, '0.00012', '12000'],
    ]);
    expect(report.dirtySamples).toMatchObject([{ column: 'a' }]);
  });

  test('an existing table is never altered', async () => {
    const db = await server.database();
    await tables(db, 'id int, v text', "(1, 'long')", 'id int, v varchar(2)');
    const { report, stdout } = await copied(db, { write: CREATE, setting: { errorLimit: { record: 1 } } });
    expect([report.recordsDirty, stdout.includes('Creating')]).toEqual([1, false]);
  });

  test.each([
    ['empties it', ['truncate table @table']],
    ['drops it', ['drop table if exists @table']],
    ['creates it', ['drop table if exists @table', 'create table @table (id bigint)']],
  ])('a job whose preSql %s runs every night', async (_, preSql) => {
    const db = await server.database();
    await db.run('create table src as select 1 id');
    for (let night = 0; night < 2; night++) await copied(db, { write: { ...CREATE, preSql } });
    expect(await count(db)).toBe(1);
  });

  test('a dropped table is made again with the columns of today', async () => {
    const db = await server.database();
    await tables(db, 'id int, v int', '(1, 2)', 'id int');
    await copied(db, { write: { ...CREATE, preSql: ['drop table @table'] } });
    expect(await db.query('select * from dst')).toEqual([['1', '2']]);
  });

  test("the writer's column names, and the keys of its writeMode, are used", async () => {
    const [db, to] = [await server.database(), createSqliteDatabase()];
    await db.run('create table src as select 1 id, 2 v');
    const write = { ...CREATE, column: ['x', '"y); drop"'], writeMode: 'update(x)' };
    expect(ddlOf(await copied(db, { to, write }))).toBe(
      '"dst" ("x" INTEGER NOT NULL, "y); drop" INTEGER NOT NULL, PRIMARY KEY ("x"))',
    );
  });

  test('a part of a key, the keys of shards and the columns of a query promise nothing', async () => {
    const db = await server.database();
    await db.run(
      'create table t0 (a int, b int, primary key (a, b))',
      'create table t1 (a bigint unsigned, b int, primary key (a, b))',
    );
    const ddl = async (read) => ddlOf(await copied(db, { to: createSqliteDatabase(), read, write: CREATE }));
    expect(await ddl({ table: 't0', column: ['a'] })).toBe('"dst" ("a" INTEGER NOT NULL)');
    expect(await ddl({ table: 't[0-1]' })).toBe('"dst" ("a" DECIMAL_TEXT(20,0) NULL, "b" INTEGER NOT NULL)');
    expect(await ddl({ querySql: 'select x.a, y.a from t0 x left join t0 y on false' })).toBe(
      '"dst" ("a" INTEGER NULL, "a_2" INTEGER NULL)',
    );
  });

  test('a dry run or a failed check creates nothing', async () => {
    const db = await server.database();
    await db.run('create table src as select 1 id');
    await copied(db, { write: CREATE, setting: { dryRun: true } });
    expect((await copy(db, { write: { ...CREATE, column: ['a', 'b'] } })).stderr).toContain(
      'column counts differ',
    );
    expect(await column(db, 'show tables')).toEqual(['src']);
  });
});
