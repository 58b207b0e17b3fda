import type { Column } from 'datax-ts/plugin';
import { BOOL, DATE, DATETIME, DECIMAL, FRACTION, LONG_WHOLE, LONG_WHOLE_DIGITS } from './values.js';
import { NUMBERS, TEXT, TIME, VALUES, WHOLE } from './values.js';

/** Marks a column without values, which fits any type that another workbook has for it. */
const EMPTY = 'empty';
const DATE_ADVICE = 'If they are dates, give their cells the format of a date in the workbook';

/** A column that mixes kinds is text, which holds each of them unchanged. */
export function typeOf(found: number): Omit<Column, 'name'> {
  const kinds = found & VALUES;
  if (kinds === 0) return { type: 'string', blankIsNull: true, nativeType: EMPTY };
  const isAmong = (allowed: number): boolean => (kinds & ~allowed) === 0;
  if (isAmong(NUMBERS)) return { ...numberTypeOf(kinds), dateUnitAdvice: DATE_ADVICE };
  if (kinds === DATE) return { type: 'date', temporal: 'date' };
  if (isAmong(DATE | DATETIME)) return { type: 'date', temporal: 'datetime' };
  if (kinds === TIME) return { type: 'date', temporal: 'time', scale: 3 };
  if (kinds === BOOL) return { type: 'bool' };
  // A real number is spelled plainly, so its column must not be read as if all of it followed `numberFormat`.
  return kinds & NUMBERS ? { type: 'string' } : { type: 'string', blankIsNull: true };
}

function numberTypeOf(kinds: number): Omit<Column, 'name'> {
  if (kinds === WHOLE) return { type: 'long', bits: 64 };
  if ((kinds | WHOLE) === (WHOLE | LONG_WHOLE)) return { type: 'long', precision: LONG_WHOLE_DIGITS };
  return kinds & DECIMAL ? { type: 'double', meaning: 'decimal' } : { type: 'double' };
}

/** The type that a column would have if all its workbooks were one. */
export function commonType(columns: Column[]): Column {
  return { name: columns[0].name, ...typeOf(columns.reduce((kinds, column) => kinds | kindsIn(column), 0)) };
}

function kindsIn({ type, temporal, precision, meaning, blankIsNull, nativeType }: Column): number {
  if (type === 'long') return precision === undefined ? WHOLE : LONG_WHOLE;
  if (type === 'double') return meaning === 'decimal' ? DECIMAL : FRACTION;
  if (type === 'date') return temporal === 'date' ? DATE : temporal === 'time' ? TIME : DATETIME;
  if (type === 'bool') return BOOL;
  if (nativeType === EMPTY) return 0;
  return blankIsNull ? TEXT : TEXT | FRACTION;
}
