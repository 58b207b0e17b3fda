// Dates and times between canonical text and counts from 1970. Years start on 1 March here, which puts the leap day last.

import { byteAt, putByte, SPACE } from './bytes';
import {
  fourDigits,
  POINT,
  powerOfTen,
  readNatural,
  spreadDigits,
  TEN_TO_8,
  ZERO,
  ZEROS,
} from './decimal-digits';
import { daysInMonth, MINUS } from './digits';
import { OUTSIDE_DAY, OUTSIDE_YEARS } from './plain-codes';

export const DAY: i64 = 86_400;
/** INT96 counts Julian days. This one is 1970-01-01. */
export const JULIAN_EPOCH: i64 = 2_440_588;
export const NANOSECOND_DIGITS: i32 = 9;
export const DATE_LENGTH: usize = 10;

const TIME_LENGTH: usize = 8;
const COLON: i32 = 0x3a;
const DAYS_IN_400_YEARS: u32 = 146_097;
const DAYS_IN_4_YEARS: u32 = 1461;
/** From 1 March of the year -400, so that no count is negative. */
const EPOCH_DAY: i64 = 719_468 + 146_097;
// 0000-01-01 and 9999-12-31.
const FIRST_DAY: i64 = -719_528;
const LAST_DAY: i64 = 2_932_896;
// "-00-00" and "00:00:00" as little-endian numbers.
const DAY_LAYOUT: u64 = 0x30302d30302d;
const TIME_LAYOUT: u64 = 0x30303a30303a3030;
const DIGIT_BITS: u64 = 0x0f0f0f0f0f0f0f0f;

/** The end of a date's text, for each day of the year. */
const MONTHS_AND_DAYS = memory.data(366 * 8);

for (let dayOfYear: u32 = 0; dayOfYear < 366; dayOfYear++) {
  const marchMonth = (dayOfYear * 5 + 2) / 153;
  const digits = (((marchMonth + 2) % 12) + 1) * 100_000 + (dayOfYear - daysBefore(marchMonth) + 1) * 100;
  store<u64>(dayOfYear * 8, DAY_LAYOUT | spreadDigits(digits), MONTHS_AND_DAYS);
}

function floorOf(count: i64, unit: i64): i64 {
  const quotient = count / unit;
  return quotient - i64(quotient * unit > count);
}

export function putDate(epochDay: i64, to: usize): usize {
  if (epochDay < FIRST_DAY || epochDay > LAST_DAY) return OUTSIDE_YEARS;
  const inCenturies = u32(epochDay + EPOCH_DAY) * 4 + 3;
  const inYears = (inCenturies % DAYS_IN_400_YEARS) | 3;
  const dayOfYear = (inYears % DAYS_IN_4_YEARS) / 4;
  const year = (inCenturies / DAYS_IN_400_YEARS) * 100 + inYears / DAYS_IN_4_YEARS - 400;
  store<u32>(to, u32(fourDigits(year + u32(dayOfYear >= daysBefore(10))) | ZEROS));
  store<u32>(to, load<u32>(dayOfYear * 8, MONTHS_AND_DAYS), 4);
  store<u16>(to, load<u16>(dayOfYear * 8, MONTHS_AND_DAYS + 4), 8);
  return to + DATE_LENGTH;
}

/** `ticks` count units of 10 ** -`scale` seconds from midnight. */
export function putTime(ticks: i64, scale: i32, to: usize): usize {
  const unit = powerOfTen(scale);
  const seconds = u64(ticks) / unit;
  if (seconds > u64(DAY)) return OUTSIDE_DAY;
  return putFraction(u64(ticks) - seconds * unit, scale, putClock(u32(seconds), to));
}

