import { expect, test } from 'vitest';
import { upgradeSchema } from '../../../src/record/stored-schema.ts';
import { Types } from '../../../src/sdk/sql/driver/types.ts';
import { toColumn } from '../../../plugins/postgresql/types.ts';

const types = new Types('some', {
  bit: { type: 'bool' },
  tinyint: { type: 'long', bits: 8, unsigned: true },
  int: { type: 'long', bits: 32 },
  bigint: { type: 'long', bits: 64 },
  'decimal(precision,scale)': { type: 'double', precision: 38 },
  'char(length)': { type: 'string', length: 8000, padding: 'kept' },
  'varchar(length)': { type: 'string', length: 4000 },
  'varchar(max)': { type: 'string' },
  'timestamp(scale) with time zone': { type: 'date', temporal: 'instant', scale: 7 },
});

test.each([
  [{ type: 'long', bits: 8 }, 'int'],
  [{ type: 'long', bits: 8, unsigned: true }, 'tinyint'],
  [{ type: 'long', bits: 32, unsigned: true }, 'bigint'],
  [{ type: 'long', bits: 64, unsigned: true }, 'decimal(20,0)'],
  [{ type: 'long', meaning: 'bits', length: 32 }, 'bigint'],
  [{ type: 'double', precision: 5, scale: 2 }, 'decimal(5,2)'],
  [
    { type: 'double', precision: 65, scale: 2 },
    'decimal(38,2)',
    'more than 36 digits before the point or 2 after it',
  ],
  [{ type: 'double' }, 'decimal(38,19)', 'more than 19 digits before the point or 19 after it'],
  [{ type: 'string', length: 10, declared: 'varchar(10)' }, 'varchar(10)'],
  [{ type: 'string', length: 10 }, 'varchar(max)'],
  [{ type: 'date', temporal: 'instant', scale: 3 }, 'timestamp(3) with time zone'],
  [
    { type: 'date', temporal: 'instant', scale: 9 },
    'timestamp(7) with time zone',
    'more than 7 decimals of a second',
  ],
])('%j is created as %s', (column, sql, lacks) => {
  expect(types.create({ name: 'a', ...column })).toEqual({ sql, lacks });
});

test('a time without a zone is not created as an instant', () => {
  expect(() => types.create({ name: 'a', type: 'date' })).toThrow('no some type for "a"');
});

test('the numbers of a declaration are read as the type table names them', () => {
  expect(types.column('a', 'DECIMAL(10)')).toMatchObject({ precision: 10, scale: 0, meaning: 'decimal' });
  expect(types.column('a', 'TIMESTAMP(3) WITH TIME ZONE')).toMatchObject({ temporal: 'instant', scale: 3 });
  expect(types.column('a', 'varchar(MAX)').length).toBeUndefined();
  expect(types.column('a', 'int(3)')).toBeUndefined();
  expect(types.column('a', 'decimal(10,2)[]')).toBeUndefined();
});

test('a schema that version 0.1.0 stored gets the meanings that its reader gives today', () => {
  const today = [114, 790, 1042, 1186, 1560, 1700, 2950, 3802].map((dataTypeID) =>
    toColumn({ name: 'a', dataTypeID, dataTypeModifier: 8 }, { scale: 2 }),
  );
  const stored = JSON.parse(
    JSON.stringify(today, (key, value) => (/^(meaning|isParsed|padding)$/.test(key) ? undefined : value)),
  );
  expect(stored).not.toEqual(today);
  expect(upgradeSchema(stored)).toEqual(today);
  expect(upgradeSchema([types.column('a', 'bit')])[0].meaning).toBeUndefined();
});
