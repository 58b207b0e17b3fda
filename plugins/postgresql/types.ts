import type { Column } from 'datax-ts/plugin';
import type { Connection, MoneyFormat } from './connection.js';
import type { Field } from './driver.js';

export const DIALECT = 'postgresql';
const MODIFIER_HEADER = 4;
const MOST_BITS = 64;

/** Built-in types by their ids, which never change. Any other type travels as its own text. */
const TYPES: Record<number, Omit<Column, 'name'>> = {
  16: { nativeType: 'boolean', type: 'bool' },
  17: { nativeType: 'bytea', type: 'bytes' },
  18: { nativeType: '"char"', type: 'string' },
  19: { nativeType: 'name', type: 'string' },
  20: { nativeType: 'bigint', type: 'long', bits: 64 },
  21: { nativeType: 'smallint', type: 'long', bits: 16 },
  23: { nativeType: 'integer', type: 'long', bits: 32 },
  25: { nativeType: 'text', type: 'string' },
  26: { nativeType: 'oid', type: 'long', precision: 10 },
  114: { nativeType: 'json', type: 'string', meaning: 'json' },
  700: { nativeType: 'real', type: 'double', float: 32 },
  701: { nativeType: 'double precision', type: 'double', float: 64 },
  790: { nativeType: 'money', type: 'double', precision: 19, meaning: 'decimal' },
  1042: { nativeType: 'char', type: 'string', padding: 'kept' },
  1043: { nativeType: 'varchar', type: 'string' },
  1082: { nativeType: 'date', type: 'date', temporal: 'date', scale: 0 },
  1083: { nativeType: 'time', type: 'date', temporal: 'time', range: ['00:00:00', '24:00:00'] },
  1114: { nativeType: 'timestamp', type: 'date', temporal: 'datetime' },
  1184: { nativeType: 'timestamptz', type: 'date', temporal: 'instant' },
  1186: { nativeType: 'interval', type: 'string', meaning: 'interval' },
  1560: { nativeType: 'bit', type: 'long', meaning: 'bits' },
  1562: { nativeType: 'varbit', type: 'string' },
  1700: { nativeType: 'numeric', type: 'double', meaning: 'decimal' },
  2950: { nativeType: 'uuid', type: 'string', length: 36, meaning: 'uuid' },
  3802: { nativeType: 'jsonb', type: 'string', meaning: 'json', isParsed: true },
};

/** The ids of the built-in arrays, by what they hold. That of `box` has another delimiter, and is left out. */
const ARRAYS = {
  number: [1005, 1007, 1016, 1021, 1022, 1028, 1231],
  bool: [1000],
  json: [199, 3807],
  string: [651, 1001, 1003, 1009, 1014, 1015, 1040, 1041, 1115, 1182, 1183, 1185, 1187, 1270, 2951],
};
for (const elements of ['number', 'bool', 'json', 'string'] as const)
  for (const id of ARRAYS[elements]) TYPES[id] = { type: 'string', meaning: 'array', elements };

/** The scale of a `numeric` may be negative, or above its precision. */
export function toColumn(
  { name, dataTypeID, dataTypeModifier: modifier }: Field,
  money: MoneyFormat,
): Column {
  const column: Column = { name, dialect: DIALECT, ...(TYPES[dataTypeID] ?? { type: 'string' }) };
  if (column.nativeType === 'money') return { ...column, scale: money.scale };
  if (column.type === 'date') return { scale: modifier < 0 ? 6 : modifier, ...column };
  const isLongBits = column.nativeType === 'bit' && (modifier < 0 || modifier > MOST_BITS);
  if (isLongBits)
    return {
      ...column,
      type: 'string',
      nativeType: 'varbit',
      meaning: undefined,
      length: modifier < 0 ? undefined : modifier,
    };
  if (modifier < 0) return column;
  const size = modifier - MODIFIER_HEADER;
  switch (column.nativeType) {
    case 'char':
    case 'varchar':
      return { ...column, length: size };
    case 'numeric':
      // The scale is 11 bits with a sign.
      return { ...column, precision: size >> 16, scale: (size << 21) >> 21 };
    case 'bit':
      // A number, as in MySQL.
      return { ...column, type: modifier === 1 ? 'bool' : 'long', length: modifier };
    default:
      return column;
  }
}

/** DataX's driver gives every session the job's zone. So under `datax.py` that one stays, in place of the session's. */
export async function zoned<C extends Column>(
  connection: Connection,
  columns: readonly C[],
  asDatax?: boolean,
): Promise<C[]> {
  return asDatax ? [...columns] : connection.inSessionZone(columns);
}
