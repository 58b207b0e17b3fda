// Dates in the form that their field reads, and no finer than it keeps.

import { findTimeZone, firstInstant, withSeconds, zeroDateToNull, type TimeZone } from 'datax-ts/files';
import {
  BadValue,
  chooseCast,
  DataxError,
  dates,
  screened,
  secondsOf,
  textRule,
  type Column,
  type ColumnSettings,
  type Rule,
} from 'datax-ts/plugin';
import { refuse, type Field } from './layout.js';
import type { Mapping } from './mappings.js';
import { inTurn, type Policy } from './policy.js';

const ISO_FORMAT = /^(strict_)?date_optional_time(_nanos)?$|^iso8601$/;
const CLOCK_FORMAT = /^(?:yyyy|uuuu)-MM-dd( HH:mm:ss(\.S+)?)?$/;
const READ_BY_DEFAULT = /^(\d{4}-\d\d-\d\d(T|$)|\d{11,}$)/;
const NAMES_ITS_ZONE = /[XZz]|^epoch/;
const CLOCK_LENGTH = 'yyyy-MM-dd HH:mm:ss'.length;
const DAY_LENGTH = 'yyyy-MM-dd'.length;
const NANOS_END_SEC = Math.floor(2 ** 63 / 1e9);
const FRACTION_START = CLOCK_LENGTH + 1;
const LONGEST_ISO = '2024-02-29T23:30:00.123456789+08:00'.length;
const [SPACE, POINT, ZERO, LETTER_T] = Buffer.from(' .0T');

function secondsOnCalendar(bytes: Buffer, start: number, end: number): number {
  const seconds = secondsOf(bytes, start, end);
  if (Number.isNaN(seconds)) throw new BadValue('the date is not on the calendar of the years 0 to 9999');
  return seconds;
}

const refuseOffCalendar: Rule = (bytes, start, end) => void secondsOnCalendar(bytes, start, end);

/** Refuses a text whose seconds have more decimals than `scale`. */
function withinScale(scale: number, { lose }: Policy): Rule {
  const finer = new RegExp(`:\\d\\d[.,]\\d{${scale}}\\d*[1-9]`);
  return textRule((text) => {
    if (finer.test(text)) lose(`its field would cut it to ${scale} decimals of a second`);
    return undefined;
  });
}

const scaleOf = ({ type }: Mapping): number => (type === 'date_nanos' ? 9 : 3);

/** For a text that is sent as it is. The server refuses one that it cannot read. */
export const checkDateText = (mapping: Mapping, policy: Policy): Rule =>
  withinScale(scaleOf(mapping), policy);

/** Writes an instant as DataX does, such as `2024-02-29T23:30:00.000+08:00`. */
function toIso(zone: TimeZone, mapping: Mapping, { lose }: Policy): Rule {
  const scale = scaleOf(mapping);
  const suffixes = new Map<number, Buffer>([[0, Buffer.from('Z')]]);
  const text = Buffer.alloc(LONGEST_ISO);
  const ofLength = Array.from({ length: LONGEST_ISO + 1 }, (_, length) => text.subarray(0, length));
  return (bytes, start, end) => {
    const instant = secondsOnCalendar(bytes, start, end);
    if (scale === 9 && (instant < 0 || instant >= NANOS_END_SEC))
      throw new BadValue('date_nanos holds only the years 1970 to 2261. Give the field the type date');
    const exact = zone(instant);
    // An offset with seconds, as zones had long ago, is no part of the format.
    const offset = exact % 60 === 0 ? exact : 0;
    let suffix = suffixes.get(offset);
    if (suffix === undefined) {
      const clock = new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16);
      suffixes.set(offset, (suffix = Buffer.from((offset < 0 ? '-' : '+') + clock)));
    }
    const local = withSeconds(instant + offset, bytes, start, end);
    const kept = Math.min(local.length, FRACTION_START + scale);
    for (let at = kept; at < local.length; at++)
      if (local[at] !== ZERO) lose(`its field would cut it to ${scale} decimals of a second`);
    const length = Math.max(kept, FRACTION_START + 3);
    for (let at = 0; at < length; at++) text[at] = at < kept ? local[at] : ZERO;
    text[DAY_LENGTH] = LETTER_T;
    text[CLOCK_LENGTH] = POINT;
    text.set(suffix, length);
    return ofLength[length + suffix.length];
  };
}

