import type { Column } from 'datax-ts/plugin';
import { integerDigits, signedBits, SURE_DIGITS } from 'datax-ts/sql';
import { DIALECT } from '../types.js';

const DATE_TYPES = { date: 'DATE', time: 'TIME', datetime: 'DATETIME', instant: 'TIMESTAMPTZ' };
// A declaration may be any text at all.
const PLAIN_DECLARATION = /^[a-z_]\w*(\(\d+(, ?\d+)?\))?$/i;

export function nameProblem(name: string, kind: 'table' | 'column'): string | undefined {
  if (name.includes('\0')) return 'has a NUL character';
  return kind === 'table' && /^sqlite_/i.test(name) ? 'is reserved by SQLite' : undefined;
}

/** A name with TEXT in it makes SQLite keep a number as its text. With no type, a column keeps what it is given. */
export function newType(column: Column): string {
  const { type, precision, scale, float, temporal = 'datetime', dialect, declared = '', meaning } = column;
  if (dialect === DIALECT && PLAIN_DECLARATION.test(declared)) return declared;
  switch (type) {
    case 'long':
      return signedBits(column) <= 64 ? 'INTEGER' : `DECIMAL_TEXT(${integerDigits(column)},0)`;
    case 'double':
      if (float) return 'REAL';
      if (precision === undefined || scale === undefined) return meaning === 'decimal' ? 'DECIMAL_TEXT' : '';
      return `${precision <= SURE_DIGITS[64] ? 'DECIMAL' : 'DECIMAL_TEXT'}(${precision},${scale})`;
    case 'date':
      return DATE_TYPES[temporal];
    default:
      // SQLite would make numbers of some JSON, but inference gives that type only to objects and lists.
      if (meaning === 'json' && column.inferred) return 'JSON';
      return { bool: 'BOOLEAN', string: 'TEXT', bytes: 'BLOB' }[type];
  }
}
