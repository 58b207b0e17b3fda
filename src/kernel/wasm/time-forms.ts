// Tells the dates and times that mean the same to every reader: ISO 8601's, with seconds, and with no zone but UTC.

import { byteAt, SPACE } from './bytes';
import { afterDigits, daysInMonth, digitsAt, MINUS, POINT, ZERO } from './digits';
import { COLON } from './json-values';
import { DATE, DATETIME, FAR, INSTANT, RESPELLED, TEXT, TIME } from './profile-codes';

const UPPER_T: i32 = 0x54;
const UPPER_Z: i32 = 0x5a;
const DATE_LENGTH: usize = 10;
const TIME_LENGTH: usize = 8;
const MOST_DECIMALS: usize = 6;
// The places of the digits in yyyy-MM-dd and in HH:mm:ss.
const DATE_DIGITS: u32 = 0b1101101111;
const TIME_DIGITS: u32 = 0b11011011;
// +00 and +00:00, as little-endian numbers.
const UTC_HOURS: u32 = 0x30302b;
const UTC_MINUTES: u32 = 0x30303a;

/** The digits in the last value's fraction of a second. */
export let secondsScale: usize = 0;
let hasZeroFraction = false;

export function timeForms(start: usize, end: usize): i32 {
  secondsScale = 0;
  const digits = inline.always(digitsAt(start));
  if (byteAt(start + 2) === COLON) return afterTime(start, end, digits) === end ? TIME : TEXT;
  if (end - start < DATE_LENGTH || (digits & DATE_DIGITS) !== DATE_DIGITS) return TEXT;
  const year = pairAt(start) * 100 + pairAt(start + 2);
  const month = pairAt(start + 5);
  const day = pairAt(start + 8);
  if (byteAt(start + 4) !== MINUS || byteAt(start + 7) !== MINUS) return TEXT;
  if (year === 0 || u32(month - 1) >= 12 || day === 0 || (day > 28 && day > daysInMonth(year, month)))
    return TEXT;
  if (end - start === DATE_LENGTH) return DATE;

  const separator = byteAt(start + DATE_LENGTH);
  const zone = inline.always(afterTime(start + DATE_LENGTH + 1, end, digits >> u32(DATE_LENGTH + 1)));
  if (zone === 0 || (separator !== SPACE && separator !== UPPER_T)) return TEXT;
  if (zone === end) return separator === SPACE && !hasZeroFraction ? DATETIME : DATETIME | RESPELLED;
  return isUtc(zone, end) ? INSTANT | RESPELLED | (year < 1971 || year > 2037 ? FAR : 0) : TEXT;
}

/** Where a time of day ends, or 0 if there is none. `digits` has a bit for each digit from its start on. */
function afterTime(start: usize, end: usize, digits: u32): usize {
  const point = start + TIME_LENGTH;
  if (point > end || (digits & TIME_DIGITS) !== TIME_DIGITS) return 0;
  if (byteAt(start + 2) !== COLON || byteAt(start + 5) !== COLON) return 0;
  if (pairAt(start) > 23 || byteAt(start + 3) > ZERO + 5 || byteAt(start + 6) > ZERO + 5) return 0;
  hasZeroFraction = false;
  if (point === end || byteAt(point) !== POINT) return point;
  const after = min(afterDigits(point + 1), end);
  secondsScale = after - point - 1;
  let last = after - 1;
  while (byteAt(last) === ZERO) last--;
  hasZeroFraction = last === point;
  return secondsScale - 1 < MOST_DECIMALS ? after : 0;
}

function isUtc(zone: usize, end: usize): bool {
  if (end - zone === 1) return byteAt(zone) === UPPER_Z;
  if ((load<u32>(zone) & 0xffffff) !== UTC_HOURS) return false;
  return end - zone === 3 || (end - zone === 6 && (load<u32>(zone + 3) & 0xffffff) === UTC_MINUTES);
}

function pairAt(at: usize): i32 {
  return (byteAt(at) - ZERO) * 10 + byteAt(at + 1) - ZERO;
}
