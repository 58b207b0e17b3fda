// An encoder is told where its output ends. Before each row it asks whether the most that the row could take fits.
// The sums have 64 bits, since a huge cell's escaped size may not fit in 32.

import { BLOCK } from './bytes';
import { CELL, longestAmong, sizeOf } from './cells';

/** A column that is sent to a database is two numbers, of which the first is its index in a row. */
export const COLUMN: usize = 8;

/** The last place from which `fixed` bytes can still be written, in whole blocks. It may be negative. */
export function limitOf(outputEnd: usize, fixed: i64): i64 {
  return i64(outputEnd) - fixed - i64(BLOCK);
}

export function passes(limit: i64, to: usize, count: i64): bool {
  return i64(to) + count > limit;
}

/** The bytes in a row's cells. */
export function sizeOfRow(cells: usize, width: usize): i64 {
  let size: i64 = 0;
  for (let column: usize = 0; column < width; column++) size += sizeOf(cells + column * CELL);
  return size;
}

/** The bytes that these columns have in a row. */
export function sizeOfColumns(cells: usize, columns: usize, lastColumn: usize): i64 {
  let size: i64 = 0;
  for (let column = columns; column < lastColumn; column += COLUMN)
    size += sizeOf(cells + load<usize>(column) * CELL);
  return size;
}

/** No row has more bytes in so many columns. While there is room for that, rows need not be added up. */
export function mostInRow(cells: usize, cellCount: usize, columnCount: usize): i64 {
  return longestAmong(cells, cellCount) * i64(columnCount);
}
