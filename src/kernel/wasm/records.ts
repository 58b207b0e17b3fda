// Reads a run of ordinary delimited records. It stops before any record that needs a judgement or a message, and
// before the last of its text: those are RecordScanner's.

import { BACKSLASH, BLOCK, byteAt, CR, either, equals, firstOf, isPadding } from './bytes';
import { lengthOf, LF, NO_BYTE, putByte, repeated, SPACE } from './bytes';
import { CELL } from './cells';
import { DECLINED, TAKES_ANY_TEXT } from './codes';

// Each field is its start, its end and whether it was quoted.
const FIELD: usize = 12;
// Each column is its field, its bits, and the start and end of the constant that it has if its field is negative.
const COLUMN: usize = 16;
// Each row is its start, and the lines before it.
const ROW: usize = 8;

let delimiter = NO_BYTE;
let quote = NO_BYTE;
let escape = NO_BYTE;
let comment = NO_BYTE;
let trims = false;
let longestRecord: usize = 0;

let columns: usize = 0;
let width: usize = 0;
let fewestFields: usize = 0;
let mostFields: usize = 0;
let nullText: usize = 0;

/** Where the value of the last quoted field ends, now that its doubled quotes are single. */
let valueEnd: usize = 0;
let innerLines: u32 = 0;

export let scannedEnd: usize = 0;
export let scannedLines: u32 = 0;
/** Whether the run ended at a record that is left to the scanner, and not for lack of room. */
export let declinedRecord = false;

export function setRecordSyntax(
  delimiterByte: i32,
  quoteByte: i32,
  commentByte: i32,
  usesBackslash: bool,
  trimsFields: bool,
  longest: usize,
): void {
  delimiter = delimiterByte;
  quote = quoteByte;
  comment = commentByte;
  escape = usesBackslash ? BACKSLASH : NO_BYTE;
  trims = trimsFields;
  longestRecord = longest;
}

/** With no columns, records are only passed over. */
export function setRecordShape(
  table: usize,
  count: usize,
  fewest: usize,
  most: usize,
  nullToken: usize,
): void {
  columns = table;
  width = count;
  fewestFields = fewest;
  mostFields = most;
  nullText = nullToken;
}

/**
 * Returns the number of records, which is no more than `cells` and `rows` can hold. `cells` gets their offsets, moved by
 * `shift`. A record that `fields` cannot hold is declined. A line feed must follow `end`.
 */
export function scanRecords(
  at: usize,
  end: usize,
  maxRows: usize,
  fields: usize,
  fieldsEnd: usize,
  cells: usize,
  cellsEnd: usize,
  rows: usize,
  rowsEnd: usize,
  shift: usize,
): usize {
  maxRows = min(maxRows, (rowsEnd - rows) / ROW);
  if (width > 0) maxRows = min(maxRows, (cellsEnd - cells) / (width * CELL));
  let count: usize = 0;
  scannedLines = 0;
  for (; count < maxRows; count++) {
    const next = scanRecord(at, end, fields, fieldsEnd - FIELD);
    if (next === DECLINED) break;
    putCells(fields, cells + count * width * CELL, shift);
    store<u32>(rows + count * ROW, at);
    store<u32>(rows + count * ROW, scannedLines, 4);
    scannedLines += innerLines + 1;
    at = next;
  }
  scannedEnd = at;
  declinedRecord = count < maxRows;
  return count;
}

