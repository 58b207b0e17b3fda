// Rows as the parameters of MySQL's prepared statements.

import { byteAt, copy, putByte, SPACE } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { AS_DATE, AS_DATETIME, AS_INTEGER, DECLINED, OUTPUT_FULL } from './codes';
import { COLUMN, limitOf, mostInRow, passes, sizeOfColumns } from './room';

// A column's second number is the type in which it is sent.

const MISFIT: usize = 0;
const MINUS: i32 = 0x2d;
const POINT: i32 = 0x2e;
const COLON: i32 = 0x3a;
const NOT_DIGITS: u32 = 0xffff;

export let declinedColumn: usize = 0;

/**
 * Returns where the rows end, `OUTPUT_FULL`, or `DECLINED` if `declinedColumn` has a value that only text can carry.
 * With `hasNullBits`, the rows follow a bitmap of their NULLs. Without, each cell starts with a byte that says whether
 * it is one, as in MariaDB's bulk statements.
 */
export function encodeParameters(
  bytes: usize,
  cells: usize,
  rowCount: usize,
  width: usize,
  to: usize,
  outputEnd: usize,
  columns: usize,
  columnCount: usize,
  hasNullBits: bool,
): usize {
  // A cell may say whether it is NULL, and its length. No number or date is that much longer than its text.
  const limit = limitOf(outputEnd, i64(columnCount) * (1 + 9));
  const most = mostInRow(cells, rowCount * width, columnCount);
  const nulls: usize = hasNullBits ? to : 0;
  if (hasNullBits) {
    const nullBytes = (rowCount * columnCount + 7) >> 3;
    if (passes(limit, to, i64(nullBytes))) return OUTPUT_FULL;
    memory.fill(nulls, 0, nullBytes);
    to += nullBytes;
  }
  const lastColumn = columns + columnCount * COLUMN;
  let bit: usize = 0;
  for (let row: usize = 0; row < rowCount; row++, cells += width * CELL) {
    if (passes(limit, to, most) && passes(limit, to, sizeOfColumns(cells, columns, lastColumn)))
      return OUTPUT_FULL;
    for (let column = columns; column < lastColumn; column += COLUMN, bit++) {
      const cell = cells + load<usize>(column) * CELL;
      if (!nulls) to = putByte(i32(isNull(cell)), to);
      else if (isNull(cell)) putByte(byteAt(nulls + (bit >> 3)) | (1 << (i32(bit) & 7)), nulls + (bit >> 3));
      if (isNull(cell)) continue;
      const start = startOf(cell, bytes);
      const end = endOf(cell, bytes);
      const type = load<i32>(column, 4);
      if (type === AS_INTEGER) to = putInteger(start, end, to);
      else if (type === AS_DATE) to = end - start === 10 ? putDate(start, putByte(4, to)) : MISFIT;
      else if (type === AS_DATETIME) to = putDateTime(start, end, to);
      else to = copy(start, end, putLength(end - start, to));
      if (to !== MISFIT) continue;
      declinedColumn = (column - columns) / COLUMN;
      return DECLINED;
    }
  }
  return to;
}

function putLength(length: usize, to: usize): usize {
  if (length < 0xfb) return putByte(i32(length), to);
  store<u64>(to, u64(length), 1);
  if (length < 1 << 16) return putByte(0xfc, to) + 2;
  return length < 1 << 24 ? putByte(0xfd, to) + 3 : putByte(0xfe, to) + 8;
}

function putInteger(at: usize, end: usize, to: usize): usize {
  const isNegative = byteAt(at) === MINUS;
  if (isNegative) at++;
  // Nineteen digits cannot overflow 64 bits without a sign.
  if (at >= end || end - at > 19) return MISFIT;
  let value: u64 = 0;
  for (; at < end; at++) {
    const digit = u32(byteAt(at) - 0x30);
    if (digit > 9) return MISFIT;
    value = value * 10 + digit;
  }
  if (value > u64(i64.MAX_VALUE) + u64(isNegative)) return MISFIT;
  store<i64>(to, isNegative ? -i64(value) : i64(value));
  return to + 8;
}

function twoDigits(at: usize): u32 {
  const tens = u32(byteAt(at) - 0x30);
  const ones = u32(byteAt(at + 1) - 0x30);
  return max(tens, ones) > 9 ? NOT_DIGITS : tens * 10 + ones;
}

/** Zero dates are left to text, where the server's `sql_mode` decides. */
function putDate(at: usize, to: usize): usize {
  const year = twoDigits(at) * 100 + twoDigits(at + 2);
  const month = twoDigits(at + 5);
  const day = twoDigits(at + 8);
  if (year - 1 >= 9999 || month - 1 >= 12 || day - 1 >= 31) return MISFIT;
  if (byteAt(at + 4) !== MINUS || byteAt(at + 7) !== MINUS) return MISFIT;
  store<u32>(to, year | (month << 16) | (day << 24));
  return to + 4;
}

function putDateTime(at: usize, end: usize, to: usize): usize {
  const length = end - at;
  const hasFraction = length > 20 && length <= 26 && byteAt(at + 19) === POINT;
  if (length !== 19 && !hasFraction) return MISFIT;
  if (byteAt(at + 10) !== SPACE || byteAt(at + 13) !== COLON || byteAt(at + 16) !== COLON) return MISFIT;
  const hour = twoDigits(at + 11);
  const minute = twoDigits(at + 14);
  const second = twoDigits(at + 17);
  to = putDate(at, putByte(hasFraction ? 11 : 7, to));
  if (to === MISFIT || hour > 23 || minute > 59 || second > 59) return MISFIT;
  store<u32>(to, hour | (minute << 8) | (second << 16));
  if (!hasFraction) return to + 3;
  let microseconds: u32 = 0;
  for (let place = at + 20; place < at + 26; place++) {
    const digit = place < end ? u32(byteAt(place) - 0x30) : 0;
    if (digit > 9) return MISFIT;
    microseconds = microseconds * 10 + digit;
  }
  store<u32>(to, microseconds, 3);
  return to + 7;
}
