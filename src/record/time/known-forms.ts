// The dates that are read without a Java pattern.

import { MONTHS, toMoment, type DatePattern, type Moment } from './date-pattern.js';
import { readZone, ZONE } from './zone-names.js';

// An offset without GMT has two digits for its hours, which tells it from a span such as 9:00-5:00.
const FULL_OFFSET = '(?=[^+-]|[+-]\\d\\d(?::?\\d\\d)?(?![\\d:]))';
const CLOCK = `(\\d\\d?):(\\d\\d)(?::(\\d\\d)(?:[.,](\\d{1,9}))?)? ?(?:${FULL_OFFSET}(${ZONE}))?`;
const YEAR_FIRST = new RegExp(`^(\\d{4})([-/.])(\\d\\d?)\\2(\\d\\d?)(?:[T ]${CLOCK})?$`);
const WITH_MONTH_NAME = /^(?:(\d\d?)[ -]([a-z]{3,9})\.?|([a-z]{3,9})\.? (\d\d?)),?[ -](\d{4})(?:,?( .*))?$/i;
const EPOCH = /^([+-]?\d{1,21})(?:\.(\d{1,9}))?$/;
/** Each unit's digits after the point of a second. */
const EPOCH_UNITS = new Map(
  Object.entries({ epochSeconds: 0, epochMillis: 3, epochMicros: 6, epochNanos: 9 }),
);
// From 1973 to 2286, a count of seconds has this many digits, or one more.
const FEWEST_SECOND_DIGITS = 9;
const MOST_DECIMALS = 9;
// The years 0 to 9999.
const FIRST_SECOND = -62_167_219_200;
const LAST_SECOND = 253_402_300_799;

/** What reading asks of a format. */
export type DateParser = Pick<DatePattern, 'parse' | 'hasOffset' | 'skeleton' | 'layouts'>;

/** Such as `2024/1/5` and `2024-01-05T10:00 UTC`. */
export function parseYearFirst(text: string): Moment | undefined {
  const match = YEAR_FIRST.exec(text);
  if (!match) return undefined;
  const [year, , month, day, hour, minute, second] = match.slice(1, 8).map((digits = '0') => Number(digits));
  const zone = match[9] === undefined ? {} : readZone(match[9]);
  return toMoment({ year, month, day, hour, minute, second, fraction: match[8] ?? '', ...zone });
}

/** Such as `5 Mar 2024` and `March 5, 2024 10:00`, with the month in English. */
export function parseWithMonthName(text: string): Moment | undefined {
  const match = WITH_MONTH_NAME.exec(text);
  if (!match) return undefined;
  const [, dayBefore, nameAfter, nameBefore, dayAfter, year, clock = ''] = match;
  const name = (nameAfter ?? nameBefore).toLowerCase();
  const month = MONTHS.findIndex((spellings) => spellings.includes(name)) + 1;
  return month > 0 ? parseYearFirst(`${year}-${month}-${dayBefore ?? dayAfter}${clock}`) : undefined;
}

/** The parser of a format such as `epochSeconds`, which counts from 1970 in UTC. Undefined for any other format. */
export function epochParser(format: string): DateParser | undefined {
  const unitDigits = EPOCH_UNITS.get(format);
  if (unitDigits === undefined) return undefined;
  const parse = (text: string): Moment | undefined => {
    const [, whole, decimals = ''] = EPOCH.exec(text) ?? [];
    const scale = unitDigits + decimals.length;
    if (whole === undefined || scale > MOST_DECIMALS) return undefined;
    const count = BigInt(whole + decimals);
    const perSecond = 10n ** BigInt(scale);
    const rest = ((count % perSecond) + perSecond) % perSecond;
    const fraction = rest === 0n ? '' : String(rest).padStart(scale, '0');
    const seconds = Number((count - rest) / perSecond);
    return seconds >= FIRST_SECOND && seconds <= LAST_SECOND ? { seconds, fraction, offset: 0 } : undefined;
  };
  return { parse, hasOffset: true, layouts: { read: [] } };
}

/** The format under which a number is a moment of our time, if there is one. */
export function likelyEpochFormat(text: string): string | undefined {
  const digits = (EPOCH.exec(text)?.[1].length ?? 0) - FEWEST_SECOND_DIGITS;
  return [...EPOCH_UNITS].find(([, unitDigits]) => digits === unitDigits || digits === unitDigits + 1)?.[0];
}
