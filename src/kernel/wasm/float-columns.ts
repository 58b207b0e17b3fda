// Floats a column at a time. `cell` is the column's first, and each result's room has a place for every row.

import { CELL, endOf, isNull, startOf } from './cells';
import { OUTPUT_FULL } from './codes';
import { FLOAT_ROOM, putDouble, putFloat } from './print-float';
import { readDouble, survivingDouble } from './read-float';

/** NULL gives NaN. */
export function readDoubles(bytes: usize, cell: usize, width: usize, to: usize, outputEnd: usize): void {
  for (; to + 8 <= outputEnd; to += 8, cell += width * CELL)
    store<f64>(to, isNull(cell) ? NaN : readDouble(startOf(cell, bytes), endOf(cell, bytes)));
}

/** A byte for each row, which is 1 if its cell is NULL or surely survives as a 64-bit float. */
export function markSurvivors(bytes: usize, cell: usize, width: usize, to: usize, outputEnd: usize): void {
  for (; to < outputEnd; to++, cell += width * CELL)
    store<bool>(to, isNull(cell) || !isNaN(survivingDouble(startOf(cell, bytes), endOf(cell, bytes))));
}

/** Prints floats of `size` bytes, and notes where in the text each ends. Returns where all do, or `OUTPUT_FULL`. */
export function printFloats(
  from: usize,
  size: usize,
  ends: usize,
  lastEnd: usize,
  text: usize,
  outputEnd: usize,
): usize {
  let to = text;
  for (; ends + 4 <= lastEnd; ends += 4, from += size) {
    if (to + FLOAT_ROOM > outputEnd) return OUTPUT_FULL;
    to = size === 8 ? putDouble(load<f64>(from), to) : putFloat(load<f32>(from), to);
    store<u32>(ends, to - text);
  }
  return to;
}
