// A column's cells as 64-bit floats. Both steps for a number are long chains, which overlap far better in two loops than in one.

import { byteAt } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { DECLINED, OUTPUT_FULL } from './codes';
import { MINUS } from './decimal-digits';
import { MOST_POWER } from './float-powers';
import { exponent, readDouble, scan, significand, survivorOf } from './read-float';

const NINE: i32 = 0x39;
const STEP_ROWS: usize = 256;
// For each value of a step: its digits, its exponent, its sign, and its cell.
const NOTE: usize = 20;
const NOTES = memory.data(i32(STEP_ROWS * NOTE));

/** As `storeValues` does it. */
export function storeDoubles(
  isChecked: bool,
  bytes: usize,
  cell: usize,
  rowWidth: usize,
  flag: usize,
  flagsEnd: usize,
  to: usize,
  outputEnd: usize,
): usize {
  while (flag < flagsEnd) {
    let notesEnd = NOTES;
    for (const last = min(flagsEnd, flag + STEP_ROWS); flag < last; flag++, cell += rowWidth * CELL) {
      store<bool>(flag, !isNull(cell));
      if (isNull(cell)) continue;
      const start = startOf(cell, bytes);
      const isPlain = inline.always(scan(start, endOf(cell, bytes)));
      // Other text gets a number that is sure to be a hard case.
      store<u64>(notesEnd, isPlain ? significand : 1);
      store<i32>(notesEnd, isPlain ? exponent : MOST_POWER + 1, 8);
      store<u32>(notesEnd, u32(byteAt(start) === MINUS), 12);
      store<u32>(notesEnd, cell, 16);
      notesEnd += NOTE;
    }
    for (let note = NOTES; note < notesEnd; note += NOTE, to += 8) {
      if (to + 8 > outputEnd) return OUTPUT_FULL;
      const magnitude = inline.always(survivorOf(load<u64>(note), load<i32>(note, 8)));
      store<u64>(to, reinterpret<u64>(magnitude) | (u64(load<u32>(note, 12)) << 63));
      if (!isNaN(magnitude)) continue;
      const end = endOf(load<u32>(note, 16), bytes);
      // NaN and Infinity end in a letter.
      if (isChecked && byteAt(end - 1) <= NINE) return DECLINED;
      store<f64>(to, readDouble(startOf(load<u32>(note, 16), bytes), end));
    }
  }
  return to;
}
