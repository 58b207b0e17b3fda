import { atMost, BACKSLASH, BLOCK, byteAt, copy, either, firstOf } from './bytes';
import { lengthOf, putByte, putToken, QUOTE, repeated, SPACE } from './bytes';
import { CELL, endOf, isNull, sizeOf, startOf } from './cells';
import { LITERAL, OUTPUT_FULL } from './codes';
import { limitOf, passes } from './room';

// Each column is two numbers: the token that comes before its value, and its bits.
const COLUMN: usize = 8;
// "null" as a little-endian number.
const NULL: u32 = 0x6c6c756e;
// As in \u0000.
const LONGEST_ESCAPE: i64 = 6;

/** `escapes` has a token for each byte up to the backslash. Returns where the lines end, or `OUTPUT_FULL`. */
export function encodeJsonLines(
  bytes: usize,
  cell: usize,
  rowCount: usize,
  width: usize,
  to: usize,
  outputEnd: usize,
  columns: usize,
  lineEnd: usize,
  escapes: usize,
): usize {
  let longestKey: usize = 0;
  for (let column = columns; column < columns + width * COLUMN; column += COLUMN)
    longestKey = max(longestKey, lengthOf(load<u32>(column)));
  // A value's quotes take less than null.
  const limit = limitOf(outputEnd, i64(longestKey) + 4);
  for (let row: usize = 0; row < rowCount; row++) {
    for (let column = columns; column < columns + width * COLUMN; column += COLUMN, cell += CELL) {
      if (passes(limit, to, sizeOf(cell) * LONGEST_ESCAPE)) return OUTPUT_FULL;
      to = putToken(load<u32>(column), to);
      if (isNull(cell)) {
        store<u32>(to, NULL);
        to += 4;
      } else if (load<u32>(column, 4) & LITERAL) to = copy(startOf(cell, bytes), endOf(cell, bytes), to);
      else to = putString(startOf(cell, bytes), endOf(cell, bytes), to, escapes);
    }
    if (passes(limit, to, i64(lengthOf(lineEnd)))) return OUTPUT_FULL;
    to = putToken(lineEnd, to);
  }
  return to;
}

function putString(from: usize, end: usize, to: usize, escapes: usize): usize {
  to = putByte(QUOTE, to);
  for (;;) {
    const block = v128.load(from);
    v128.store(to, block);
    const isControl = atMost(block, repeated(SPACE - 1));
    const plain = firstOf(v128.or(isControl, either(block, repeated(QUOTE), repeated(BACKSLASH))));
    if (plain >= end - from) break;
    from += plain;
    to += plain;
    if (plain < BLOCK) to = putToken(load<u32>(escapes + usize(byteAt(from++)) * 4), to);
  }
  return putByte(QUOTE, to + (end - from));
}
