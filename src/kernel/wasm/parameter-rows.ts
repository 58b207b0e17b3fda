// Rows as the parameters of MySQL's prepared statements.

import { byteAt, copy, putByte, SPACE } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { AS_DATE, AS_DATETIME, AS_INTEGER, DECLINED, OUTPUT_FULL } from './codes';
import { COLUMN, limitOf, mostInRow, passes, sizeOfColumns } from './room';
import { CLOCK_BYTES, DATE_BYTES, day, hour, integer, microseconds, minute, month } from './typed-cells';
import { readClock, readDate, readInteger, second, year } from './typed-cells';

// A column's second number is the type in which it is sent.

const MISFIT: usize = 0;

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
      else if (type === AS_DATE) to = end - start === DATE_BYTES ? putDate(start, putByte(4, to)) : MISFIT;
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
  if (!readInteger(at, end)) return MISFIT;
  store<i64>(to, integer);
  return to + 8;
}

function putDate(at: usize, to: usize): usize {
  if (!readDate(at)) return MISFIT;
  store<u32>(to, year | (month << 16) | (day << 24));
  return to + 4;
}

function putDateTime(at: usize, end: usize, to: usize): usize {
  const clock = at + DATE_BYTES + 1;
  if (!readClock(clock, end) || byteAt(clock - 1) !== SPACE) return MISFIT;
  const hasFraction = end - clock > CLOCK_BYTES;
  to = putDate(at, putByte(hasFraction ? 11 : 7, to));
  if (to === MISFIT) return MISFIT;
  store<u32>(to, hour | (minute << 8) | (second << 16));
  store<u32>(to, microseconds, 3);
  return to + (hasFraction ? 7 : 3);
}
