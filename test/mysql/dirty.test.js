import { expect, test } from 'vitest';
import { describeEachServer } from '../support/mysql.js';
import {
  column,
  copied,
  copy,
  count,
  PREPARED,
  sequence,
  tables,
  warnings,
  writePaths,
} from '../support/copy.js';
import { sampledOn } from '../support/sweep.js';

const ANY_NUMBER = { errorLimit: { record: 100000 } };
const SHOW_ALL = { statistics: { collector: { plugin: { maxDirtyNumber: 100 } } } };
const engines = (server) => [
  ...writePaths(server).map(([path, url]) => [path, url, 'InnoDB']),
  ['MyISAM', '', 'MyISAM'],
];

// The target column, a good value and a bad one. LOAD DATA LOCAL by itself would store something for each.
const FLAWS = [
  ['varchar(3)', 'abc', 'abcd'],
  ['varchar(3)', 'ab ', 'abc  '],
  ['char(2)', 'ab', 'ab\n'],
  ['int', '1', 'x'],
  ['int', '2.0', '1.6'],
  ['tinyint', '127', '128'],
  ['int not null', '1', null],
  ['decimal(4,1)', '999.9', '999.96'],
  ['double', '1e3', '1e400'],
  ['date', '2024-02-29', '2023-02-29'],
  ['date', '2024-02-29 00:00:00', '2024-02-29 10:00:00'],
  ['timestamp not null default current_timestamp', '2020-01-01', null],
  ['year', '2024', '24'],
  ['bit(2)', '3', '4'],
  ["enum('a','b')", 'a', '2'],
  ["enum('a','b')", 'b', 'B'],
  ["set('a','b')", 'a,b', 'a,c'],
  ['varchar(3) character set latin1', 'é', '杭'],
  ['json', '{}', '{x'],
];

