import type { ColumnSettings } from '../column-settings.js';
import type { Cell, Column, Temporal } from '../column.js';
import { BadValue, textRule, type Rule } from '../convert.js';
import {
  DATE_LAYOUT,
  DATETIME_LAYOUT,
  DATETIME_LAYOUTS,
  dates,
  screened,
  zeroFractions,
  type Screen,
} from '../screens.js';
import { DATE_LENGTH, DATETIME_LENGTH, DAY } from './calendar.js';
import type { Moment } from './date-pattern.js';
import {
  atMidnight,
  dateOf,
  formatDateTime,
  isBeyondCalendar,
  isCanonical,
  secondsOf,
  withSeconds,
} from './datetime-cell.js';
import {
  epochParser,
  likelyEpochFormat,
  parseWithMonthName,
  parseYearFirst,
  type DateParser,
} from './known-forms.js';
import {
  firstInstant,
  formatOffset,
  isRepeated,
  isSecondPass,
  parseOffset,
  type TimeZone,
} from './time-zone.js';
import { WallClocks, withTracker, type ZoneTracker } from './via-job-zone.js';
import { offsetOfName } from './zone-names.js';

const CANONICAL_PATTERNS = { date: 'yyyy-MM-dd', time: 'HH:mm:ss', datetime: 'yyyy-MM-dd HH:mm:ss' };
const TIME = /^-?\d{1,3}:[0-5]\d:[0-5]\d(?:\.\d{1,9})?$/;
const OFF_CALENDAR =
  /^(?:-?infinity|\d{4,7}-\d\d-\d\d(?: [\d:.]+(?:[+-][\d:]+)?)? BC|\d{5,7}-\d\d-\d\d(?: [\d:.]+(?:[+-][\d:]+)?)?)$/;
const ZERO_DATE = /^0000-00-00(?: 00:00:00(?:\.0+)?)?$/;
const DAY_OR_MONTH_FIRST = /^\d\d?([-/.])\d\d?\1\d{2,4}\b/;
const SERIAL_DAY = /^\d{5}(?:\.\d+)?$/;
const ZERO = 0x30;
const NINE = 0x39;
const LOWER_Y = 0x79;
const UPPER_T = 0x54;
const LONGEST_OFFSET = '+01:00'.length;
const POINT = 0x2e;
const MIXED =
  'the column has times with and without an offset. Name the zone of the latter in common.column.timeZone';
const REPEATED =
  'the clocks repeat this time, and the reader\'s type has lost which one is meant. Read the column as "type": "instant"';
const INSTANT: Column = { name: '', type: 'date', temporal: 'instant' };
const DATETIME: Column = { name: '', type: 'date', temporal: 'datetime' };

function instantIn(zone: TimeZone, wallClock: number): number {
  const instant = firstInstant(zone, wallClock);
  if (!Number.isNaN(instant)) return instant;
  throw new BadValue('the clocks skip this time in its zone. common.column.timeZone can name another');
}

/** Infinity is the same in every kind of date. The other values beyond our calendar cannot be converted. */
function onCalendar(rule: Rule): Rule {
  return (bytes, start, end, row) => {
    if (!isBeyondCalendar(bytes, start, end)) return rule(bytes, start, end, row);
    if (bytes[end - 1] === LOWER_Y) return undefined;
    throw new BadValue('a date outside the years 0 to 9999 fits only a column of its own type');
  };
}

/** Moves a datetime by whole seconds. Zero dates name no moment, so they stay as they are. */
function shiftRule(move: (seconds: number) => number): Rule {
  return onCalendar((bytes, start, end) => {
    const seconds = secondsOf(bytes, start, end);
    if (Number.isNaN(seconds)) return undefined;
    const moved = move(seconds);
    return moved === seconds ? undefined : withSeconds(moved, bytes, start, end);
  });
}

const addMidnight = screened(onCalendar(atMidnight), dates({ from: [DATE_LAYOUT], to: DATETIME_LAYOUT }));

const dropMidnight = onCalendar((bytes, start, end) => {
  for (let at = start + DATE_LENGTH; at < end; at++) {
    if (bytes[at] > ZERO && bytes[at] <= NINE) throw new BadValue('a date cannot hold the time of day');
  }
  return dateOf(bytes, start);
});
screened(dropMidnight, dates({ from: [DATETIME_LAYOUT], to: DATE_LAYOUT, onlyMidnight: true }));

const addEpochDate = textRule((time) => {
  if (!/^([01]\d|2[0-3]):/.test(time)) throw new BadValue('the time is not within one day');
  return `1970-01-01 ${time}`;
});

function timeOf(datetime: string): string {
  if (!datetime.startsWith('1970-01-01')) throw new BadValue('a time cannot hold the date');
  return datetime.slice(DATE_LENGTH + 1);
}

