import type { Column } from 'datax-ts/plugin';
import type { Field } from '../../common/mysql/driver.js';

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

export const FLAG = { NOT_NULL: 1, UNSIGNED: 32, ZEROFILL: 64, BINARY: 128, ENUM: 256, SET: 2048 } as const;

const BINARY_CHARSET = 63;
const INTEGER_NAMES: Record<number, string> = {
  [TYPE.TINY]: 'tinyint',
  [TYPE.SHORT]: 'smallint',
  [TYPE.INT24]: 'mediumint',
  [TYPE.LONG]: 'int',
  [TYPE.LONGLONG]: 'bigint',
  [TYPE.YEAR]: 'year',
};

export function toColumn(field: Field): Column {
  const { name, columnType, columnLength, decimals, flags } = field;
  if (columnType in INTEGER_NAMES) return { name, type: 'long', nativeType: INTEGER_NAMES[columnType] };
  const scale = Math.min(decimals, 6);
  switch (columnType) {
    case TYPE.DECIMAL:
    case TYPE.NEWDECIMAL:
      return { name, type: 'double', scale: decimals, nativeType: 'decimal' };
    case TYPE.FLOAT:
      return { name, type: 'double', float: 32, nativeType: 'float' };
    case TYPE.DOUBLE:
      return { name, type: 'double', float: 64, nativeType: 'double' };
    case TYPE.DATE:
      return { name, type: 'date', temporal: 'date', scale: 0 };
    case TYPE.TIME:
      return { name, type: 'date', temporal: 'time', scale };
    case TYPE.DATETIME:
      return { name, type: 'date', temporal: 'datetime', scale };
    case TYPE.TIMESTAMP:
      return { name, type: 'date', temporal: 'instant', scale, nativeType: 'timestamp' };
    case TYPE.BIT:
      return { name, type: columnLength === 1 ? 'bool' : 'long', nativeType: 'bit' };
    case TYPE.JSON:
      return { name, type: 'string', nativeType: 'json' };
    case TYPE.NULL:
      return { name, type: 'string', nativeType: 'null' };
    case TYPE.GEOMETRY:
      return { name, type: 'bytes', nativeType: 'geometry' };
  }
  if (field.characterSet === BINARY_CHARSET) return { name, type: 'bytes' };
  const listType = flags & FLAG.ENUM ? 'enum' : flags & FLAG.SET ? 'set' : undefined;
  const nativeType = listType ?? field.extendedFormat ?? field.extendedTypeName;
  // The server counts four bytes for each character of utf8mb4.
  return { name, type: 'string', length: Math.ceil(columnLength / 4), nativeType };
}
