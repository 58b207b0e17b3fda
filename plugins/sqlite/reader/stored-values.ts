import {
  chooseCast,
  DataxError,
  formatDecimal,
  parseDecimal,
  type Cell,
  type Column,
  type ColumnSettings,
  type Rule,
} from 'datax-ts/plugin';
import { findEncoding, formatFloat64, plainScale } from 'datax-ts/sql';
import type { Value } from '../connection.js';

const STORED_FORMAT = 'yyyy-MM-dd HH:mm:ss';

/** Turns a value into text or bytes. Text comes as bytes in the database's `encoding`. */
export function cellMaker({ name, type, float }: Column, encoding: string): (value: Value) => Cell {
  const utf16 =
    encoding === 'UTF-8' || type === 'bytes'
      ? undefined
      : new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  return (value) => {
    if (typeof value === 'number') return float ? formatFloat64(value) : withoutExponent(String(value));
    if (typeof value !== 'object') return String(value);
    if (value === null) return null;
    if (float)
      throw new DataxError(
        'SCHEMA',
        `column "${name}" held only numbers when the job started, and now holds text`,
      );
    return utf16 ? utf16.decode(value) : value;
  };
}

/** The types were found before the rows are read, so each value is checked against its own. */
export function storedRules(column: Column, settings: ColumnSettings): Rule[] {
  if (column.type === 'bytes' || column.float) return [];
  if (column.type === 'string') return [findEncoding('utf-8').decode];
  const cast = chooseCast({ name: column.name, type: 'string', format: STORED_FORMAT }, column, settings);
  const scale = Number(/,\s*(\d{1,3})\s*\)/.exec(column.declared ?? '')?.[1] ?? 0);
  return column.type === 'double' && scale > 0 ? [...cast, padTo(scale)] : cast;
}

function withoutExponent(number: string): string {
  return number.includes('e') ? formatDecimal(parseDecimal(number)) : number;
}

/** SQLite stores 12.50 in a DECIMAL(10,2) as 12.5. */
function padTo(scale: number): Rule {
  return (bytes, start, end) => {
    const own = plainScale(bytes, start, end);
    if (own < 0 || own >= scale) return undefined;
    return `${bytes.toString('latin1', start, end)}${own === 0 ? '.' : ''}${'0'.repeat(scale - own)}`;
  };
}
