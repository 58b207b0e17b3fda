import { CELL, endOf, isNull, startOf } from './cells';
import { readDouble } from './read-float';

/** `cell` is a column's first, and the output has a place for each row. NULL gives NaN. */
export function readDoubles(bytes: usize, cell: usize, width: usize, to: usize, outputEnd: usize): void {
  for (; to + 8 <= outputEnd; to += 8, cell += width * CELL)
    store<f64>(to, isNull(cell) ? NaN : readDouble(startOf(cell, bytes), endOf(cell, bytes)));
}
