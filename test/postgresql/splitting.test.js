import { expect, test } from 'vitest';
import { copied, count, tables, warnings } from '../support/copy.js';
import { describePostgresql } from '../support/postgresql.js';

// The key's type, its values, and the fewest tasks that show it was really divided.
const KEYS = [
  ['int', [3, null, 40, null], 3],
  ['int', [null, null], 1],
  ['int', Array.from({ length: 13 }, (_, i) => i + 1), 12],
  ['int', [6], 1],
  ['int', [6, 6, 6, 6, 6], 1],
  ['int', [], 1],
  ['bigint', ['-9223372036854775808', -1, 0, '9223372036854775807'], 20],
  ['text', ['0z', 'ant', 'Bee', 'cow', 'Élan', "o'x", 'Yak', '\\', '', null], 9],
  ['char(3)', ['a', 'a\t', 'b'], 3],
  ['uuid', ['00000000-0000-0000-0000-000000000001', 'ffffffff-0000-0000-0000-000000000001'], 2],
  ['bytea', ['\\x00', '\\xff', '\\x7f27', '\\x'], 4],
  ['date', ['2020-01-01', 'infinity', '0044-03-15 BC', null], 4],
  ['timestamptz', ['2024-11-03 05:30+00', '2024-11-03 06:30+00', '2024-11-03 06:00+00'], 3],
  ['numeric', ['1.0', '1.00', 'NaN', '12345678901234567890.0000000001'], 3],
  ['real', ['0.1', '0.3', 'NaN', '-Infinity'], 4],
  ['json', ['1', '2'], 1],
];

describePostgresql('PostgreSQL splitting', (server) => {
  test.each(KEYS)('every row arrives once for %s %j', async (type, keys, fewestTasks) => {
    const db = await server.database();
    await tables(db, `id int, k ${type}`);
    for (const row of keys.entries()) await db.query('insert into src values ($1, $2)', row);
    const result = await copied(db, { read: { splitPk: 'k' }, channel: 4 });
    expect(await db.query('select * from dst order by id')).toEqual(
      await db.query('select * from src order by id'),
    );
    expect(result.report.tasks.length).toBeGreaterThanOrEqual(fewestTasks);
    expect(result.report.tasks.length).toBeLessThanOrEqual(4 * 5 + 1);
    expect(warnings(result).includes('one channel')).toBe(type === 'json');
  });

  test('a range in which integer keys crowd is cut again', async () => {
    const db = await server.database();
    const keys = 'select generate_series(1, 60000) union values (1e12), (9223372036854775807)';
    await tables(db, 'k bigint primary key', keys);
    await db.run('analyze src');
    const { report } = await copied(db, { read: { splitPk: 'k' }, channel: 2 });
    expect(await count(db)).toBe(60002);
    expect(Math.max(...report.tasks.map(({ recordsRead }) => recordsRead))).toBeLessThan(15000);
  });

  test('autoPk divides by the first column of the key, within where, on threads', async () => {
    const db = await server.database();
    await tables(db, 'v int, "Id" int, primary key ("Id", v)', 'select 1, generate_series(1, 5000)');
    const read = { autoPk: true, where: '"Id" > 1000 -- the rest' };
    const { report } = await copied(db, {
      read,
      channel: 2,
      core: { container: { taskGroup: { channel: 1 } } },
    });
    expect([await count(db), report.tasks.length]).toEqual([4000, 10]);
  });
});
