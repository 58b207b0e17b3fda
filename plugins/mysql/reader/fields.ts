import type { Column } from 'datax-ts/plugin';
import type { Field } from '../driver.js';

/** Column types of the wire protocol. */
export const TYPE = {
  DECIMAL: 0,
  TINY: 1,
  SHORT: 2,
  LONG: 3,
  FLOAT: 4,
  DOUBLE: 5,
  NULL: 6,
  TIMESTAMP: 7,
  LONGLONG: 8,
  INT24: 9,
  DATE: 10,
  TIME: 11,
  DATETIME: 12,
  YEAR: 13,
  BIT: 16,
  JSON: 245,
  NEWDECIMAL: 246,
  GEOMETRY: 255,
} as const;

export const FLAG = { UNSIGNED: 32, ZEROFILL: 64, BINARY: 128, ENUM: 256, SET: 2048 } as const;

/** The `decimals` of a FLOAT or DOUBLE that declares none. */
export const NOT_FIXED = 31;

const BINARY_CHARSET = 63;
const UNIX_TIMES = ['1970-01-01 00:00:01', '2038-01-19 03:14:07.999999'] as const;
const INTEGERS: Record<number, { nativeType: string; bits: number }> = {
  [TYPE.TINY]: { nativeType: 'tinyint', bits: 8 },
  [TYPE.SHORT]: { nativeType: 'smallint', bits: 16 },
  [TYPE.INT24]: { nativeType: 'mediumint', bits: 24 },
  [TYPE.LONG]: { nativeType: 'int', bits: 32 },
  [TYPE.LONGLONG]: { nativeType: 'bigint', bits: 64 },
};

/** DataX reads every zero date as NULL. Under `datax.py` that is done only for a target that has no such date. */
export function toSourceColumn(field: Field, asDatax = false): Column {
  const column = toColumn(field);
  const mayBeZero = column.type === 'date' && column.temporal !== 'time';
  return mayBeZero && asDatax ? { ...column, zeroDateIsNull: true } : column;
}

export function toColumn(field: Field): Column {
  const { name, columnType, columnLength, decimals, flags } = field;
  const unsigned = (flags & FLAG.UNSIGNED) !== 0;
  if (columnType in INTEGERS) return { name, type: 'long', ...INTEGERS[columnType], unsigned };
  const scale = Math.min(decimals, 6);
  const fixed = decimals < NOT_FIXED && { scale: decimals };
  switch (columnType) {
    case TYPE.YEAR:
      return { name, type: 'long', precision: 4, nativeType: 'year' };
    case TYPE.DECIMAL:
    case TYPE.NEWDECIMAL: {
      // The length counts the sign and the point.
      const precision = Math.max(decimals, 1, columnLength - Number(!unsigned) - Number(decimals > 0));
      return { name, type: 'double', precision, scale: decimals, nativeType: 'decimal', meaning: 'decimal' };
    }
    case TYPE.FLOAT:
      return { name, type: 'double', float: 32, nativeType: 'float', ...fixed };
    case TYPE.DOUBLE:
      return { name, type: 'double', float: 64, nativeType: 'double', ...fixed };
    case TYPE.DATE:
      return { name, type: 'date', temporal: 'date', scale: 0 };
    case TYPE.TIME:
      return { name, type: 'date', temporal: 'time', scale, nativeType: 'time' };
    case TYPE.DATETIME:
      return { name, type: 'date', temporal: 'datetime', scale };
    case TYPE.TIMESTAMP:
      return { name, type: 'date', temporal: 'instant', scale, nativeType: 'timestamp', range: UNIX_TIMES };
    case TYPE.BIT:
      return {
        name,
        type: columnLength === 1 ? 'bool' : 'long',
        length: columnLength,
        nativeType: 'bit',
        meaning: 'bits',
      };
    case TYPE.JSON:
      return { name, type: 'string', nativeType: 'json', meaning: 'json', isParsed: true };
    case TYPE.NULL:
      return { name, type: 'string', nativeType: 'null' };
    case TYPE.GEOMETRY:
      return { name, type: 'bytes', nativeType: 'geometry' };
  }
  if (field.characterSet === BINARY_CHARSET) return { name, type: 'bytes', length: columnLength };
  const listType = flags & FLAG.ENUM ? 'enum' : flags & FLAG.SET ? 'set' : undefined;
  const nativeType = listType ?? field.extendedFormat ?? field.extendedTypeName;
  const meaning = nativeType === 'json' || nativeType === 'uuid' ? nativeType : undefined;
  // The server counts four bytes for each character of utf8mb4.
  return { name, type: 'string', length: Math.ceil(columnLength / 4), nativeType, meaning };
}
