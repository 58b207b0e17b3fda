import { BadValue } from '../convert.js';
import { DATE_LENGTH, DATETIME_LENGTH, DAY, fromEpochDay, isRealDate, toEpochDay } from './calendar.js';

// These functions work on bytes because every TIMESTAMP cell passes through them, often twice.

const ZERO = 0x30;
const NINE = 0x39;
const MINUS = 0x2d;
const POINT = 0x2e;
const SPACE = 0x20;
const COLON = 0x3a;
const LAYOUT = Buffer.from('0000-00-00 00:00:00.000000000');
const LONGEST_FRACTION = '.123456789'.length;
const scratch = Buffer.from('0000-00-00 00:00:00'.padEnd(DATETIME_LENGTH + LONGEST_FRACTION));
const scratchViews = Array.from({ length: LONGEST_FRACTION + 1 }, (_, extra) =>
  scratch.subarray(0, DATETIME_LENGTH + extra),
);
const scratchDate = scratch.subarray(0, DATE_LENGTH);

function twoDigits(bytes: Uint8Array, at: number): number {
  return (bytes[at] - ZERO) * 10 + bytes[at + 1] - ZERO;
}

/** The value of two digits, or 100 if either byte is no digit. */
function checkedDigits(bytes: Uint8Array, at: number): number {
  const tens = bytes[at] ^ ZERO;
  const ones = bytes[at + 1] ^ ZERO;
  return tens < 10 && ones < 10 ? tens * 10 + ones : 100;
}

function putTwoDigits(at: number, value: number): void {
  scratch[at] = ZERO + ((value / 10) | 0);
  scratch[at + 1] = ZERO + (value % 10);
}

/** Whether a date cell is one of PostgreSQL's: infinite, BC or past 9999. */
export function isBeyondCalendar(bytes: Uint8Array, start: number, end: number): boolean {
  return bytes[start + 4] !== MINUS || bytes[end - 1] > NINE;
}

/** Whether any text is a real date, or date and time, in canonical form but for the `separator` between the two. */
export function isCanonical(bytes: Uint8Array, start: number, end: number, separator = SPACE): boolean {
  const length = end - start;
  if (
    length !== DATE_LENGTH &&
    (length < DATETIME_LENGTH || length > LAYOUT.length || bytes[end - 1] === POINT)
  )
    return false;
  if (bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return false;
  const century = checkedDigits(bytes, start);
  const year = checkedDigits(bytes, start + 2);
  const month = checkedDigits(bytes, start + 5);
  if (century > 99 || year > 99 || !isRealDate(century * 100 + year, month, checkedDigits(bytes, start + 8)))
    return false;
  if (length === DATE_LENGTH) return true;
  if (bytes[start + 10] !== separator || bytes[start + 13] !== COLON || bytes[start + 16] !== COLON)
    return false;
  if (length > DATETIME_LENGTH && bytes[start + DATETIME_LENGTH] !== POINT) return false;
  for (let at = start + DATETIME_LENGTH + 1; at < end; at++)
    if (bytes[at] < ZERO || bytes[at] > NINE) return false;
  return (
    checkedDigits(bytes, start + 11) < 24 &&
    checkedDigits(bytes, start + 14) < 60 &&
    checkedDigits(bytes, start + 17) < 60
  );
}

/** A canonical date with the time 00:00:00, in a buffer that the next call reuses. */
export function atMidnight(bytes: Uint8Array, start: number): Buffer {
  for (let i = 0; i < DATETIME_LENGTH; i++) scratch[i] = i < DATE_LENGTH ? bytes[start + i] : LAYOUT[i];
  return scratchViews[0];
}

/** The date of a canonical datetime, in a buffer that the next call reuses. */
export function dateOf(bytes: Uint8Array, start: number): Buffer {
  for (let i = 0; i < DATE_LENGTH; i++) scratch[i] = bytes[start + i];
  return scratchDate;
}

/** The whole seconds from 1970 to a canonical date or datetime, read as UTC. NaN for one off the calendar. */
export function secondsOf(bytes: Uint8Array, start: number, end: number): number {
  if (isBeyondCalendar(bytes, start, end)) return NaN;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const midnight = toEpochDay(year, twoDigits(bytes, start + 5), twoDigits(bytes, start + 8)) * DAY;
  if (end - start === DATE_LENGTH) return midnight;
  const minutes = twoDigits(bytes, start + 11) * 60 + twoDigits(bytes, start + 14);
  return midnight + minutes * 60 + twoDigits(bytes, start + 17);
}

/** An instant's cell with a Z for UTC. One off the calendar stays as it is. */
export function markedUtc(bytes: Buffer, start: number, end: number): string {
  return bytes.toString('utf8', start, end) + (Number.isNaN(secondsOf(bytes, start, end)) ? '' : 'Z');
}

/** A canonical datetime at `seconds` with the fraction of the given cell, in a buffer that the next call reuses. */
export function withSeconds(seconds: number, bytes: Uint8Array, start: number, end: number): Buffer {
  const epochDay = Math.floor(seconds / DAY);
  const time = seconds - epochDay * DAY;
  const { year, month, day } = fromEpochDay(epochDay);
  if (!(year >= 0 && year <= 9999)) throw new BadValue('the date is outside the years 0 to 9999');
  putTwoDigits(0, (year / 100) | 0);
  putTwoDigits(2, year % 100);
  putTwoDigits(5, month);
  putTwoDigits(8, day);
  putTwoDigits(11, (time / 3600) | 0);
  putTwoDigits(14, ((time / 60) | 0) % 60);
  putTwoDigits(17, time % 60);
  const extra = Math.max(0, end - start - DATETIME_LENGTH);
  for (let i = DATETIME_LENGTH; i < DATETIME_LENGTH + extra; i++) scratch[i] = bytes[start + i];
  return scratchViews[extra];
}

/** The canonical text of a datetime. `fraction` is the digits after the point, if any. */
export function formatDateTime(seconds: number, fraction = ''): string {
  return withSeconds(seconds, scratch, 0, 0).toString('latin1') + (fraction && `.${fraction}`);
}
