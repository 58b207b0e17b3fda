import { BACKSLASH, BLOCK, byteAt, CR, either, firstOf, lengthOf, LF } from './bytes';
import { putByte, putToken, repeated, TAB } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { BINARY, DECLINED, OUTPUT_FULL, REFUSES_NULL } from './codes';
import { COLUMN, limitOf, mostInRow, passes, sizeOfColumns } from './room';

// A column's second number is its bits.

const APOSTROPHE: i32 = 0x27;
const COMMA: i32 = 0x2c;
// Texts as little-endian numbers.
const BACKSLASH_N: u16 = 0x4e5c;
const NULL: u32 = 0x4c4c554e;

/** Returns where the lines end, `OUTPUT_FULL`, or `DECLINED` if a column that refuses NULL would get one. */
export function encodeTabLines(
  bytes: usize,
  cells: usize,
  rowCount: usize,
  width: usize,
  to: usize,
  outputEnd: usize,
  columns: usize,
  columnCount: usize,
  hexPrefix: usize,
): usize {
  // Escapes and hex at most double a value. It may also get a prefix or be \N, and a tab follows.
  const limit = limitOf(outputEnd, i64(columnCount) * i64(lengthOf(hexPrefix) + 3));
  const most = mostInRow(cells, rowCount * width, columnCount);
  const tab = repeated(TAB);
  const lf = repeated(LF);
  const cr = repeated(CR);
  const backslash = repeated(BACKSLASH);
  const lastColumn = columns + columnCount * COLUMN;
  for (let row: usize = 0; row < rowCount; row++, cells += width * CELL) {
    if (passes(limit, to, most * 2) && passes(limit, to, sizeOfColumns(cells, columns, lastColumn) * 2))
      return OUTPUT_FULL;
    for (let column = columns; column < lastColumn; column += COLUMN) {
      const cell = cells + load<usize>(column) * CELL;
      const bits = load<u32>(column, 4);
      if (isNull(cell)) {
        if (bits & REFUSES_NULL) return DECLINED;
        store<u16>(to, BACKSLASH_N);
        to += 2;
      } else if (bits & BINARY)
        to = putHex(startOf(cell, bytes), endOf(cell, bytes), putToken(hexPrefix, to));
      else
        to = inline.always(putEscaped(startOf(cell, bytes), endOf(cell, bytes), to, tab, lf, cr, backslash));
      to = putByte(TAB, to);
    }
    putByte(LF, to - 1);
  }
  return to;
}

/** The rows of INSERTs, without the first head and the last tail. Returns where they end, or `OUTPUT_FULL`. */
export function encodeValues(
  bytes: usize,
  cells: usize,
  rowCount: usize,
  width: usize,
  to: usize,
  outputEnd: usize,
  columns: usize,
  columnCount: usize,
  binaryPrefix: usize,
  betweenRows: usize,
  betweenStatements: usize,
  rowsPerStatement: usize,
): usize {
  const between = max(lengthOf(betweenRows), lengthOf(betweenStatements));
  // Escapes at most double a value. After its comma, it may also get a prefix and two quotes, or be NULL.
  const limit = limitOf(outputEnd, i64(between) + i64(columnCount) * i64(lengthOf(binaryPrefix) + 5));
  const most = mostInRow(cells, rowCount * width, columnCount);
  const apostrophe = repeated(APOSTROPHE);
  const backslash = repeated(BACKSLASH);
  const lastColumn = columns + columnCount * COLUMN;
  for (let row: usize = 0; row < rowCount; row++, cells += width * CELL) {
    if (passes(limit, to, most * 2) && passes(limit, to, sizeOfColumns(cells, columns, lastColumn) * 2))
      return OUTPUT_FULL;
    if (row > 0) to = putToken(row % rowsPerStatement === 0 ? betweenStatements : betweenRows, to);
    for (let column = columns; column < lastColumn; column += COLUMN) {
      const cell = cells + load<usize>(column) * CELL;
      if (column > columns) to = putByte(COMMA, to);
      if (isNull(cell)) {
        store<u32>(to, NULL);
        to += 4;
        continue;
      }
      if (load<u32>(column, 4) & BINARY) to = putToken(binaryPrefix, to);
      const start = startOf(cell, bytes);
      const end = endOf(cell, bytes);
      to = putByte(APOSTROPHE, to);
      to = inline.always(putEscaped(start, end, to, apostrophe, backslash, apostrophe, backslash));
      to = putByte(APOSTROPHE, to);
    }
  }
  return to;
}

/** Copies a cell, with a backslash before each of four bytes. */
function putEscaped(from: usize, end: usize, to: usize, a: v128, b: v128, c: v128, d: v128): usize {
  for (;;) {
    const block = v128.load(from);
    v128.store(to, block);
    const plain = firstOf(v128.or(either(block, a, b), either(block, c, d)));
    if (plain >= end - from) break;
    from += plain;
    to += plain;
    if (plain < BLOCK) to = putByte(letterOf(byteAt(from++)), putByte(BACKSLASH, to));
  }
  return to + (end - from);
}

function letterOf(byte: i32): i32 {
  return byte === TAB ? 0x74 : byte === LF ? 0x6e : byte === CR ? 0x72 : byte;
}

function putHex(from: usize, end: usize, to: usize): usize {
  const digits = i8x16(48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 65, 66, 67, 68, 69, 70);
  const nibble = i16x8.splat(0x0f0f);
  const last = to + (end - from) * 2;
  for (; to < last; from += BLOCK / 2, to += BLOCK) {
    const widened = v128.load8x8_u(from);
    const halves = v128.and(v128.or(i16x8.shr_u(widened, 4), i16x8.shl(widened, 8)), nibble);
    v128.store(to, i8x16.swizzle(digits, halves));
  }
  return last;
}
