import { atMost, BACKSLASH, BLOCK, byteAt, copy, either, firstOf } from './bytes';
import { lengthOf, putByte, putToken, QUOTE, repeated, SPACE } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { JSON_TEXT, LITERAL, OUTPUT_FULL } from './codes';
import { isJsonValue } from './json-objects';
import { limitOf, mostInRow, passes, sizeOfRow } from './room';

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
  // A value's quotes take less than null.
  let fixed = i64(lengthOf(lineEnd)) + i64(width) * 4;
  for (let column = columns; column < columns + width * COLUMN; column += COLUMN)
    fixed += i64(lengthOf(load<u32>(column)));
  const limit = limitOf(outputEnd, fixed);
  const most = mostInRow(cell, rowCount * width, width);
  for (let row: usize = 0; row < rowCount; row++) {
    if (
      passes(limit, to, most * LONGEST_ESCAPE) &&
      passes(limit, to, sizeOfRow(cell, width) * LONGEST_ESCAPE)
    )
      return OUTPUT_FULL;
    for (let column = columns; column < columns + width * COLUMN; column += COLUMN, cell += CELL) {
      to = putToken(load<u32>(column), to);
      if (isNull(cell)) {
        store<u32>(to, NULL);
        to += 4;
      } else if (load<u32>(column, 4) & LITERAL) to = copy(startOf(cell, bytes), endOf(cell, bytes), to);
      else if (load<u32>(column, 4) & JSON_TEXT)
        to = putJson(startOf(cell, bytes), endOf(cell, bytes), to, escapes);
      else to = putString(startOf(cell, bytes), endOf(cell, bytes), to, escapes);
    }
    to = putToken(lineEnd, to);
  }
  return to;
}

/** Text that is no JSON after all becomes a string. The output has room for the work, since it has room for escapes. */
function putJson(from: usize, end: usize, to: usize, escapes: usize): usize {
  const after = copy(from, end, to);
  if (!isJsonValue(to, after, putByte(SPACE, after))) return putString(from, end, to, escapes);
  // In valid JSON, a line break can only be white space.
  while ((to += firstOf(atMost(v128.load(to), repeated(SPACE - 1)))) < after)
    if (byteAt(to) < SPACE) store<u8>(to, SPACE);
  return after;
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
