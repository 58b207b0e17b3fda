// Rows of MySQL's binary protocol, printed as text.

import { BLOCK, byteAt, copy, putByte, SPACE } from './bytes';
import { CELL } from './cells';
import { SENT_DATE, SENT_DATETIME, SENT_DOUBLE, SENT_RAW, SENT_SIGNED, SENT_TEXT, SENT_TIME } from './codes';
import { MINUS, POINT, putNatural, spreadDigits, ZERO, ZEROS } from './decimal-digits';
import { FLOAT_ROOM, putDouble } from './print-float';
import { COLUMN } from './room';
import { cellLength, endOfPacket, PACKET_HEADER, readCellLength } from './wire-rows';

// A column is two numbers: how it is sent, and then its size or its decimals.

const MALFORMED: usize = 0;
const COLON: i32 = 0x3a;
// The bitmap of a row's NULLs follows its first byte, and leaves two bits unused.
const UNUSED_BITS: usize = 2;
const MOST_DECIMALS: u32 = 6;
/** No value's text needs more room than this, beyond the value's own bytes. */
const MOST_GROWTH: usize = FLOAT_ROOM + BLOCK;
// A bit for each length that a value may have. The server leaves out the last parts if they are zero.
const DATE_LENGTHS: u32 = (1 << 0) | (1 << 4) | (1 << 7) | (1 << 11);
const TIME_LENGTHS: u32 = (1 << 0) | (1 << 8) | (1 << 12);

/** Where the rows end that the last call has taken, and where their text does. */
export let binaryRowsEnd: usize = 0;
export let printedEnd: usize = 0;

let to: usize = 0;

/** As `scanTextPackets`, but the cells point into the output. It also stops where the next row may not fit there. */
export function printBinaryPackets(
  at: usize,
  end: usize,
  isBare: bool,
  columns: usize,
  width: usize,
  cells: usize,
  cellsEnd: usize,
  output: usize,
  outputEnd: usize,
  shift: usize,
): i32 {
  let count = 0;
  printedEnd = to = output;
  for (; cells + width * CELL <= cellsEnd; cells += width * CELL, count++) {
    const start = isBare ? at : at + PACKET_HEADER;
    const next = isBare ? end : endOfPacket(at, end);
    if (next <= start || next - start + width * MOST_GROWTH > outputEnd - to) break;
    if (!printRow(start, next, columns, width, cells, shift)) break;
    at = next;
    printedEnd = to;
  }
  binaryRowsEnd = at;
  return count;
}

function printRow(start: usize, end: usize, column: usize, width: usize, cell: usize, shift: usize): bool {
  const bitmap = start + 1;
  let at = bitmap + ((width + UNUSED_BITS + 7) >> 3);
  if (at > end) return false;
  for (let bit = UNUSED_BITS; bit < width + UNUSED_BITS; bit++, column += COLUMN, cell += CELL) {
    if (byteAt(bitmap + (bit >> 3)) & (1 << (i32(bit) & 7))) {
      store<i64>(cell, -1);
      continue;
    }
    store<u32>(cell, to + shift);
    at = at < end ? inline.always(printValue(load<i32>(column), load<u32>(column, 4), at, end)) : MALFORMED;
    if (at === MALFORMED) return false;
    store<u32>(cell, to + shift, 4);
  }
  return at === end;
}

/** Returns where the next value starts. */
function printValue(kind: i32, size: u32, at: usize, end: usize): usize {
  if (kind === SENT_TEXT) {
    const start = inline.always(readCellLength(at, end));
    if (start === MALFORMED) return MALFORMED;
    to = copy(start, start + cellLength, to);
    return start + cellLength;
  }
  if (kind === SENT_DATE || kind === SENT_DATETIME || kind === SENT_TIME)
    return printTemporal(kind, size, at, end);
  if (size > end - at) return MALFORMED;
  if (kind === SENT_RAW) to = copy(at, at + size, to);
  else if (kind === SENT_DOUBLE) to = putDouble(load<f64>(at), to);
  else {
    const unused = u64(64 - size * 8);
    const bits = load<u64>(at) << unused;
    if (kind === SENT_SIGNED && i64(bits) < 0)
      to = putNatural(u64(-(i64(bits) >> i64(unused))), putByte(MINUS, to));
    else to = putNatural(bits >> unused, to);
  }
  return at + size;
}

function printTemporal(kind: i32, decimals: u32, at: usize, end: usize): usize {
  const length = u32(byteAt(at++));
  const lengths = kind === SENT_TIME ? TIME_LENGTHS : DATE_LENGTHS;
  if (length > 12 || !((lengths >> length) & 1) || length > end - at) return MALFORMED;
  const last = at + length;
  let hours: u64 = 0;
  if (kind === SENT_TIME) {
    if (partAt(at, last)) to = putByte(MINUS, to);
    if (length > 0) hours = u64(load<u32>(at, 1)) * 24;
    at += 5;
  } else {
    const year = partAt(at, last) | (partAt(at + 1, last) << 8);
    putField(year / 100);
    putField(year % 100);
    putFieldAfter(MINUS, partAt(at + 2, last));
    putFieldAfter(MINUS, partAt(at + 3, last));
    if (kind === SENT_DATE) return last;
    to = putByte(SPACE, to);
    at += 4;
  }
  putField(hours + partAt(at, last));
  putFieldAfter(COLON, partAt(at + 1, last));
  putFieldAfter(COLON, partAt(at + 2, last));
  if (decimals === 0) return last;
  const microseconds = at + 3 < last ? load<u32>(at, 3) : 0;
  if (microseconds > 999_999) return MALFORMED;
  store<u64>(putByte(POINT, to), spreadDigits(microseconds * 100) | ZEROS);
  to += 1 + min(decimals, MOST_DECIMALS);
  return last;
}

function partAt(at: usize, end: usize): u32 {
  return at < end ? u32(byteAt(at)) : 0;
}

/** With at least two digits. */
function putField(value: u64): void {
  if (value > 99) to = putNatural(value, to);
  else to = putByte(ZERO + (i32(value) % 10), putByte(ZERO + i32(value) / 10, to));
}

function putFieldAfter(sign: i32, value: u32): void {
  to = putByte(sign, to);
  putField(value);
}
