// The spans of one column's values: from a dictionary, and into a table of rows.

import { BLOCK, copy } from './bytes';
import { CELL, endOf, startOf } from './cells';
import { DECLINED, OUTPUT_FULL } from './codes';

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

/**
 * Copies the text of one entry for each span, which gets its places in the output. An entry that is NULL gives an empty
 * text. Returns where the texts end, or `OUTPUT_FULL`, or `DECLINED` for an index that has no entry.
 */
export function copyEntries(
  bytes: usize,
  entries: usize,
  entryCount: u32,
  index: usize,
  span: usize,
  spansEnd: usize,
  output: usize,
  outputEnd: usize,
): usize {
  let to = output;
  for (; span + CELL <= spansEnd; span += CELL, index += 4) {
    if (load<u32>(index) >= entryCount) return DECLINED;
    const entry = entries + load<u32>(index) * CELL;
    const start = startOf(entry, bytes);
    const end = endOf(entry, bytes);
    if (outputEnd - to < end - start + BLOCK) return OUTPUT_FULL;
    store<u32>(span, to - output);
    to = inline.always(copy(start, end, to));
    store<u32>(span, to - output, 4);
  }
  return to;
}
