// From the spans of one column's values to its cells in a table of rows.

import { CELL } from './cells';

/**
 * `cell` is the column's first. A row gets the next span plus `shift` if there are no `levels` or its level is `present`, and
 * otherwise NULL.
 */
export function placeCells(
  span: usize,
  shift: u32,
  levels: usize,
  present: u32,
  cell: usize,
  tableEnd: usize,
  rowWidth: usize,
): void {
  const shifts = (u64(shift) << 32) | u64(shift);
  for (let level = levels; cell + CELL <= tableEnd; cell += rowWidth * CELL, level += 4) {
    const hasValue = levels === 0 || load<u32>(level) === present;
    const pair = load<i64>(span);
    // All ones for NULL.
    store<i64>(cell, (pair + shifts) | (pair >> 63) | (i64(hasValue) - 1));
    span += usize(hasValue) * CELL;
  }
}