describeEachServer('dirty rows', (server) => {
  test.each(engines(server))(
    'each kind of bad value is found, and only it, on the %s path',
    async (_, urlOptions, engine) => {
      const db = await server.database();
      await db.run(
        `create table src (id int primary key, ${FLAWS.map((_, i) => `c${i} text`)})`,
        `create table dst (id int, ${FLAWS.map(([type], i) => `c${i} ${type}`)}) engine ${engine}`,
      );
      const badIds = FLAWS.map((_, i) => i * 37);
      const rows = Array.from({ length: 700 }, (_, id) => [
        id,
        ...FLAWS.map(([, good, bad], i) => (id === badIds[i] ? bad : good)),
      ]);
      await db.query('insert into src values ?', [rows]);

      const { report } = await copied(db, { write: { urlOptions }, setting: ANY_NUMBER, core: SHOW_ALL });

      expect(await column(db, 'select id from src where id not in (select id from dst) order by id')).toEqual(
        badIds.map(String),
      );
      expect(report).toMatchObject({
        recordsRead: 700,
        recordsDirty: FLAWS.length,
        recordsWritten: await count(db),
      });
      expect(report.dirtySamples.map((dirty) => dirty.column)).toEqual(FLAWS.map((_, i) => `c${i}`));
      expect(report.dirtySamples[0]).toMatchObject({
        reason: expect.stringContaining('too long'),
        record: rows[0].map(String),
      });
    },
  );

  // Parameters are converted by other code than text, and a second flaw in a batch would hide a missed one.
  test('each kind of bad value is found when it is the only one among parameters', async () => {
    const flaws = FLAWS.filter(([type]) => !/^(bit|year)/.test(type));
    const db = await server.database();
    await db.run(
      `create table src (id int primary key, ${flaws.map((_, i) => `c${i} text`)})`,
      `create table dst (id int, ${flaws.map(([type], i) => `c${i} ${type}`)})`,
    );
    const batchSize = 120;
    const rows = Array.from({ length: flaws.length * batchSize }, (_, id) => [
      id,
      ...flaws.map(([, good, bad], i) => (id === i * batchSize ? bad : good)),
    ]);
    await db.query('insert into src values ?', [rows]);
    await copied(db, { write: { urlOptions: PREPARED, batchSize }, setting: ANY_NUMBER });
    expect(await column(db, 'select id from src where id not in (select id from dst) order by id')).toEqual(
      flaws.map((_, i) => String(i * batchSize)),
    );
  });

  test.each([
    ['last in its batch', 4, 'n = 4', 1],
    ['in every 100 rows', 1000, 'n % 100 = 0', 10],
  ])('a NULL for a NOT NULL column, %s, costs no other row', async (_, rows, isNull, dirty) => {
    const db = await server.database();
    await tables(
      db,
      'n int, v int',
      `select n, if(${isNull}, null, n) from ${sequence(rows)}`,
      'n int, v int not null',
    );
    const { report } = await copied(db, { setting: ANY_NUMBER });
    expect([report.recordsDirty, await count(db)]).toEqual([dirty, rows - dirty]);
  });

  test.each(writePaths(server))(
    'keys, checks and foreign keys reject the same rows by %s',
    async (_, urlOptions) => {
      const db = await server.database();
      await db.run('create table parent (id int primary key)', 'insert into parent values (1)');
      await tables(
        db,
        'n int primary key, id int, v int, p int',
        `select n, if(n = 500, 3, n), if(n = 2, -1, n), if(n = 3000, 2, 1) from ${sequence(3000)}`,
        'n int, id int primary key, v int check (v > 0), p int, foreign key (p) references parent (id)',
      );
      const result = await copied(db, { setting: ANY_NUMBER, write: { urlOptions } });
      expect(await column(db, 'select n from src where n not in (select n from dst) order by n')).toEqual([
        '2',
        '500',
        '3000',
      ]);
      expect(result.report).toMatchObject({ recordsWritten: 2997, recordsDirty: 3 });
      expect(result.report.dirtySamples.slice(1).map((dirty) => dirty.column)).toEqual(['id', 'p']);
    },
  );

  test.each(engines(server))(
    'rows are neither lost nor repeated when most are bad, on the %s path',
    async (_, urlOptions, engine) => {
      const db = await server.database();
      await tables(
        db,
        'id int primary key, v text',
        `select n, if(n % 7 = 0, 'ok', 'too long') from ${sequence(1400)}`,
        'id int, v char(2)',
      );
      await db.run(`alter table dst engine ${engine}`);
      const { report } = await copied(db, { write: { urlOptions }, setting: ANY_NUMBER });
      expect(await db.query('select count(*), count(distinct id), sum(id % 7) from dst')).toEqual([
        ['200', '200', '0'],
      ]);
      expect(report).toMatchObject({ recordsWritten: 200, recordsDirty: 1200 });
    },
  );

  test.each(writePaths(server))(
    'with key checks off, a duplicate in an empty table loses no other row by %s',
    async (_, urlOptions) => {
      const db = await server.database();
      await tables(
        db,
        'n int primary key, id int',
        `select n, if(n in (400, 900), 1, n) from ${sequence(1000)}`,
        'n int, id int primary key',
      );
      const session = ['set unique_checks = 0', 'set foreign_key_checks = 0'];
      const { report } = await copied(db, { setting: ANY_NUMBER, write: { urlOptions, session } });
      expect([await count(db), report.recordsWritten, report.recordsDirty]).toEqual([998, 998, 2]);
    },
  );

  test.each(['', 'allowLoadLocalInfile=false&useServerPrepStmts=false'])(
    'a duplicate is found by the key that the server quotes, so no row is sent more than twice (%s)',
    async (urlOptions) => {
      const db = await server.database();
      await tables(
        db,
        'n int primary key, shop text',
        `select n, 'a-b' from ${sequence(3000)}`,
        'n int, shop varchar(9), tried int, unique (shop, n)',
      );
      await db.run(
        "insert into dst values (1499, 'a-b', 0)",
        'create trigger counting before insert on dst for each row set new.tried = (@tried := ifnull(@tried, 0) + 1)',
      );
      const { report } = await copied(db, {
        setting: ANY_NUMBER,
        write: { urlOptions, column: ['n', 'shop'], batchSize: 3000 },
      });
      expect([await count(db), report.recordsDirty]).toEqual([3000, 1]);
      expect(Number((await column(db, 'select max(tried) from dst'))[0])).toBeLessThanOrEqual(6000);
    },
  );

  const MODES = [
    ['insert', ['1:old', '2:a', '3:c'], 3],
    ['INSERT  ignore', ['1:old', '2:a', '3:c'], 1],
    ['replace', ['1:new', '2:b', '3:c'], 1],
    ['update', ['1:new', '2:b', '3:c'], 1],
  ];
  const modeCases = MODES.flatMap(([mode, ...expected]) =>
    engines(server).map((path) => [mode, ...path, ...expected]),
  );
  test.each(modeCases)(
    '%s on the %s path',
    async (writeMode, _, urlOptions, engine, stored, recordsDirty) => {
      const db = await server.database();
      await tables(
        db,
        'id int, v text',
        "(1, 'new'), (2, 'a'), (2, 'b'), (4, 'too long'), (3, 'c')",
        'id int primary key, v varchar(3), kept int',
      );
      await db.run(`alter table dst engine ${engine}`, "insert into dst values (1, 'old', 7)");
      const { report } = await copied(db, {
        write: { writeMode, urlOptions, column: ['id', 'v'] },
        setting: ANY_NUMBER,
      });
      expect(await column(db, "select concat(id, ':', v) from dst order by id")).toEqual(stored);
      expect(await column(db, 'select kept from dst where id = 1')).toEqual([
        writeMode === 'replace' ? null : '7',
      ]);
      expect(report.recordsDirty).toBe(recordsDirty);
    },
  );

  test.each(writePaths(server))(
    'insert ignore finds a bad row behind thousands of duplicates by %s',
    async (_, urlOptions) => {
      const db = await server.database();
      await tables(
        db,
        'id int primary key, v text',
        `select n, if(n = 2900, 'too long', 'ok') from ${sequence(3000)}`,
        'id int primary key, v char(2)',
      );
      await db.run('insert into dst select * from src where id <= 2500');
      const { report, stdout } = await copied(db, {
        write: { writeMode: 'insert ignore', urlOptions },
        setting: ANY_NUMBER,
      });
      expect([await count(db), report.recordsDirty]).toEqual([2999, 1]);
      expect(stdout).toContain('skipped 2500 row(s)');
    },
  );

  test.each([
    ['a fraction for an integer', "'1.6'", 'int', {}],
    ['a long text under a lenient sql_mode', "'abcd'", 'char(3)', { session: ["set sql_mode = 'ANSI'"] }],
    ['a long text under insert ignore', "'abcd'", 'char(3)', { writeMode: 'insert ignore' }],
  ])('%s, which DataX would load altered, fails a job without errorLimit', async (_, value, type, write) => {
    const db = await server.database();
    await tables(db, 'v text', `(${value}), ('1')`, `v ${type}`);
    const { code, stderr } = await copy(db, { write });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/job.setting.errorLimit.*column "v"/)]);
    expect(await count(db)).toBe(0);
  });

  test('strict: false lets a lenient server cut and round, and says so', async () => {
    const db = await server.database();
    await tables(
      db,
      'a text, b text, c datetime',
      "('abcd', '1.6', '2020-01-01 10:00:00')",
      'a char(3), b int, c date',
    );
    const result = await copied(db, { write: { strict: false, session: ["set sql_mode = ''"] } });
    expect(await db.query('select * from dst')).toEqual([['abc', '2', '2020-01-01']]);
    expect(warnings(result)).toContain('"strict": false allows');
  });

  test('one bad last row under errorLimit.record 0 fails, with exact counts and no postSql', async () => {
    const db = await server.database();
    await tables(db, 'v text', "('a'), ('b'), ('long')", 'v char(1)');
    const { code, report } = await copy(db, {
      write: { postSql: ['delete from dst'] },
      setting: { errorLimit: { record: 0 }, resume: false },
    });
    expect([code, await count(db)]).toEqual([1, 2]);
    expect(report).toMatchObject({
      status: 'failed',
      error: { code: 'DIRTY_LIMIT' },
      recordsWritten: 2,
      recordsDirty: 1,
    });
  });

  test('emptyAsNull: false makes empty text dirty for a number', async () => {
    const db = await server.database();
    await tables(db, 'v text', "('')", 'v int');
    const { report } = await copied(db, { setting: ANY_NUMBER, write: { emptyAsNull: false } });
    expect([await count(db), report.recordsDirty]).toEqual([0, 1]);
  });

  test("a trigger's SIGNAL makes its row dirty, and the other rows fire it once", async () => {
    const db = await server.database();
    await tables(db, 'v int', '(1), (2), (3)');
    await db.run(
      'create table audit (v int)',
      `create trigger guard before insert on dst for each row begin
         insert into audit values (new.v);
         if new.v = 2 then signal sqlstate '45000' set message_text = 'no twos'; end if;
       end`,
    );
    const { report } = await copied(db, { setting: ANY_NUMBER });
    expect(await column(db, 'select v from audit')).toEqual(['1', '3']);
    expect(report.dirtySamples).toMatchObject([{ reason: 'no twos (error 1644)' }]);
  });

  test.each(engines(server))(
    'a row over max_allowed_packet is dirty on the %s path',
    async (path, urlOptions, engine) => {
      sampledOn(server, path === 'INSERT' ? 'mysql' : 'mariadb');
      const db = await server.database();
      await db.run(`create table dst (id int, v longtext) engine ${engine}`);
      // Each quote doubles in a statement, which takes the row over the servers' 64 MiB.
      const querySql = "select 1, 'a' union all select 2, repeat('''', 34000000) union all select 3, 'b'";
      const { report } = await copied(db, { setting: ANY_NUMBER, read: { querySql }, write: { urlOptions } });
      expect(await column(db, 'select id from dst')).toEqual(['1', '3']);
      expect(report.dirtySamples).toMatchObject([{ reason: expect.stringContaining('max_allowed_packet') }]);
    },
  );

  test('batchSize bounds each transaction', async () => {
    const db = await server.database();
    await tables(db, 'v int', `select n from ${sequence(10)}`, 'v int, at datetime(6) default now(6)');
    await copied(db, { write: { column: ['v'], batchSize: 4 } });
    expect(await column(db, 'select count(*) from dst group by at order by at')).toEqual(['4', '4', '2']);
  });
});
