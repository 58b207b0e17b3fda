import { expect, inject, test } from 'vitest';
import { column, copied, copy, count, warnings } from '../support/copy.js';
import { describeEachServer } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';

const { postgresql } = inject('servers');
const ONE_DIRTY = { errorLimit: { record: 1 } };

describeEachServer('MySQL into PostgreSQL', (server) => {
  const withPostgresql = test.skipIf(!postgresql);
  async function pair(columns, values, targetColumns) {
    const [db, to] = [await server.database(), await createPostgresqlDatabase(postgresql)];
    await db.run(
      "set sql_mode = '', time_zone = '+00:00'",
      `create table src (${columns})`,
      `insert into src values ${values}`,
    );
    await to.run(`create table dst (${targetColumns})`);
    return { db, to };
  }

  withPostgresql.each(['America/Denver', 'Asia/Tokyo'])(
    'wall clocks and instants stay what they are under TZ=%s',
    async (TZ) => {
      const { db, to } = await pair(
        'w datetime, i timestamp null',
        "('2024-02-29 23:30:00', '2024-02-29 23:30:00')",
        'w timestamp, i timestamptz',
      );
      await copied(db, {
        to,
        read: { session: ["set time_zone = '+08:00'"] },
        write: { session: ["set timezone = 'UTC'"] },
        env: { TZ },
      });
      expect(await to.query('select * from dst')).toEqual([
        ['2024-02-29 23:30:00', '2024-02-29 23:30:00+00'],
      ]);
    },
  );

  withPostgresql.each([
    ['datetime(6)', ['2023-12-31 23:59:59.999999'], 'timestamp'],
    ['time(6)', ['08:00:00.000007'], 'time'],
    ['time', ['-838:59:59', '100:00:00'], 'interval'],
    ['tinyint(1)', ['0', '1', '5', '-3'], 'smallint'],
    ['bigint unsigned', ['9007199254740993', '18446744073709551615'], 'numeric(20)'],
    ['decimal(38,12)', ['12345678901234567890.123456789012', '-0.000000000001'], 'numeric'],
    ['varchar(9)', ['ok🚚𠮷'], 'text'],
  ])('%s %j arrives in %s', async (type, values, targetType) => {
    const { db, to } = await pair(
      `v ${type}`,
      values.map((value) => `('${value}')`).join(),
      `v ${targetType}`,
    );
    expect(warnings(await copied(db, { to }))).toBe('');
    expect(await column(to, 'select v from dst')).toEqual(values);
  });

  withPostgresql.each([
    ['bigint unsigned', '9007199254740993', '18446744073709551615', 'bigint'],
    ['date', '2020-01-01', '0000-00-00', 'date not null'],
    ['date', '2020-01-01', '2020-00-01', 'date'],
    ['time', '23:00:00', '25:00:00', 'time'],
  ])('of %s, %s arrives and %s is dirty in %s', async (type, good, bad, targetType) => {
    const { db, to } = await pair(`v ${type}`, `('${good}'), ('${bad}')`, `v ${targetType}`);
    const { report } = await copied(db, { to, setting: ONE_DIRTY });
    expect([await column(to, 'select v from dst'), report.recordsDirty]).toEqual([[good], 1]);
  });

  withPostgresql('a zero date is dirty, unless the reader asks for NULL', async () => {
    const { db, to } = await pair('v date not null', "('0000-00-00')", 'v date');
    const { report } = await copied(db, { to, setting: ONE_DIRTY });
    expect(report.dirtySamples).toMatchObject([
      { reason: expect.stringContaining('zeroDateTimeBehavior=convertToNull') },
    ]);
    await copied(db, { to, read: { urlOptions: 'zeroDateTimeBehavior=convertToNull' } });
    expect(await column(to, 'select v from dst')).toEqual([null]);
  });

  withPostgresql('bits stay the same bits, there and back', async () => {
    const { db, to } = await pair('v bit(10)', "(b'1000000001'), (b'0000000010')", 'v bit(10)');
    await db.run('create table back like src');
    await copied(db, { to });
    await copied(to, { to: db, read: { table: 'dst' }, write: { table: 'back' } });
    expect(await column(to, 'select v from dst')).toEqual(['1000000001', '0000000010']);
    expect(await column(db, 'select v + 0 from back')).toEqual(['513', '2']);
  });

  withPostgresql('a NUL makes its row dirty, unless stripNul is set', async () => {
    const { db, to } = await pair(
      'v text',
      "('a'), (concat('p', char(0 using utf8mb4), 'q')), ('b')",
      'v text',
    );
    const { report } = await copied(db, { to, setting: ONE_DIRTY });
    expect(report).toMatchObject({
      recordsWritten: 2,
      dirtySamples: [{ reason: expect.stringContaining('stripNul') }],
    });
    await copied(db, { to, write: { stripNul: true, preSql: ['truncate dst'] } });
    expect(await column(to, 'select v from dst')).toEqual(['a', 'pq', 'b']);
  });

  withPostgresql.each([
    ['timestamp', 'infinity', 'datetime'],
    ['timestamp', '0044-03-15 10:00:00 BC', 'datetime'],
    ['date', '0044-03-15 BC', 'date'],
    ['date', '12345-01-01', 'date'],
    ['timestamptz', '1960-01-01', 'timestamp null'],
    ['numeric', 'NaN', 'decimal(5,2)'],
    ['real', 'Infinity', 'float'],
  ])("PostgreSQL's %s %s is dirty in MySQL's %s", async (type, value, targetType) => {
    const [db, to] = [await createPostgresqlDatabase(postgresql), await server.database()];
    await db.run(`create table src as select '${value}'::${type} v`);
    await to.run(`create table dst (v ${targetType})`);
    const { report } = await copy(db, { to, setting: ONE_DIRTY });
    expect([report.error, report.recordsDirty, await count(to)]).toEqual([null, 1, 0]);
  });
});