/** `ticks` count from the start of `epochDay`. */
export function putTimestamp(epochDay: i64, ticks: i64, scale: i32, to: usize): usize {
  const unit = i64(powerOfTen(scale));
  // Dividing by a constant is far quicker.
  const seconds = scale === 6 ? inline.always(floorOf(ticks, 1_000_000)) : floorOf(ticks, unit);
  const days = inline.always(floorOf(seconds, DAY));
  const end = inline.always(putDate(epochDay + days, to));
  if (end === OUTSIDE_YEARS) return end;
  to = inline.always(putClock(u32(seconds - days * DAY), putByte(SPACE, end)));
  return inline.always(putFraction(u64(ticks - seconds * unit), scale, to));
}

/** Without trailing zeros, and nothing at all for 0. */
export function putFraction(ticks: u64, scale: i32, to: usize): usize {
  if (ticks === 0) return to;
  const nanos = ticks * powerOfTen(NANOSECOND_DIGITS - scale);
  const rest = spreadDigits(u32(nanos % TEN_TO_8));
  store<u8>(to, POINT);
  store<u8>(to, ZERO + i32(nanos / TEN_TO_8), 1);
  store<u64>(to, rest | ZEROS, 2);
  return to + 10 - usize(clz(rest) >> 3);
}

/** Whether a date cell starts with a day of the years 0 to 9999. MySQL and PostgreSQL have others. */
export function isRealDate(at: usize): bool {
  const head = pairsAt(at);
  const month = i32(u8(head >> 40));
  const year = i32(u8(head)) * 100 + i32(u8(head >> 16));
  return byteAt(at + 4) === MINUS && u32(month - 1) < 12 && dayAt(at) - 1 < u32(daysInMonth(year, month));
}

/** Whether a time cell, or the rest of a datetime, is within one day and has at most `scale` decimals. */
export function isTimeOfDay(at: usize, end: usize, scale: i32): bool {
  const hasClock = byteAt(at + 2) === COLON && u8(pairsAt(at)) < 24;
  // A year BC puts letters at the end.
  return hasClock && end - at - TIME_LENGTH <= usize(scale + 1) && byteAt(end - 1) < COLON;
}

/** The days from 1970 to a real date. */
export function readDate(at: usize): i64 {
  const head = pairsAt(at);
  const month = u32(u8(head >> 40));
  const day = dayAt(at);
  const isNextYear = u32(month <= 2);
  const year = u32(u8(head)) * 100 + u32(u8(head >> 16)) + 400 - isNextYear;
  const daysBeforeYear = (year * DAYS_IN_4_YEARS) / 4 - year / 100 + year / 400;
  return i64(daysBeforeYear + daysBefore(month + isNextYear * 12 - 3) + day - 1) - EPOCH_DAY;
}

/** A time of day with at most `scale` decimals, in units of the last of those. No text is midnight. */
export function readTime(at: usize, end: usize, scale: i32): i64 {
  if (at >= end) return 0;
  const clock = pairsAt(at);
  const seconds = (u64(u8(clock)) * 60 + u64(u8(clock >> 24))) * 60 + u64(u8(clock >> 48));
  const fraction = at + TIME_LENGTH + 1;
  if (fraction >= end) return i64(seconds * powerOfTen(scale));
  const count = min(i32(end - fraction), scale);
  return i64(
    seconds * powerOfTen(scale) + readNatural(fraction, fraction + count) * powerOfTen(scale - count),
  );
}

function dayAt(at: usize): u32 {
  return u32((byteAt(at + 8) - ZERO) * 10 + byteAt(at + 9) - ZERO);
}

function daysBefore(marchMonth: u32): u32 {
  return (marchMonth * 153 + 2) / 5;
}

function putClock(seconds: u32, to: usize): usize {
  const hours = seconds / 3600;
  const minutes = seconds / 60;
  const rest = fourDigits((minutes - hours * 60) * 100 + seconds - minutes * 60);
  store<u64>(to, TIME_LAYOUT | (fourDigits(hours) >> 16) | ((rest & 0xffff) << 24) | ((rest >> 16) << 48));
  return to + TIME_LENGTH;
}

/** Each byte is the value of the two digits that start there. */
function pairsAt(at: usize): u64 {
  const digits = load<u64>(at) & DIGIT_BITS;
  return digits * 10 + (digits >> 8);
}