const dropZeroFraction: Rule = (bytes, start, end) => {
  let at = end - 1;
  while (bytes[at] === ZERO) at--;
  return at > start && bytes[at] === POINT ? bytes.subarray(start, at) : undefined;
};
screened(dropZeroFraction, zeroFractions());

/** A wall-clock time that was made from an instant goes back in the zone that made it, whatever the target's is. */
function toInstantRule({ viaJobZone, hasSecondPass }: Column, to: Column, settings: ColumnSettings): Rule {
  const zone = viaJobZone === 'all' ? settings.zone : settings.zoneOf(to);
  return shiftRule((wallClock) => {
    if (hasSecondPass && isRepeated(settings.zone, wallClock)) throw new BadValue(REPEATED);
    const instant = instantIn(zone, wallClock);
    if (viaJobZone !== 'some' || instant === firstInstant(settings.zone, wallClock)) return instant;
    throw new BadValue(MIXED);
  });
}

/** An instant that was made from text without an offset keeps that clock in the target's session. */
function rezoneRules({ viaJobZone }: Column, to: Column, settings: ColumnSettings): Rule[] {
  const zone = settings.zoneOf(to);
  if (!viaJobZone || zone === settings.zone) return [];
  const rezone = (instant: number): number => {
    const offset = settings.zone(instant);
    if (offset === zone(instant)) return instant;
    if (viaJobZone === 'some') throw new BadValue(MIXED);
    return instantIn(zone, instant + offset);
  };
  return [shiftRule(rezone)];
}

/** Every kind converts by way of a wall-clock datetime. */
export function temporalToTemporal(source: Column, target: Column, settings: ColumnSettings): Rule[] {
  const [from, to] = [source, target].map(({ temporal = 'datetime' }) => temporal);
  if (from === to) return from === 'instant' ? rezoneRules(source, target, settings) : [];
  const zone = settings.zoneOf(source);
  const clocks = new WallClocks(zone);
  const toWallClock = {
    date: [addMidnight],
    time: [addEpochDate],
    datetime: [],
    instant: [
      source.sessionZone
        ? shiftRule((instant) => instant + zone(instant))
        : withTracker(
            shiftRule((instant) => clocks.of(instant)),
            () => clocks.note('all'),
          ),
    ],
  };
  const fromWallClock = {
    date: [dropMidnight],
    time: [textRule(timeOf)],
    datetime: [],
    instant: [toInstantRule(source, target, settings)],
  };
  return [...toWallClock[from], ...fromWallClock[to]];
}

function momentRule(convert: (moment: Moment) => string): Rule {
  return (bytes, start, end) => {
    const seconds = secondsOf(bytes, start, end);
    if (Number.isNaN(seconds)) throw new BadValue('the date is not on the calendar');
    return convert({
      seconds,
      fraction: bytes.toString('latin1', Math.min(start + DATETIME_LENGTH + 1, end), end),
    });
  };
}

/** A written offset has no seconds, but historic ones do. The time beside it must go by the same, or it names another instant. */
function inWholeMinutes(offset: number): number {
  return offset - (offset % 60);
}

/** Shows an instant on the zone's clocks. In the second pass of a repeated hour it adds the offset, without which the text would name the first. */
function instantToText(zone: TimeZone): Rule {
  return (bytes, start, end) => {
    const instant = secondsOf(bytes, start, end);
    if (Number.isNaN(instant)) return undefined;
    const offset = zone(instant);
    if (isSecondPass(zone, instant, offset)) {
      const shown = inWholeMinutes(offset);
      return withSeconds(instant + shown, bytes, start, end).toString('latin1') + formatOffset(shown);
    }
    return offset === 0 ? undefined : withSeconds(instant + offset, bytes, start, end);
  };
}

/** `format` replaces the job's format for this kind of date. */
export function temporalToString(source: Column, settings: ColumnSettings, format?: string): Rule[] {
  const { temporal: from = 'datetime', scale } = source;
  const zone = settings.zoneOf(source);
  const shown = from === 'instant' ? 'datetime' : from;
  const patternText = format ?? settings.options[`${shown}Format`];
  if (patternText === CANONICAL_PATTERNS[shown]) {
    const rules = from === 'date' || scale === 0 ? [] : [dropZeroFraction];
    return from === 'instant' ? [...rules, instantToText(zone)] : rules;
  }
  const pattern = settings.pattern(patternText);
  if (from !== 'instant' && !pattern.hasOffset) {
    const { written } = pattern.layouts;
    const screen = written === undefined ? undefined : dates({ from: DATETIME_LAYOUTS, to: written });
    return [
      ...temporalToTemporal(source, DATETIME, settings),
      screened(
        momentRule((moment) => pattern.format(moment)),
        screen,
      ),
    ];
  }
  const inZone = momentRule(({ seconds, fraction }) => {
    const offset = from === 'instant' && pattern.hasOffset ? inWholeMinutes(zone(seconds)) : zone(seconds);
    return pattern.format({ seconds: seconds + offset, fraction, offset });
  });
  return [...temporalToTemporal(source, INSTANT, settings), inZone];
}

