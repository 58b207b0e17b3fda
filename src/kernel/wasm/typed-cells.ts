// Canonical text as the numbers that servers take. Each function says whether the text has its form, and sets its parts.

import { byteAt } from './bytes';
import { digitsEnd, MINUS, POINT, powerOfTen, readDigits, WORD_DIGITS, ZERO } from './decimal-digits';

export const DATE_BYTES: usize = 10;
export const CLOCK_BYTES: usize = 8;
const MOST_DECIMALS: usize = 6;
const COLON: i32 = 0x3a;
const NOT_DIGITS: u32 = 0xffff;

export let integer: i64 = 0;
export let year: u32 = 0;
export let month: u32 = 0;
export let day: u32 = 0;
export let hour: u32 = 0;
export let minute: u32 = 0;
export let second: u32 = 0;
export let microseconds: u32 = 0;

export function readInteger(at: usize, end: usize): bool {
  const isNegative = byteAt(at) === MINUS;
  at += usize(isNegative);
  if (at >= end || end - at > usize(WORD_DIGITS)) return false;
  const value = inline.always(readDigits(0, at, end));
  integer = isNegative ? -i64(value) : i64(value);
  return digitsEnd === end && value <= u64(i64.MAX_VALUE) + u64(isNegative);
}

/** Any month may have 31 days here. Zero dates are left to text, where the server decides. */
export function readDate(at: usize): bool {
  year = twoDigits(at) * 100 + twoDigits(at + 2);
  month = twoDigits(at + 5);
  day = twoDigits(at + 8);
  return (
    year - 1 < 9999 && month - 1 < 12 && day - 1 < 31 && byteAt(at + 4) === MINUS && byteAt(at + 7) === MINUS
  );
}

export function readClock(at: usize, end: usize): bool {
  const point = at + CLOCK_BYTES;
  if (point > end || byteAt(at + 2) !== COLON || byteAt(at + 5) !== COLON) return false;
  hour = twoDigits(at);
  minute = twoDigits(at + 3);
  second = twoDigits(at + 6);
  microseconds = 0;
  if (hour > 23 || minute > 59 || second > 59) return false;
  if (point === end) return true;
  const decimals = end - point - 1;
  if (byteAt(point) !== POINT || decimals - 1 >= MOST_DECIMALS) return false;
  microseconds = u32(readDigits(0, point + 1, end) * powerOfTen(i32(MOST_DECIMALS - decimals)));
  return digitsEnd === end;
}

function twoDigits(at: usize): u32 {
  const tens = u32(byteAt(at) - ZERO);
  const ones = u32(byteAt(at + 1) - ZERO);
  return max(tens, ones) > 9 ? NOT_DIGITS : tens * 10 + ones;
}