function zoneOf(name: string): TimeZone {
  try {
    return findTimeZone(name);
  } catch {
    return refuse(`the timezone "${name}" is not a zone. Use a name like Asia/Shanghai`);
  }
}

function toInstant(from: Column, zone: TimeZone | undefined, settings: ColumnSettings): Rule[] {
  const to = { name: from.name, type: 'date', temporal: 'instant' } as const;
  if (!zone || from.type !== 'string' || NAMES_ITS_ZONE.test(from.format?.replace(/'.*?'/g, '') ?? 'Z'))
    return chooseCast(from, to, settings);
  const inZone: Rule = (bytes, start, end) => {
    const instant = firstInstant(zone, secondsOf(bytes, start, end));
    if (Number.isNaN(instant)) throw new BadValue("the clocks of the column's timezone skip this time");
    return withSeconds(instant, bytes, start, end);
  };
  return [...chooseCast(from, { ...to, temporal: 'datetime' }, settings), refuseOffCalendar, inZone];
}

/** The rules that make a column's cells the text of a date field. */
export function dateRules({ from: source, option }: Field, mapping: Mapping, policy: Policy): Rule[] {
  const { settings } = policy;
  const { name, origin, format: pattern = source.format, timezone } = option;
  const from = source.type === 'string' && !origin ? { ...source, format: pattern } : source;
  const formats = (mapping.format ?? 'date_optional_time').split('||');
  const takesIso = formats.some((format) => ISO_FORMAT.test(format));
  const isPlainText = from.type === 'string' && pattern === undefined;
  const asItIs = checkDateText(mapping, policy);
  const first = zeroDateToNull(from);
  // DataX sends these unchanged too, and the field's own format says what they mean.
  if (origin || from.type === 'long' || (isPlainText && mapping.format)) {
    const blankToNull = textRule((text) => (from.blankIsNull && text.trim() === '' ? null : undefined));
    return [...first, ...chooseCast(from, { name, type: 'string' }, settings), blankToNull, asItIs];
  }
  // A day has no zone, unless the job declares the type as DataX does.
  if (takesIso && from.temporal === 'date' && option.type === undefined) return [...first, refuseOffCalendar];
  const zone = timezone === undefined ? undefined : zoneOf(timezone);
  if (takesIso) {
    const rules = [...toInstant(from, zone, settings), toIso(zone ?? settings.zone, mapping, policy)];
    if (!isPlainText) return [...first, ...rules];
    const convert = inTurn(rules);
    // DataX sends such a text unchanged, and the server takes it for UTC if it has no offset.
    const isForServer = (bytes: Buffer, start: number, end: number): boolean =>
      (end - start === DAY_LENGTH || bytes[start + DAY_LENGTH] !== SPACE) &&
      READ_BY_DEFAULT.test(bytes.toString('latin1', start, end));
    const rule: Rule = (bytes, start, end, row) =>
      (isForServer(bytes, start, end) ? asItIs : convert)(bytes, start, end, row);
    return [screened(rule, dates({ from: ['yyyy-MM-dd'] }))];
  }
  const [clock, hasTime, fraction = '.'] =
    formats
      .map((format) => CLOCK_FORMAT.exec(format))
      .sort((a, b) => (b?.[0].length ?? 0) - (a?.[0].length ?? 0))[0] ?? [];
  if (clock) {
    const to: Column = { name, type: 'date', temporal: hasTime ? 'datetime' : 'date' };
    const digits = fraction.length - 1;
    const padded = textRule((text) => {
      const decimals = text.slice(FRACTION_START).padEnd(digits, '0');
      return text.slice(0, CLOCK_LENGTH) + (digits > 0 ? `.${decimals.slice(0, digits)}` : '');
    });
    const within = withinScale(Math.min(digits, scaleOf(mapping)), policy);
    return [...first, ...chooseCast(from, to, settings), refuseOffCalendar, within, padded];
  }
  if (formats.includes('epoch_millis')) {
    const instant: Column = { name, type: 'date', temporal: 'instant' };
    const cut = textRule((text) => text.slice(0, CLOCK_LENGTH + '.SSS'.length));
    const toMillis = chooseCast(instant, { name, type: 'long' }, settings);
    return [...first, ...toInstant(from, zone, settings), withinScale(3, policy), cut, ...toMillis];
  }
  throw new DataxError(
    'SCHEMA',
    `the field "${name}" reads only dates like ${mapping.format}. Have the reader give such text, and set "origin": true for the column`,
  );
}
