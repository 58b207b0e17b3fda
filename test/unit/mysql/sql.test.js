import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatFloat32 } from '../../../src/record/values/float.ts';
import { syntax } from '../../../plugins/mysql/syntax.ts';
import { writeIsolating } from '../../../src/sdk/sql/writer/isolate.ts';
import { integerBoundaries } from '../../../src/sdk/sql/reader/key-ranges.ts';
import { expandTables } from '../../../src/sdk/sql/table-list.ts';
import { reshapedTables, withTable } from '../../../src/sdk/sql/writer/hook-sql.ts';

const SEEDED = { seed: 11, numRuns: 300 };

test.each([
  ['t[0-2]', ['t0', 't1', 't2']],
  ['db.t_[08-10]_x', ['db.t_08_x', 'db.t_09_x', 'db.t_10_x']],
  ['t[10-9]', ['t9', 't10']],
  ['a, `b,c` ,t[1-2],', ['a', '`b,c`', 't1', 't2']],
  ['(select a, b from t) x', ['(select a, b from t) x']],
])('the table entry %s', (entry, tables) => {
  expect(expandTables([entry])).toEqual(tables);
});

test('an absurd table range is refused', () => {
  expect(() => expandTables(['t[0-99999999999]'])).toThrow('limit of 100000');
});

test.each([
  ['db.t', '`db`.`t`'],
  ['`a.b`', '`a.b`'],
  ['"db"."t"', '`db`.`t`'],
  ['t` where 1; drop table x', '`t`` where 1; drop table x`'],
])('the table name %s is quoted as %s', (name, sql) => {
  expect(syntax.parseTableName(name).sql).toBe(sql);
});

test('@table is quoted only where it stands alone', () => {
  expect(
    withTable("insert into @table_log select '@table' from @table, `@table`", 'order', '`order`', syntax),
  ).toBe("insert into order_log select 'order' from `order`, `order`");
});

test.each([
  ['CREATE TABLE IF NOT EXISTS db.`T` like other', ['t']],
  ['/* new */ create or replace view v as select * from t', ['v']],
  ['rename table a to b, c to d', ['b', 'd']],
  ['drop table t; create table t (a int); truncate table u', ['t']],
  ['alter table t disable keys', []],
  ['alter table only s.t add c int', ['t']],
  ['truncate table t -- create table t', []],
  ["delete from t where note = 'create table t'", []],
])('%s reshapes %j', (sql, tables) => {
  expect(reshapedTables(sql, syntax)).toEqual(tables);
});

test("integer boundaries are DataX's, and always rise strictly inside the span", () => {
  expect(integerBoundaries(1n, 100n, 10).join()).toBe('11,21,31,41,51,61,71,81,91');
  const property = fc.property(
    fc.bigInt(),
    fc.bigInt({ min: 0n, max: 2n ** 64n }),
    fc.integer({ min: 1, max: 40 }),
    (min, span, count) => {
      const points = [min, ...integerBoundaries(min, min + span, count).map(BigInt)];
      expect(points.length).toBeLessThanOrEqual(count);
      expect(points.every((point, i) => i === 0 || (point > points[i - 1] && point < min + span))).toBe(true);
    },
  );
  fc.assert(property, SEEDED);
});

test('isolating writes each good row once and in order, whatever the hints say', async () => {
  const hints = fc.infiniteStream(fc.option(fc.integer({ min: -2, max: 70 }), { nil: undefined }));
  const property = fc.asyncProperty(
    fc.array(fc.boolean(), { maxLength: 60, size: 'max' }),
    hints,
    async (bad, suspects) => {
      const [written, rejected] = [[], []];
      const rows = [...bad.keys()];
      const attempt = async (from, to) => {
        if (bad.slice(from, to).includes(true)) return { reason: 'bad', suspect: suspects.next().value };
        written.push(...rows.slice(from, to));
      };
      await writeIsolating(0, bad.length, attempt, (row) => rejected.push(row));
      expect([written, rejected]).toEqual([rows.filter((row) => !bad[row]), rows.filter((row) => bad[row])]);
    },
  );
  await fc.assert(property, SEEDED);
});

test('a float is printed short, and reads back as itself', () => {
  expect([1.1, 16777216, 3.4028234663852886e38].map(Math.fround).map(formatFloat32)).toEqual([
    '1.1',
    '16777216',
    '3.4028234663852886e+38',
  ]);
  const property = fc.property(
    fc.float({ noNaN: true, noDefaultInfinity: true }),
    (value) => Math.fround(Number(formatFloat32(value))) === value,
  );
  fc.assert(property, SEEDED);
});
