import { expect, test } from 'vitest';
import { column, copied, copy, count, tables } from '../support/copy.js';
import { describePostgresql } from '../support/postgresql.js';

const ANY_NUMBER = { errorLimit: { record: 100000 } };
const SHOW_ALL = { statistics: { collector: { plugin: { maxDirtyNumber: 100 } } } };
const MODES = ['insert', 'update(id)', 'insert ignore'];

// The target column, a good value and a bad one.
const FLAWS = [
  ['varchar(3)', 'abc', 'abcd'],
  ['varchar(3)', 'ab ', 'abc  '],
  ['name', 'n', 'n'.repeat(64)],
  ['int', ' 1 ', 'x'],
  ['int', '2.0', '1.6'],
  ['smallint', '32767', '32768'],
  ['oid', '1', '-1'],
  ['int not null', '1', null],
  ['numeric(4,1)', '999.9', '999.96'],
  ['double precision', '1e3', '1e400'],
  ['money', '$1,000.00', 'NaN'],
  ['money', '1.5', '1,50'],
  ['date[]', '{"2024-01-05 00:00:00"}', '{"2024-01-05 10:00"}'],
  ['daterange', '[2024-01-02,2024-03-04)', '[01/02/2024,03/04/2024)'],
  ['timetz', '10:00:00.25-03', '2024-01-05 10:00'],
  ['boolean', 'yes', 'perhaps'],
  ['date', '2024/2/29', '2023-02-29'],
  ['date', '2024-02-29 00:00:00', '2024-02-29 10:00:00'],
  ['timestamp', '2024-02-29T10:00:00', 'tomorrow'],
  ['bit(2)', '3', '4'],
  ['uuid', '123e4567-e89b-12d3-a456-426614174000', '123'],
  ['jsonb', '{}', '{x'],
  ['int[]', '{1}', '{1,x}'],
  ['tsvector', 'a', "'a"],
];