/** Valid offsets, by their bytes as a number. There are a few thousand at most. */
const offsets = new Map<number, number>();

function offsetAt(bytes: Buffer, start: number, end: number): number | undefined {
  const key = bytes.readUIntBE(start, end - start) * 8 + end - start;
  const known = offsets.get(key);
  if (known !== undefined) return known;
  const text = bytes.toString('latin1', start, end);
  const offset = /^(Z|[+-]\d\d(:?\d\d)?)$/.test(text) ? parseOffset(text) : undefined;
  if (offset !== undefined) offsets.set(key, offset);
  return offset;
}

/** Tries the source's `format` (by default the job's formats), then the forms that cannot be misread. */
export function stringToTemporal(source: Column, target: Column, settings: ColumnSettings): Rule[] {
  const { format, blankIsNull } = source;
  const { temporal: to = 'datetime' } = target;
  const zone = settings.zoneOf(target);
  const clocks = new WallClocks(zone);
  let hadOffset = false;
  let hadNone = false;
  const tracker: ZoneTracker = () => {
    const [converted, kept] = to === 'instant' ? [hadNone, hadOffset] : [hadOffset, hadNone];
    const seen = converted ? (kept ? 'some' : 'all') : undefined;
    hadOffset = hadNone = false;
    return clocks.note(seen);
  };
  const noting = (rule: Rule): Rule[] => {
    screened(rule, textScreen(patterns, takesYearFirst, to, blankIsNull), () => {
      if (to === 'instant') hadOffset = true;
      else hadNone = true;
    });
    return [target.sessionZone ? rule : withTracker(rule, tracker)];
  };
  const { datetimeFormat, dateFormat, timeFormat, extraFormats, timeZone } = settings.options;
  const patternTexts = format ? [format] : [datetimeFormat, dateFormat, timeFormat, ...extraFormats];
  const patterns = patternTexts.map((pattern) => epochParser(pattern) ?? settings.pattern(pattern));
  // Beside a pattern such as yyyy-dd-MM, the year-first forms would be read the other way round.
  const takesYearFirst = !patternTexts.some((pattern) => /[yY][^Md]*d[^M]*M/.test(pattern));
  const parse = (text: string): Moment => {
    for (const pattern of patterns) {
      const moment = pattern.parse(text);
      if (moment) return moment;
    }
    const moment = (takesYearFirst ? parseYearFirst(text) : undefined) ?? parseWithMonthName(text);
    if (moment) return moment;
    // DataX takes any text that starts like a date, and rolls 30 February over into March.
    throw new BadValue(`not a real date in any of the formats ${patternTexts.join(', ')}${adviceFor(text)}`);
  };
  const toText = (text: string): string => {
    const { seconds, fraction, offset: stated, zoneName } = parse(text);
    const offset = zoneName ? offsetOfName(zoneName, seconds, timeZone ? settings.zone : undefined) : stated;
    const instant = offset === undefined ? undefined : seconds - offset;
    if (instant === undefined) hadNone = true;
    else hadOffset = true;
    if (to === 'instant') return formatDateTime(instant ?? instantIn(zone, seconds), fraction);
    return formatDateTime(instant === undefined ? seconds : clocks.of(instant), fraction);
  };
  const trimmedRule = (convert: (text: string) => Cell | undefined): Rule =>
    textRule((padded) => {
      const text = padded.trim();
      return text === '' && blankIsNull ? null : convert(text);
    });
  if (to === 'time') {
    const toTime = (text: string): string =>
      TIME.test(text) ? text.replace(/\b\d:/, '0$&') : timeOf(toText(text));
    return [trimmedRule(toTime)];
  }
  const readSlowly = trimmedRule((text) => {
    // Dates off the calendar mean what they mean in the database that wrote them.
    if (ZERO_DATE.test(text)) return to === 'date' ? '0000-00-00' : '0000-00-00 00:00:00';
    if (OFF_CALENDAR.test(text)) return text;
    const datetime = toText(text);
    return to === 'date' ? dropMidnight(Buffer.from(datetime), 0, datetime.length, 0) : datetime;
  });
  if (!takesYearFirst) return noting(readSlowly);
  // A pattern may give the end of such a text another meaning, as a quoted 'Z' does.
  const takesOffsets =
    to !== 'date' &&
    patterns.every(
      ({ hasOffset, skeleton }) => hasOffset || (skeleton !== undefined && !/:0(\.0)?[+-]/.test(skeleton)),
    );
  // Databases export every instant in this form, and patterns take ten times as long over it.
  const withOffset = (bytes: Buffer, start: number, end: number): Buffer | undefined => {
    let clockEnd = start + DATETIME_LENGTH;
    while (clockEnd < end && bytes[clockEnd] >= POINT && bytes[clockEnd] <= NINE) clockEnd++;
    const separator = bytes[start + DATE_LENGTH] === UPPER_T ? UPPER_T : undefined;
    if (
      !takesOffsets ||
      clockEnd >= end ||
      end - clockEnd > LONGEST_OFFSET ||
      !isCanonical(bytes, start, clockEnd, separator)
    )
      return undefined;
    const offset = offsetAt(bytes, clockEnd, end);
    if (offset === undefined) return undefined;
    hadOffset = true;
    const instant = secondsOf(bytes, start, clockEnd) - offset;
    return withSeconds(to === 'instant' ? instant : clocks.of(instant), bytes, start, clockEnd);
  };
  const read: Rule = (bytes, start, end, row) => {
    if (!isCanonical(bytes, start, end))
      return withOffset(bytes, start, end) ?? readSlowly(bytes, start, end, row);
    const isDate = end - start === DATE_LENGTH;
    hadNone = true;
    if (to === 'instant')
      return withSeconds(instantIn(zone, secondsOf(bytes, start, end)), bytes, start, end);
    if (isDate === (to === 'date')) return undefined;
    return (isDate ? addMidnight : dropMidnight)(bytes, start, end, row);
  };
  return noting(read);
}

