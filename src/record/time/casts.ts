import type { ColumnSettings } from '../column-settings.js';
import type { Temporal } from '../column.js';
import { BadValue, textRule, type Rule } from '../convert.js';
import { DATE_LENGTH, DATETIME_LENGTH, DAY } from './calendar.js';
import { toMoment, type Moment } from './date-pattern.js';
import { formatDateTime, secondsOf, withSeconds } from './datetime-cell.js';
import { firstInstant, parseOffset, type TimeZone } from './time-zone.js';

const CANONICAL_PATTERNS = { date: 'yyyy-MM-dd', time: 'HH:mm:ss', datetime: 'yyyy-MM-dd HH:mm:ss' };
const YEAR_FIRST =
  /^(\d{4})([-/.])(\d\d?)\2(\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const TIME = /^-?\d{1,3}:[0-5]\d:[0-5]\d(?:\.\d{1,9})?$/;
const ZERO = 0x30;
const POINT = 0x2e;

function instantIn(zone: TimeZone, wallClock: number): number {
  const instant = firstInstant(zone, wallClock);
  if (!Number.isNaN(instant)) return instant;
  throw new BadValue('the clocks skip this time in the zone of common.column.timeZone', true);
}

/** Moves a datetime by whole seconds. Zero dates name no moment, so they stay as they are. */
function shiftRule(move: (seconds: number) => number): Rule {
  return (bytes, start, end) => {
    const seconds = secondsOf(bytes, start, end);
    if (Number.isNaN(seconds)) return undefined;
    const moved = move(seconds);
    return moved === seconds ? undefined : withSeconds(moved, bytes, start, end);
  };
}

const addMidnight = textRule((date) => `${date} 00:00:00`);

const dropMidnight = textRule((text) => {
  if (/[1-9]/.test(text.slice(DATE_LENGTH))) throw new BadValue('a date cannot hold the time of day', true);
  return text.slice(0, DATE_LENGTH);
});

const addEpochDate = textRule((time) => {
  if (!/^([01]\d|2[0-3]):/.test(time)) throw new BadValue('the time is not within one day');
  return `1970-01-01 ${time}`;
});

function timeOf(datetime: string): string {
  if (!datetime.startsWith('1970-01-01')) throw new BadValue('a time cannot hold the date', true);
  return datetime.slice(DATE_LENGTH + 1);
}

const dropZeroFraction: Rule = (bytes, start, end) => {
  let at = end - 1;
  while (bytes[at] === ZERO) at--;
  return at > start && bytes[at] === POINT ? bytes.subarray(start, at) : undefined;
};

/** Every kind converts by way of a wall-clock datetime. */
export function temporalToTemporal(from: Temporal, to: Temporal, { zone }: ColumnSettings): Rule[] {
  if (from === to) return [];
  const toWallClock = {
    date: [addMidnight],
    time: [addEpochDate],
    datetime: [],
    instant: [shiftRule((instant) => instant + zone(instant))],
  };
  const fromWallClock = {
    date: [dropMidnight],
    time: [textRule(timeOf)],
    datetime: [],
    instant: [shiftRule((wallClock) => instantIn(zone, wallClock))],
  };
  return [...toWallClock[from], ...fromWallClock[to]];
}

function momentRule(convert: (moment: Moment) => string): Rule {
  return (bytes, start, end) => {
    const seconds = secondsOf(bytes, start, end);
    if (Number.isNaN(seconds)) throw new BadValue('the date is not on the calendar', true);
    return convert({
      seconds,
      fraction: bytes.toString('latin1', Math.min(start + DATETIME_LENGTH + 1, end), end),
    });
  };
}

export function temporalToString(from: Temporal, settings: ColumnSettings): Rule[] {
  const shown = from === 'instant' ? 'datetime' : from;
  const patternText = settings.options[`${shown}Format`];
  if (patternText === CANONICAL_PATTERNS[shown]) {
    return shown === 'date' ? [] : [...temporalToTemporal(from, shown, settings), dropZeroFraction];
  }
  const pattern = settings.pattern(patternText);
  if (from !== 'instant' && !pattern.hasOffset) {
    return [
      ...temporalToTemporal(from, 'datetime', settings),
      momentRule((moment) => pattern.format(moment)),
    ];
  }
  const format = momentRule(({ seconds, fraction }) => {
    const offset = settings.zone(seconds);
    return pattern.format({ seconds: seconds + offset, fraction, offset });
  });
  return [...temporalToTemporal(from, 'instant', settings), format];
}

function parseYearFirst(text: string): Moment | undefined {
  const match = YEAR_FIRST.exec(text);
  if (!match) return undefined;
  const [year, , month, day, hour, minute, second] = match.slice(1, 8).map((digits = '0') => Number(digits));
  const offset = match[9] === undefined ? undefined : (parseOffset(match[9]) ?? NaN);
  return toMoment({ year, month, day, hour, minute, second, fraction: match[8] ?? '', offset });
}

/** Tries `format` (by default the job's formats), then the year-first forms that cannot be misread. */
export function stringToTemporal(to: Temporal, settings: ColumnSettings, format?: string): Rule[] {
  const { datetimeFormat, dateFormat, timeFormat, extraFormats } = settings.options;
  const patternTexts = format ? [format] : [datetimeFormat, dateFormat, timeFormat, ...extraFormats];
  const patterns = patternTexts.map((pattern) => settings.pattern(pattern));
  const parse = (text: string): Moment => {
    for (const pattern of patterns) {
      const moment = pattern.parse(text);
      if (moment) return moment;
    }
    const moment = parseYearFirst(text);
    if (moment) return moment;
    // DataX takes any text that starts like a date, and rolls 30 February over into March.
    throw new BadValue(`not a real date in any of the formats ${patternTexts.join(', ')}`, /^\d/.test(text));
  };
  const toText = (text: string): string => {
    const { seconds, fraction, offset } = parse(text);
    const instant = offset === undefined ? undefined : seconds - offset;
    if (to === 'instant') return formatDateTime(instant ?? instantIn(settings.zone, seconds), fraction);
    return formatDateTime(instant === undefined ? seconds : instant + settings.zone(instant), fraction);
  };
  if (to === 'time') {
    const toTime = (text: string): string =>
      TIME.test(text) ? text.replace(/\b\d:/, '0$&') : timeOf(toText(text));
    return [textRule((text) => toTime(text.trim()))];
  }
  // A zero date from a text column means what it means in MySQL.
  const read = textRule((text) =>
    /^0000-00-00( 00:00:00)?$/.test(text) ? '0000-00-00 00:00:00' : toText(text.trim()),
  );
  return to === 'date' ? [read, dropMidnight] : [read];
}

export function temporalToEpochMillis(from: Temporal, settings: ColumnSettings): Rule[] {
  const toMillis = momentRule(({ seconds, fraction }) => {
    if (/[1-9]/.test(fraction.slice(3)))
      throw new BadValue('milliseconds cannot hold this fraction of a second', true);
    return String(seconds * 1000 + Number(fraction.padEnd(3, '0').slice(0, 3)));
  });
  return [...temporalToTemporal(from, 'instant', settings), toMillis];
}

export function epochMillisToTemporal(to: Temporal, settings: ColumnSettings): Rule[] {
  const toInstant = textRule((text) => {
    const millis = Number(text);
    if (Math.abs(millis) > 10_000 * 366 * DAY * 1000) throw new BadValue('too many milliseconds for a date');
    const seconds = Math.floor(millis / 1000);
    const rest = millis - seconds * 1000;
    return formatDateTime(seconds, rest ? String(rest).padStart(3, '0') : '');
  });
  return [toInstant, ...temporalToTemporal('instant', to, settings)];
}
