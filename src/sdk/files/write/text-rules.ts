// What the formats that write values as text share.

import { dates, DATETIME_LAYOUTS, screened } from '../../../record/screens.js';
import { markedUtc } from '../../../record/time/datetime-cell.js';
import type { WriteOptions } from '../../plugin/format-options.js';
import type { WriteContext } from '../../plugin/format.js';
import { BadValue, chooseCast, DataxError, type Column, type Rule, type Schema } from '../../plugin/index.js';
import { zeroDateToNull } from './limit-rules.js';

/** Writes a `bytes` cell as base64. */
export const toBase64: Rule = (bytes, start, end) => bytes.toString('base64', start, end);

/** Writes an `instant` as `2024-02-29T23:30:00Z`. */
export const toIsoInstant: Rule = (bytes, start, end) => {
  const text = markedUtc(bytes, start, end);
  return text.endsWith('Z') ? text.replace(' ', 'T') : undefined;
};
screened(toIsoInstant, dates({ from: DATETIME_LAYOUTS, to: 'yyyy-MM-ddTHH:mm:ss.SZ' }));

/** The rules that turn a column's cells into text, under the writer's `dateFormat` and `byteEncoding`. */
export function textRules(column: Column, context: WriteContext): Rule[] {
  const { options, columnSettings } = context;
  // A column that is declared with Hive's type gets the text that Hive can read.
  const isForHive = column.dialect === 'hive';
  if (column.type === 'bytes' && (isForHive || options.byteEncoding === 'base64')) return [toBase64];
  const format = options.dateFormat ?? options.format;
  if (isForHive && column.type === 'date' && column.temporal !== 'instant' && !format) return [];
  const rules = chooseCast(column, { name: column.name, type: 'string', format }, columnSettings);
  if (column.type === 'date') return [...patternRules(column, format, context), ...rules];
  return column.type === 'bytes' ? rules.map(advisingBase64) : rules;
}

/** Refuses a `header` that has another number of names than the rows have columns. */
export function checkHeaderWidth(header: string[] | undefined, schema: Schema): void {
  if (!header || header.length === schema.length) return;
  throw new DataxError(
    'SCHEMA',
    `header has ${header.length} name(s), but the rows have ${schema.length} column(s). List a name for each, or set "header": true`,
    { schemaMismatch: true },
  );
}

function advisingBase64(decode: Rule): Rule {
  return (bytes, start, end, row) => {
    try {
      return decode(bytes, start, end, row);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      throw new BadValue(`${error.message}. Set "byteEncoding": "base64"`);
    }
  };
}

/** The names that a writer's `header` lists, if any. */
export function listedNames({ header }: WriteOptions): string[] | undefined {
  return Array.isArray(header) && header.length > 0 ? header : undefined;
}

const CANONICAL = { date: 'yyyy-MM-dd', time: 'HH:mm:ss', datetime: 'yyyy-MM-dd HH:mm:ss' };

/**
 * The rules that come before a date's cast to text. `format` replaces the job's pattern. A pattern that ends early asks
 * for a shorter value, but one with a gap is a slip, and would write another date.
 */
function patternRules(column: Column, format: string | undefined, context: WriteContext): Rule[] {
  const { temporal = 'datetime' } = column;
  const kind = temporal === 'instant' ? 'datetime' : temporal;
  const pattern = format ?? context.columnSettings.options[`${kind}Format`];
  if (pattern === CANONICAL[kind]) return [];
  const gap = gapIn(pattern.replace(/'[^']*'/g, ''));
  if (gap) throw new DataxError('CONFIG', `the date pattern ${pattern} ${gap}`);
  return zeroDateToNull(column);
}

function gapIn(letters: string): string | undefined {
  if (letters.includes('h') && !/[Ha]/.test(letters))
    return 'writes 13:00 like 01:00. Use HH for the hours, or add a for AM and PM';
  if (letters.includes('y') && letters.includes('d') && !letters.includes('M'))
    return 'has no month. Use MM for it, since mm is the minutes';
  if (letters.includes('s') && /[Hh]/.test(letters) && !letters.includes('m'))
    return 'has no minutes. Use mm for them, since MM is the month';
  return undefined;
}