function adviceFor(text: string): string {
  if (DAY_OR_MONTH_FIRST.test(text))
    return `. Say whether the day or the month comes first, with the column's "format" or common.column.extraFormats`;
  if (SERIAL_DAY.test(text)) return ". If it is a spreadsheet's serial number, save the column as dates";
  const epoch = likelyEpochFormat(text);
  return epoch ? `. If it counts from 1970, give the column "format": "${epoch}"` : '';
}

/** Takes the texts that need no zone. A pattern's count only if no pattern before it could read them in another way. */
function textScreen(
  patterns: DateParser[],
  takesYearFirst: boolean,
  to: Temporal,
  emptyIsNull?: boolean,
): Screen {
  const skeletons = patterns.map(({ skeleton }) => skeleton);
  const isFirstTo = (skeleton: string | undefined, count: number): boolean =>
    skeletons.slice(0, count).every((earlier) => earlier !== undefined && earlier !== skeleton);
  const withT = DATETIME_LAYOUTS.map((layout) => layout.replace(' ', 'T'));
  const iso =
    takesYearFirst && ['0-0-0t0:0:0', '0-0-0t0:0:0.0'].every((skeleton) => isFirstTo(skeleton, Infinity))
      ? withT
      : [];
  if (to === 'instant')
    return dates({ from: iso.map((layout) => `${layout}Z`), to: DATETIME_LAYOUTS[1], emptyIsNull });
  const canonical = takesYearFirst ? [DATE_LAYOUT, ...DATETIME_LAYOUTS] : [];
  const own = patterns.flatMap(({ skeleton, layouts }, index) =>
    isFirstTo(skeleton, index) ? layouts.read : [],
  );
  const from = [...new Set([...canonical, ...own, ...iso])];
  if (to === 'datetime') return dates({ from, to: DATETIME_LAYOUTS[1], emptyIsNull });
  return dates({ from, to: DATE_LAYOUT, scale: 0, onlyMidnight: true, emptyIsNull });
}

export function temporalToEpochMillis(from: Column, settings: ColumnSettings): Rule[] {
  const toMillis = momentRule(({ seconds, fraction }) => {
    if (/[1-9]/.test(fraction.slice(3)))
      throw new BadValue('milliseconds cannot hold this fraction of a second');
    return String(seconds * 1000 + Number(fraction.padEnd(3, '0').slice(0, 3)));
  });
  return [...temporalToTemporal(from, INSTANT, settings), toMillis];
}

export function epochMillisToTemporal(to: Column, settings: ColumnSettings): Rule[] {
  const toInstant = textRule((text) => {
    const millis = Number(text);
    if (Math.abs(millis) > 10_000 * 366 * DAY * 1000) throw new BadValue('too many milliseconds for a date');
    const seconds = Math.floor(millis / 1000);
    const rest = millis - seconds * 1000;
    return formatDateTime(seconds, rest ? String(rest).padStart(3, '0') : '');
  });
  return [toInstant, ...temporalToTemporal(INSTANT, to, settings)];
}