describePostgresql('postgresqlwriter', (server) => {
  test.each(MODES)('each kind of bad value is found, and only it, by %s', async (writeMode) => {
    const db = await server.database();
    await db.run(
      `create table src (id int, ${FLAWS.map((_, i) => `c${i} text`)})`,
      `create table dst (id int primary key, ${FLAWS.map(([type], i) => `c${i} ${type}`)})`,
    );
    const badIds = FLAWS.map((_, i) => i * 37);
    const rows = Array.from({ length: 900 }, (_, id) => ({
      id,
      ...Object.fromEntries(FLAWS.map(([, good, bad], i) => [`c${i}`, id === badIds[i] ? bad : good])),
    }));
    await db.query('insert into src select * from json_populate_recordset(null::src, $1)', [
      JSON.stringify(rows),
    ]);

    const { report } = await copied(db, { write: { writeMode }, setting: ANY_NUMBER, core: SHOW_ALL });

    expect(await column(db, 'select id from src where id not in (select id from dst) order by id')).toEqual(
      badIds.map(String),
    );
    expect(report).toMatchObject({ recordsDirty: FLAWS.length, recordsWritten: await count(db) });
    expect(report.dirtySamples.map((dirty) => dirty.column)).toEqual(FLAWS.map((_, i) => `c${i}`));
  });

  test('keys, checks, triggers and deferred foreign keys each cost one row', async () => {
    const db = await server.database();
    await db.run('create table parent (id int primary key)', 'insert into parent values (1)');
    await tables(
      db,
      'n int, id int, v int, p int',
      'select n, case n when 500 then 3 else n end, case n when 2 then -1 else n end, 1 + (n = 3000)::int from generate_series(1, 3000) n',
      'n int, id int primary key, v int check (v > 0), p int references parent deferrable initially deferred',
    );
    await db.run(
      `create function veto() returns trigger language plpgsql as $$ begin if new.n = 7 then raise 'no sevens'; end if; return new; end $$`,
      'create trigger veto before insert on dst for each row execute function veto()',
    );
    const { report } = await copied(db, { setting: ANY_NUMBER });
    expect(await column(db, 'select n from src except select n from dst order by 1')).toEqual([
      '2',
      '7',
      '500',
      '3000',
    ]);
    expect(report.dirtySamples).toMatchObject([
      { reason: expect.stringContaining('check') },
      { reason: expect.stringContaining('no sevens') },
      { column: 'id', reason: expect.stringContaining('duplicate') },
      { reason: expect.stringContaining('foreign key') },
    ]);
  });

  test('an upsert keeps the last row of each key, and no row whose key is NULL', async () => {
    const db = await server.database();
    const rows = `(1, 1, 'first'), (2, 1, 'new'), (1, 1, 'last'), (1, null, 'a'), (1, null, 'b'), (3, 1, 'good'), (3, 1, 'too long')`;
    await tables(
      db,
      'a int, "B" int, v text',
      rows,
      `a int, "B" int, v varchar(5), kept text default 'new', unique (a, "B")`,
    );
    await db.run(`insert into dst values (1, 1, 'old', 'old')`);
    const { report } = await copied(db, {
      setting: ANY_NUMBER,
      write: { writeMode: 'update(a, "B")', column: ['a', 'B', 'v'] },
    });
    expect(await db.query('select v, kept from dst order by a, "B", v')).toEqual([
      ['last', 'old'],
      ['new', 'new'],
      ['good', 'new'],
    ]);
    expect(report.recordsDirty).toBe(3);
  });

  test('insert ignore keeps the first row of each key, and counts the others', async () => {
    const db = await server.database();
    await tables(db, 'id int, v text', `(1, 'a'), (1, 'b'), (2, 'c')`, 'id int primary key, v text');
    expect((await copied(db, { write: { writeMode: 'insert ignore' } })).stdout).toContain(
      'skipped 1 row(s)',
    );
    expect(await column(db, 'select v from dst order by id')).toEqual(['a', 'c']);
  });

  test.each([
    ['a view', ['create table real (id int)', 'create view dst as select * from real']],
    [
      'a rule',
      [
        'create table real (id int)',
        'create table dst (id int)',
        'create rule r as on insert to dst do instead insert into real values (new.id)',
      ],
    ],
    [
      'row security',
      [
        'create table dst (id int)',
        'alter table dst enable row level security, force row level security',
        'create policy p on dst using (true)',
        'create view real as select * from dst',
      ],
    ],
    [
      'partitions',
      ['create table dst (id int) partition by range (id)', 'create table real partition of dst default'],
    ],
  ])('rows arrive through %s', async (_, statements) => {
    const db = await server.database();
    await db.run('create table src as select generate_series(1, 3) id', ...statements);
    await copied(db);
    expect(await count(db, 'real')).toBe(3);
  });

  test('a number that looks like bits is a number', async () => {
    const db = await server.database();
    await tables(db, 'v int', '(10), (3)', 'v bit(2)');
    const { report } = await copied(db, { setting: ANY_NUMBER });
    expect([await column(db, 'select v from dst'), report.recordsDirty]).toEqual([['11'], 1]);
  });

  test('many dirty rows are found without the right to make a temporary table', async () => {
    const db = await server.database();
    await tables(db, 'id int', 'select n / 2 from generate_series(0, 99) n', 'id int primary key');
    await db.run(`revoke temporary on database ${db.name} from public, datax`);
    const { report } = await copied(db, { setting: ANY_NUMBER });
    expect([report.recordsDirty, await count(db)]).toEqual([50, 50]);
  });

  test('a deadlock is retried, and no row is dirty', async () => {
    const db = await server.database();
    await tables(db, 'id int', 'select generate_series(1, 10)');
    await db.run(
      'create sequence calls',
      `create function once() returns trigger language plpgsql as $$ begin if nextval('calls') = 1 then raise sqlstate '40P01'; end if; return new; end $$`,
      'create trigger once before insert on dst for each row execute function once()',
    );
    const { report } = await copied(db);
    expect([await count(db), report.recordsDirty, report.warnings]).toEqual([
      10,
      0,
      [expect.stringContaining('Trying again')],
    ]);
  });

  test.each([
    ['a wrong password', { read: { password: 'Wrong-9981' } }, 'Check username and password'],
    ['no password', { write: { password: undefined } }, 'Check username and password'],
    ['a missing source', { read: { table: 'nowhere' } }, 'relation "nowhere" does not exist'],
    ['a missing column', { write: { column: ['id', 'w'] } }, 'has no column "w"'],
    ['a column count', { read: { column: ['id'] } }, 'column counts differ'],
    ['an unfilled column', { read: { column: ['id'] }, write: { column: ['id'] } }, '"v" of dst is NOT NULL'],
    ['a key without an index', { write: { writeMode: 'update(id)' } }, 'not a unique key'],
    ['no key at all', { write: { writeMode: 'update' } }, 'has no primary key'],
    ['replace', { write: { writeMode: 'replace' } }, 'Use "update(key1,key2)"'],
    ['a table name with SQL in it', { write: { table: 'dst; drop table src' } }, 'does not exist'],
    ['a typing error in postSql', { write: { postSql: ['selec 1'] } }, 'postSql is not valid'],
  ])('%s is named before preSql runs', async (_, fault, cause) => {
    const db = await server.database();
    await tables(db, 'id int, v int not null', '(1, 2)');
    await db.run('insert into dst values (9, 9)');
    const { code, stderr, output } = await copy(db, {
      ...fault,
      write: { preSql: ['truncate dst'], ...fault.write },
    });
    expect([code, await count(db), await count(db, 'src')]).toEqual([1, 1, 1]);
    expect(stderr).toContain(cause);
    expect(output).not.toMatch(/Wrong-9981|Plum-4471/);
  });

  test('a missing right is named before preSql runs', async () => {
    const db = await server.database();
    await tables(db, 'id int', '(1)');
    await db.run('insert into dst values (9)', 'revoke insert on dst from datax');
    const { stderr } = await copy(db, { write: { preSql: ['truncate dst'] } });
    expect([stderr, await count(db)]).toEqual([expect.stringContaining('permission denied'), 1]);
  });

  test('hooks may make the schema and table, and what they leave open is committed', async () => {
    const db = await server.database();
    await db.run('create table src as select 1 id');
    const preSql = ['begin', 'create schema fresh; create table @table (id int)'];
    const postSql = [`do $$ begin insert into fresh.dst values (2); end $$`, 'vacuum @table'];
    await copied(db, { write: { table: 'fresh.dst', preSql, postSql } });
    await copied(db, { write: { urlOptions: 'currentSchema=fresh' } });
    expect(await column(db, 'select id from fresh.dst order by id')).toEqual(['1', '1', '2']);
  });
});
