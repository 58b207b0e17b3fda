// A date pattern shows only some parts of a value.

import { chooseCast, type Column, type Rule } from 'datax-ts/plugin';
import { zeroDateToNull } from './calendar-rules.js';
import { roundingRefused, withinSeconds } from './limit-rules.js';
import type { WriteContext } from './options.js';

/** These show every digit of the seconds. */
const CANONICAL = { date: 'yyyy-MM-dd', time: 'HH:mm:ss', datetime: 'yyyy-MM-dd HH:mm:ss' };
const DATETIME_LENGTH = CANONICAL.datetime.length;

/** A part that a pattern lacks, its place in a canonical datetime, and the values that still read back equal. */
type Loss = [part: string, start: number, end: number, least: number, most: number];

/** The rules that come before a date's cast to text. `format` replaces the job's pattern. */
export function patternRules(column: Column, format: string | undefined, context: WriteContext): Rule[] {
  const { options, columnSettings } = context;
  const { temporal = 'datetime' } = column;
  const kind = temporal === 'instant' ? 'datetime' : temporal;
  const pattern = format ?? columnSettings.options[`${kind}Format`];
  if (pattern === CANONICAL[kind]) return [];
  const rules = zeroDateToNull(column);
  if (options.round) return rules;

  const letters = pattern.replace(/'[^']*'/g, ' ');
  const refuse = (part: string): never =>
    roundingRefused(`the pattern ${pattern} would drop ${part}`, 'Use a fuller pattern');
  const digits = /S+/.exec(letters)?.[0].length ?? 0;
  if (kind !== 'date' && (column.scale ?? Infinity) > digits)
    rules.push(withinSeconds(digits, () => refuse('a fraction of the second')));
  const losses = lossesOf(letters);
  const mayRepeat = temporal === 'instant' && !/[XZz]/.test(letters);
  if (losses.length === 0 && !mayRepeat) return rules;

  // An instant's canonical text has an offset in the second pass of a repeated hour.
  const to: Column =
    temporal === 'instant'
      ? { name: '', type: 'string', format: CANONICAL.datetime }
      : { name: '', type: 'date' };
  const toWallClock = chooseCast(column, to, columnSettings);
  const check: Rule = (bytes, start, end, row) => {
    for (const rule of toWallClock) {
      const cell = rule(bytes, start, end, row);
      if (cell) [bytes, start, end] = [Buffer.from(cell), 0, cell.length];
    }
    const text = bytes.toString('latin1', start, end);
    // The cast refuses what is off the calendar.
    if (!/^\d{4}-(?!00)/.test(text)) return undefined;
    for (const [part, from, to, least, most] of losses) {
      const value = Number(text.slice(from, to));
      if (value < least || value > most) refuse(part);
    }
    if (mayRepeat && /[+-]/.test(text.slice(DATETIME_LENGTH)))
      refuse('the offset, in an hour that the clocks repeat');
    return undefined;
  };
  return [...rules, check];
}

function lossesOf(letters: string): Loss[] {
  const losses: Loss[] = [];
  const widths = letters.match(/y+/gi)?.map(({ length }) => length) ?? [];
  // Two digits are read as a year up to 20 years ahead.
  const latest = new Date().getUTCFullYear() + 20;
  if (widths.length === 0) losses.push(['the year', 0, 4, 1970, 1970]);
  else if (widths.every((width) => width === 2)) losses.push(['the century', 0, 4, latest - 99, latest]);
  if (!letters.includes('M')) losses.push(['the month', 5, 7, 1, 1]);
  if (!letters.includes('d')) losses.push(['the day', 8, 10, 1, 1]);
  if (!/[Hh]/.test(letters)) losses.push(['the time of day', 11, 13, 0, 0]);
  else if (!/[Ha]/.test(letters)) losses.push(['the half of the day', 11, 13, 1, 12]);
  if (!letters.includes('m')) losses.push(['the minutes', 14, 16, 0, 0]);
  if (!letters.includes('s')) losses.push(['the seconds', 17, 19, 0, 0]);
  return losses;
}
