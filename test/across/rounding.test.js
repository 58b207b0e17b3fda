import { expect, test } from 'vitest';
import { column, copied, copy, count, tables } from '../support/copy.js';
import { describePostgresql } from '../support/postgresql.js';
import { describeEachTarget, insertSql } from './targets.js';

const ANY_NUMBER = { errorLimit: { record: 1000 } };
const SHOW_ALL = { statistics: { collector: { plugin: { maxDirtyNumber: 100 } } } };

// The target's type, a value that loses nothing, one that is finer than the type, and how that is stored if it is rounded.
const SERVERS = [
  ['decimal(10,2)', '12.340000', '12.3456', '12.35'],
  ['decimal(10,2)', '1.2e-1', '1e-31', '0.00'],
  ['int', '2.000', '1.6', '2'],
  ['double precision', '0.30000000000000004', '9007199254740993', /^9\.?007199254740992/],
  ['varchar(3)', 'ab ', 'abc  ', 'abc'],
];
const FINER = {
  mysql: [
    ...SERVERS,
    ['float', '0.1', '16777217', /^167772/],
    ['double(6,1)', '0.50', '0.26', '0.3'],
    ['datetime', '2020-01-01 10:00:00.000', '2020-01-01 10:00:00.25', '2020-01-01 10:00:00'],
    [
      'datetime(6)',
      '2020-01-01 10:00:00.123456000',
      '2020-01-01 10:00:00.1234561',
      '2020-01-01 10:00:00.123456',
    ],
    ['time(1)', '10:00:00.50', '10:00:00.51', '10:00:00.5'],
    ['char(5)', 'ab', 'ab ', 'ab'],
    ['binary(2)', 'ab', 'a', 'a\0'],
  ],
  postgresql: [
    ...SERVERS,
    ['real', '0.1', '16777217', '1.6777216e+07'],
    ['numeric(3,-1)', '120', '124', '120'],
    ['money', '$1,000.500', '0.004', '$0.00'],
    ['timestamp(0)', '2020-01-01 10:00:00.000', '2020-01-01 10:00:00.25', '2020-01-01 10:00:00'],
    ['timetz(0)', '10:00:00.0+02', '10:00:00.25+02', '10:00:00+02'],
    ['char(3)', 'ab ', 'ab  ', 'ab '],
    ['jsonb', '{"k":1,"l":{"k":2}}', '{"k":1,"k":2}', '{"k": 2}'],
    ['interval', '1 day 00:00:01.123456', '1.1234561 seconds', '00:00:01.123456'],
    ['interval(1)', '500 ms', 'PT0.51S', '00:00:00.5'],
    ['interval day', '1 year -2 days 00:00:00', '1 day 01:00:00', '1 day'],
    ['interval hour', '120 minutes', '3 4:05', '3 days 04:00:00'],
    ['interval year', 'P24M', '1-2', '1 year'],
    ['cents', '1.50', '1.501', '1.50'],
    ['cents[]', '{1.50,NULL}', '{1,"1.501"}', '{1.00,1.50}'],
    ['numeric(5,2)[]', '[0:1][1:1]={{1.500},{NaN}}', '{{1},{0.004}}', '{{1.00},{0.00}}'],
    ['real[]', '{0.1,Infinity}', '{0.123456789}', '{0.12345679}'],
    ['money[]', '{"$1,000.50"}', '{$0.004}', '{$0.00}'],
    ['varchar(2)[]', '{"a ", b  ,"\\\\,"}', '{"ab "}', '{ab}'],
    ['timestamp(0)[]', '{"2020-01-01 10:00:00"}', '{"2020-01-01 10:00:00.2"}', '{"2020-01-01 10:00:00"}'],
    ['tsrange', 'empty', '["2020-01-01 10:00:00.0000001",)', '["2020-01-01 10:00:00",)'],
    ['tsmultirange', '{[2020-01-01,)}', '{["2020-01-01 10:00:00.0000001",)}', '{["2020-01-01 10:00:00",)}'],
    ['priced', '("a,""1.001""",1.5,)', '(a,,"{1.001}")', '(a,,{1.00})'],
  ],
  sqlite: [
    ['integer', '2.000', '1.6', '2'],
    ['real', '0.30000000000000004', '9007199254740993', '9007199254740992'],
    ['real', '-0.5', '-0.0', '0'],
    ['decimal(30,20)', '0.100', '0.12345678901234567891', '0.12345678901234568'],
    ['uuid', '7', '007', '7'],
  ],
};
const BY_FLAVOR = {
  mariadb: [['double', '-0.5', '-0.0', '0']],
  mysql: [
    ['json', '[0.1]', '[0.12345678901234567891]', '[0.12345678901234568]'],
    ['json', '{"k":1}', '{"k":1,"k":2}', '{"k": 2}'],
  ],
};

describeEachTarget('a value that is finer than its column', ({ kind, flavor, database, paths }) => {
  const cases = [...FINER[kind], ...(BY_FLAVOR[flavor] ?? [])];

  /** Row `id` has the finer value of case `id`. The rest are enough rows for every method of writing. */
  async function prepare(engine) {
    const db = await database();
    if (kind === 'postgresql')
      await db.run(
        'create domain cents as numeric(5,2)',
        'create type priced as (name text, price cents, old cents[])',
      );
    await db.run(
      `create table src (id int, ${cases.map((_, i) => `c${i} text`)})`,
      `create table dst (id int primary key, ${cases.map(([type], i) => `c${i} ${type}`)})`,
    );
    const rows = Array.from({ length: 200 }, (_, id) => [
      id,
      ...cases.map(([, exact, finer], i) => (id === i ? finer : exact)),
    ]);
    if (engine) await db.run(`alter table dst engine ${engine}`);
    await db.run(insertSql('src', rows));
    return db;
  }

  const ways = [
    ...paths,
    ...(kind === 'mysql' ? [['single rows', { engine: 'MyISAM' }]] : []),
    ['upsert', { writeMode: 'update' }],
    ['insert ignore', { writeMode: 'insert ignore' }],
  ];
  test.each(ways)('is dirty, or rounded with "round": true, by %s', async (_, { engine, ...write }) => {
    const db = await prepare(engine);
    const { report } = await copied(db, { write, setting: ANY_NUMBER, core: SHOW_ALL });
    expect(report.dirtySamples).toMatchObject(
      cases.map((_, i) => ({ column: `c${i}`, reason: expect.stringContaining('"round": true') })),
    );
    expect(await count(db)).toBe(200 - cases.length);

    await db.run('delete from dst');
    await copied(db, { write: { ...write, round: true } });
    const rows = await db.query(`select * from dst where id < ${cases.length} order by id`);
    expect(rows.map((row, i) => String(row[i + 1]))).toEqual(
      cases.map(([, , , rounded]) => (rounded instanceof RegExp ? expect.stringMatching(rounded) : rounded)),
    );
  });
});

describePostgresql('a value that is finer than its column', (server) => {
  test("the spaces that fill up a source's char are no loss", async () => {
    const db = await server.database();
    await tables(db, 'a char(9), b char(9)', "('ab', 'ab')", 'a char(3), b varchar(2)');
    await copied(db);
    expect(await db.query('select * from dst')).toEqual([['ab ', 'ab']]);
  });

  test('fails a job without errorLimit', async () => {
    const db = await server.database();
    await tables(db, 'v numeric(10,4)', '(12.3456), (12.34)', 'v numeric(10,2)');
    const { code, stderr } = await copy(db);
    expect([code, stderr]).toEqual([1, expect.stringContaining('"round": true')]);
    expect(await column(db, 'select v from dst')).toEqual([]);
  });
});