/** Returns where the next record starts, or `DECLINED`. */
function scanRecord(start: usize, end: usize, fields: usize, lastField: usize): usize {
  const delimiters = repeated(delimiter);
  const escapes = repeated(escape);
  const lf = repeated(LF);
  const cr = repeated(CR);
  let at = start;
  let field = fields;
  let isFilled = false;
  if (byteAt(at) === comment) return DECLINED;
  innerLines = 0;
  if (width === 0) at = firstUnsureField(at);
  for (; ; at++) {
    if (field > lastField) return DECLINED;
    const first = byteAt(at);
    if (first === quote) {
      store<u32>(field, at + 1);
      if ((at = passQuoted(at + 1, end)) === DECLINED) return DECLINED;
      store<u32>(field, valueEnd, 4);
      store<u32>(field, 1, 8);
      isFilled = true;
    } else {
      const from = at;
      if (first === SPACE && isIndentedQuote(at)) return DECLINED;
      for (let plain = BLOCK; plain === BLOCK; at += plain) {
        const block = v128.load(at);
        plain = firstOf(v128.or(either(block, delimiters, escapes), either(block, lf, cr)));
      }
      store<u32>(field, from);
      store<u32>(field, at, 4);
      store<u32>(field, 0, 8);
      if (trims) trim(field);
      isFilled = bool(i32(isFilled) | (i32(at > from) & i32(first > SPACE)));
    }
    field += FIELD;
    if (byteAt(at) !== delimiter) break;
  }
  const last = byteAt(at);
  const count = (field - fields) / FIELD;
  const fits = count >= fewestFields && count <= mostFields && at - start <= longestRecord;
  // What follows the last byte may turn a CR into CRLF.
  if ((last !== LF && last !== CR) || at + 1 >= end || !fits || !(isFilled || width === 0)) return DECLINED;
  return at + (last === CR && byteAt(at + 1) === LF ? 2 : 1);
}

/** Before the first quote, escape or line break, every delimiter starts a field. */
function firstUnsureField(start: usize): usize {
  let at = start;
  for (let plain = BLOCK; plain === BLOCK; at += plain) {
    const block = v128.load(at);
    const signs = either(block, repeated(quote), repeated(escape));
    plain = firstOf(v128.or(signs, either(block, repeated(LF), repeated(CR))));
  }
  while (at > start && byteAt(at - 1) !== delimiter) at--;
  return at;
}

function isIndentedQuote(at: usize): bool {
  while (byteAt(at) === SPACE) at++;
  return byteAt(at) === quote;
}

/** Makes doubled quotes single where they stand. Returns the place after the closing one, or `DECLINED`. */
function passQuoted(at: usize, end: usize): usize {
  const quotes = repeated(quote);
  const escapes = repeated(escape);
  let to = at;
  for (;;) {
    const block = v128.load(at);
    const plain = firstOf(v128.or(either(block, quotes, escapes), either(block, repeated(LF), repeated(CR))));
    if (to < at) moveBack(block, plain, to);
    at += plain;
    to += plain;
    if (plain === BLOCK) continue;
    const byte = byteAt(at++);
    if (at >= end || byte === escape) return DECLINED;
    if (byte === quote) {
      if (escape !== NO_BYTE || byteAt(at) !== quote) break;
      at++;
    } else if (byte === LF || byteAt(at) !== LF) innerLines++;
    to = putByte(byte, to);
  }
  valueEnd = to;
  return at;
}

/** Writes the start of a block, and leaves the bytes after it, which are still to be read. */
function moveBack(block: v128, length: usize, to: usize): void {
  const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  v128.store(to, v128.bitselect(block, v128.load(to), i8x16.lt_s(places, i8x16.splat(i8(length)))));
}

function trim(field: usize): void {
  let start = usize(load<u32>(field));
  let end = usize(load<u32>(field, 4));
  while (start < end && isPadding(byteAt(start))) start++;
  while (start < end && isPadding(byteAt(end - 1))) end--;
  store<u32>(field, start);
  store<u32>(field, end, 4);
}

function putCells(fields: usize, cell: usize, shift: usize): void {
  const nullLength = nullText ? lengthOf(nullText) : usize.MAX_VALUE;
  const lastColumn = columns + width * COLUMN;
  for (let column = columns; column < lastColumn; column += COLUMN, cell += CELL) {
    const source = load<i32>(column);
    if (source < 0) {
      store<u64>(cell, load<u64>(column, 8));
      continue;
    }
    const field = fields + usize(source) * FIELD;
    const start = usize(load<u32>(field));
    const end = usize(load<u32>(field, 4));
    const isNull =
      end - start === nullLength &&
      equals(start, end, nullText) &&
      !(load<u32>(field, 8) && load<u32>(column, 4) & TAKES_ANY_TEXT);
    if (isNull) store<i64>(cell, -1);
    else {
      store<u32>(cell, start + shift);
      store<u32>(cell, end + shift, 4);
    }
  }
}
