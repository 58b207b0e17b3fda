// Rows in the binary format of PostgreSQL's COPY, whose numbers have their highest byte first.

import { byteAt, copy, putByte, SPACE } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { COPY_BOOL, COPY_BYTES, COPY_DATE, COPY_FLOAT4, COPY_FLOAT8, COPY_INSTANT, COPY_INT2 } from './codes';
import {
  COPY_INT4,
  COPY_INT8,
  COPY_JSONB,
  COPY_NUMERIC,
  COPY_TIME,
  COPY_TIMESTAMP,
  COPY_UUID,
} from './codes';
import { DECLINED, OUTPUT_FULL } from './codes';
import { digitsEnd, MINUS, POINT, powerOfTen, readDigits, ZERO } from './decimal-digits';
import { daysInMonth } from './digits';
import { readDouble } from './read-float';
import { COLUMN, limitOf, mostInRow, passes, sizeOfColumns } from './room';
import { DATE_BYTES, day, hour, integer, microseconds, minute, month } from './typed-cells';
import { readClock, readDate, readInteger, second, year } from './typed-cells';

// A column's second number is its type.

const MISFIT: usize = 0;
const LENGTH: usize = 4;
/** No value is this much longer than its text. */
const MOST_GROWTH: i64 = 16;
const LONGEST_NUMBER: usize = 300;
const UUID_BYTES: usize = 36;
/** A bit for each place in a UUID's text that has a hyphen. */
const UUID_HYPHENS: u64 = (1 << 8) | (1 << 13) | (1 << 18) | (1 << 23);
const JSONB_VERSION: i32 = 1;
const NEGATIVE_NUMERIC: i32 = 0x4000;
/** From 1 March of the year 0 to 1 January 2000, where the server's days start. */
const DAYS_BEFORE_EPOCH: i32 = 730_425;
const MICROSECONDS_A_DAY: i64 = 86_400_000_000;
/** The bits that a 32-bit float lacks. */
const FINER_BITS: u64 = (1 << 29) - 1;
const LETTER_Z: i32 = 0x5a;
const LOWER_A: i32 = 0x61;
// Texts as little-endian numbers.
const TRUE: u32 = 0x65757274;
const FALS: u32 = 0x736c6166;
const ALSE: u32 = 0x65736c61;

/** Returns where the rows end, `OUTPUT_FULL`, or `DECLINED` if a value is one that the server should read from text. */
export function encodeCopyRows(
  bytes: usize,
  cells: usize,
  rowCount: usize,
  width: usize,
  to: usize,
  outputEnd: usize,
  columns: usize,
  columnCount: usize,
): usize {
  const limit = limitOf(outputEnd, 2 + i64(columnCount) * (i64(LENGTH) + MOST_GROWTH));
  const most = mostInRow(cells, rowCount * width, columnCount);
  const lastColumn = columns + columnCount * COLUMN;
  for (let row: usize = 0; row < rowCount; row++, cells += width * CELL) {
    if (passes(limit, to, most) && passes(limit, to, sizeOfColumns(cells, columns, lastColumn)))
      return OUTPUT_FULL;
    to = put16(i32(columnCount), to);
    for (let column = columns; column < lastColumn; column += COLUMN) {
      const cell = cells + load<usize>(column) * CELL;
      if (isNull(cell)) {
        to = put32(-1, to);
        continue;
      }
      const value = to + LENGTH;
      const end = inline.always(
        putValue(load<i32>(column, 4), startOf(cell, bytes), endOf(cell, bytes), value),
      );
      if (end === MISFIT) return DECLINED;
      put32(i32(end - value), to);
      to = end;
    }
  }
  return to;
}

function putValue(type: i32, start: usize, end: usize, to: usize): usize {
  switch (type) {
    case COPY_BYTES:
      return copy(start, end, to);
    case COPY_JSONB:
      return copy(start, end, putByte(JSONB_VERSION, to));
    case COPY_INT2:
      return readInteger(start, end) && integer === i64(i16(integer)) ? put16(i32(integer), to) : MISFIT;
    case COPY_INT4:
      return readInteger(start, end) && integer === i64(i32(integer)) ? put32(i32(integer), to) : MISFIT;
    case COPY_INT8:
      return readInteger(start, end) ? put64(integer, to) : MISFIT;
    case COPY_FLOAT4:
    case COPY_FLOAT8:
      return putFloat(start, end, type === COPY_FLOAT4, to);
    case COPY_NUMERIC:
      return putNumeric(start, end, to);
    case COPY_BOOL:
      return putBool(start, end, to);
    case COPY_DATE:
      return end - start === DATE_BYTES && readRealDate(start) ? put32(daysSinceEpoch(), to) : MISFIT;
    case COPY_TIME:
      return readClock(start, end) ? put64(timeOfDay(), to) : MISFIT;
    case COPY_TIMESTAMP:
      return putTimestamp(start, end, to);
    case COPY_INSTANT:
      return end > start && byteAt(end - 1) === LETTER_Z ? putTimestamp(start, end - 1, to) : MISFIT;
    case COPY_UUID:
      return putUuid(start, end, to);
    default:
      return MISFIT;
  }
}

