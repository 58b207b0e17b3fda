import { DataxError, type Column, type Rule } from '../../../plugin/index.js';
import { zeroDateToNull } from './calendar-rules.js';
import type { WriteContext } from './options.js';

const CANONICAL = { date: 'yyyy-MM-dd', time: 'HH:mm:ss', datetime: 'yyyy-MM-dd HH:mm:ss' };

/**
 * The rules that come before a date's cast to text. `format` replaces the job's pattern. A pattern that ends early asks
 * for a shorter value, but one with a gap is a slip, and would write another date.
 */
export function patternRules(column: Column, format: string | undefined, context: WriteContext): Rule[] {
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