function put16(value: i32, to: usize): usize {
  store<u16>(to, bswap(u16(value)));
  return to + 2;
}

function put32(value: i32, to: usize): usize {
  store<i32>(to, bswap(value));
  return to + 4;
}

function put64(value: i64, to: usize): usize {
  store<i64>(to, bswap(value));
  return to + 8;
}

function putBool(start: usize, end: usize, to: usize): usize {
  if (end - start === 4 && load<u32>(start) === TRUE) return putByte(1, to);
  return end - start === 5 && load<u32>(start) === FALS && load<u32>(start, 1) === ALSE
    ? putByte(0, to)
    : MISFIT;
}

/** The server refuses what overflows or underflows, so only normal floats and plain zeros pass. */
function putFloat(start: usize, end: usize, isSingle: bool, to: usize): usize {
  const first = start + usize(byteAt(start) === MINUS);
  if (first >= end || !isDigit(first) || !isDigit(end - 1)) return MISFIT;
  const value = readDouble(start, end);
  const least = isSingle ? f64(f32.MIN_NORMAL_VALUE) : f64.MIN_NORMAL_VALUE;
  const most = isSingle ? f64(f32.MAX_VALUE) : f64.MAX_VALUE;
  if (!(abs(value) >= least && abs(value) <= most) && !(value === 0 && isPlainZero(first, end)))
    return MISFIT;
  if (!isSingle) return put64(reinterpret<i64>(value), to);
  // Halfway between two 32-bit floats, the text decides and no longer the 64-bit one.
  const isHalfway = (reinterpret<u64>(value) & FINER_BITS) === (FINER_BITS >> 1) + 1;
  return isHalfway ? MISFIT : put32(reinterpret<i32>(f32(value)), to);
}

function isDigit(at: usize): bool {
  return u32(byteAt(at) - ZERO) <= 9;
}

function isPlainZero(at: usize, end: usize): bool {
  while (at < end && (byteAt(at) === ZERO || byteAt(at) === POINT)) at++;
  return at === end;
}

/** Groups of four digits from the point outwards, after their count, the first one's weight, the sign and the scale. */
function putNumeric(start: usize, end: usize, to: usize): usize {
  const isNegative = byteAt(start) === MINUS;
  const first = start + usize(isNegative);
  if (first >= end || end - first > LONGEST_NUMBER) return MISFIT;
  const point = endOfDigits(first, end);
  const hasFraction = point + 1 < end && byteAt(point) === POINT && endOfDigits(point + 1, end) === end;
  if (point === first || (point < end && !hasFraction)) return MISFIT;
  const wholeGroups = i32(point - first + 3) >> 2;
  const scale = hasFraction ? i32(end - point - 1) : 0;
  to = put16(wholeGroups - 1, put16(wholeGroups + ((scale + 3) >> 2), to));
  to = put16(scale, put16(isNegative ? NEGATIVE_NUMERIC : 0, to));
  for (let at = first, next = point - usize(wholeGroups - 1) * 4; at < point; at = next, next += 4)
    to = put16(i32(readDigits(0, at, next)), to);
  for (let at = point + 1; at < end; at += 4) {
    const next = min(at + 4, end);
    to = put16(i32(readDigits(0, at, next) * powerOfTen(i32(at + 4 - next))), to);
  }
  return to;
}

function endOfDigits(at: usize, end: usize): usize {
  readDigits(0, at, end);
  return digitsEnd;
}

function putTimestamp(start: usize, end: usize, to: usize): usize {
  const space = start + DATE_BYTES;
  if (!readClock(space + 1, end) || byteAt(space) !== SPACE || !readRealDate(start)) return MISFIT;
  return put64(i64(daysSinceEpoch()) * MICROSECONDS_A_DAY + timeOfDay(), to);
}

function readRealDate(at: usize): bool {
  return readDate(at) && (day <= 28 || i32(day) <= daysInMonth(year, month));
}

/** With years that start in March, a leap day comes last, and the months before it follow one formula. */
function daysSinceEpoch(): i32 {
  const years = year - u32(month <= 2);
  const months = (month + 9) % 12;
  const leapDays = years / 4 - years / 100 + years / 400;
  return i32(years * 365 + leapDays + (153 * months + 2) / 5 + day - 1) - DAYS_BEFORE_EPOCH;
}

function timeOfDay(): i64 {
  return i64((hour * 60 + minute) * 60 + second) * 1_000_000 + i64(microseconds);
}

function putUuid(start: usize, end: usize, to: usize): usize {
  if (end - start !== UUID_BYTES) return MISFIT;
  for (let at = start; at < end; at += 2) {
    if ((UUID_HYPHENS >> u64(at - start)) & 1 && byteAt(at++) !== MINUS) return MISFIT;
    const byte = (hexValue(byteAt(at)) << 4) | hexValue(byteAt(at + 1));
    if (byte < 0) return MISFIT;
    to = putByte(byte, to);
  }
  return to;
}

/** It is -1 for any other byte. */
function hexValue(byte: i32): i32 {
  if (u32(byte - ZERO) <= 9) return byte - ZERO;
  const letter = (byte | SPACE) - LOWER_A;
  return u32(letter) < 6 ? letter + 10 : -1;
}
