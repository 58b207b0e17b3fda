// Makes rows of records. It stops before any record that needs a judgement or a message.

import { BACKSLASH, byteAt, equals, isPadding, lengthOf, NO_BYTE, SPACE, textOf } from './bytes';
import { CELL } from './cells';
import { ABSENT, BARE, ESCAPED, NULL_FIELD, QUOTED, SKIPS_BLANK, SKIPS_EMPTY } from './codes';
import { TAKES_ANY_TEXT, TAKES_OTHER_KEYS, TRIMS, WHOLE } from './codes';
import { unescape } from './escapes';
import { findFields, hasOtherKey, hasStandIn, keyCount } from './json-fields';
import { hasEscapedString } from './json-objects';
import {
  escape,
  FIELD,
  fieldCount,
  hasEscapes,
  hasStrayQuote,
  innerLines,
  isBlank,
  isComment,
} from './records';
import { nextRecord, putField, quote, recordEnd, scanComment, scanRecord, textEnd } from './records';

// Each column is its field, its bits, and the start and end of the constant that it has if its field is negative.
const COLUMN: usize = 16;
// Each row is its start, and the lines before it.
const ROW: usize = 8;

let columns: usize = 0;
let width: usize = 0;
/** A table of the texts for NULL, and the first of them. */
let nullTexts: usize = 0;
let nullCount: usize = 0;
let nullText: usize = 0;
let nullLength: usize = 0;
/** The first byte of that text, and a mask that leaves it out if there is none. */
let firstOfNull = 0;
let mindsFirst = 0;
let bits = 0;
let isJson = false;
let longestRecord: usize = 0;
/** The fields of a sound record, or 0 for any number. It may have up to `paddedWidth` if the others are empty. */
let soundWidth: usize = 0;
let paddedWidth: usize = 0;

export function setRowShape(
  table: usize,
  count: usize,
  nullTokens: usize,
  nullTokenCount: usize,
  rules: i32,
  readsJson: bool,
  longest: usize,
  fields: usize,
  paddedFields: usize,
): void {
  columns = table;
  width = count;
  nullTexts = nullTokens;
  nullCount = nullTokenCount;
  nullText = nullCount > 0 ? load<usize>(nullTexts) : 0;
  nullLength = nullText ? lengthOf(nullText) : usize.MAX_VALUE;
  firstOfNull = nullText ? byteAt(textOf(nullText)) : 0;
  mindsFirst = nullLength > 0 ? 0xff : 0;
  bits = rules;
  isJson = readsJson;
  longestRecord = longest;
  soundWidth = fields;
  paddedWidth = paddedFields;
}

/**
 * Returns the number of rows, which is no more than `cells` and `rows` can hold. Their escapes are undone where they
 * stand, and `cells` gets their offsets plus `shift`. `found` gets where it stopped, the lines before that, and the last scan's result. With
 * `isJudged` it takes a record whatever its flaws, and an object's members as `chosen`.
 */
export function takeRows(
  at: usize,
  maxRows: usize,
  fields: usize,
  fieldsEnd: usize,
  cells: usize,
  cellsEnd: usize,
  rows: usize,
  rowsEnd: usize,
  shift: usize,
  found: usize,
  isJudged: bool,
  chosen: usize,
): usize {
  maxRows = min(maxRows, min((rowsEnd - rows) / ROW, (cellsEnd - cells) / max(width * CELL, 1)));
  let count: usize = 0;
  let lines: u32 = 0;
  let result: i32 = WHOLE;
  for (; count < maxRows && at < textEnd; lines += innerLines + 1, at = nextRecord) {
    const isSkipped = !isJudged && isComment(at);
    if ((result = isSkipped ? scanComment(at) : scanRecord(at, fields, fieldsEnd)) !== WHOLE) break;
    if (!isJudged && recordEnd - at > longestRecord) break;
    if (isSkipped || (recordEnd === at && bits & SKIPS_EMPTY && !isJudged)) continue;
    if (isJson && (keyCount * FIELD > fieldsEnd - fields || !findFields(at, recordEnd, fields, chosen)))
      break;
    if (!isJudged && !(isJson ? hasItsKeys(fields) : isSound(fields))) break;
    const fieldsAfter = fields + (isJson ? keyCount : fieldCount) * FIELD;
    if (isJson ? hasEscapedString : hasEscapes || bits & TRIMS) finishFields(fields, fieldsAfter);
    putCells(fields, fieldsAfter, cells + count * width * CELL, shift);
    if (nullCount > 1) putListedNulls(fields, fieldsAfter, cells + count * width * CELL);
    store<u32>(rows + count * ROW, at);
    store<u32>(rows + count++ * ROW, lines, 4);
  }
  store<u32>(found, at);
  store<u32>(found, lines, 4);
  store<i32>(found, result, 8);
  return count;
}

function isSound(fields: usize): bool {
  if (hasStrayQuote || (bits & SKIPS_BLANK && mayBeBlank(fields) && isBlank(fields))) return false;
  if (fieldCount === soundWidth || soundWidth === 0) return true;
  if (fieldCount < soundWidth || fieldCount > paddedWidth) return false;
  for (let field = fields + soundWidth * FIELD; field < fields + fieldCount * FIELD; field += FIELD)
    if (load<u32>(field) !== load<u32>(field, 4)) return false;
  return true;
}

function mayBeBlank(field: usize): bool {
  return byteAt(load<usize>(field)) <= SPACE || load<usize>(field) === load<usize>(field, 4);
}

/** A key that a column lacks may be there in another spelling. */
function hasItsKeys(fields: usize): bool {
  if (!(bits & TAKES_OTHER_KEYS)) return !hasOtherKey;
  if (!hasStandIn) return true;
  for (let column = columns; column < columns + width * COLUMN; column += COLUMN)
    if (load<i32>(column) >= 0 && load<i32>(fields + load<usize>(column) * FIELD, 8) === ABSENT) return false;
  return true;
}

function finishFields(field: usize, fieldsAfter: usize): void {
  const sign = isJson || escape !== NO_BYTE ? BACKSLASH : quote;
  for (; field < fieldsAfter; field += FIELD) {
    let start = load<usize>(field);
    let end = load<usize>(field, 4);
    const kind = load<i32>(field, 8);
    if (kind & ESCAPED && !(kind === ESCAPED && isNullText(start, end))) {
      putField(field, start, unescape(start, end, sign), QUOTED);
    } else if (kind === ESCAPED || (kind === BARE && bits & TRIMS)) {
      while (bits & TRIMS && start < end && isPadding(byteAt(start))) start++;
      while (bits & TRIMS && start < end && isPadding(byteAt(end - 1))) end--;
      putField(field, start, end, BARE);
    }
  }
}

function putCells(fields: usize, fieldsAfter: usize, cell: usize, shift: usize): void {
  const length = nullLength;
  const first = firstOfNull;
  const mask = mindsFirst;
  const lastColumn = columns + width * COLUMN;
  for (let column = columns; column < lastColumn; column += COLUMN, cell += CELL) {
    const field = fields + load<usize>(column) * FIELD;
    if (load<i32>(column) < 0 || field >= fieldsAfter || load<i32>(field, 8) & NULL_FIELD) {
      store<u64>(cell, load<u64>(column, 8));
      continue;
    }
    const start = load<usize>(field);
    const end = load<usize>(field, 4);
    store<u32>(cell, start + shift);
    store<u32>(cell, end + shift, 4);
    // Asking for the first byte at once saves a wrong guess at each value that has the length of the text for NULL.
    if (((end - start) ^ length) | ((byteAt(start) ^ first) & mask)) continue;
    if (equals(start, end, nullText) && !isQuotedText(field, column)) store<i64>(cell, -1);
  }
}

/** `putCells` knows only the first text for NULL, which keeps it fast for the usual job. */
function putListedNulls(fields: usize, fieldsAfter: usize, cell: usize): void {
  for (let column = columns; column < columns + width * COLUMN; column += COLUMN, cell += CELL) {
    const field = fields + load<usize>(column) * FIELD;
    if (load<i32>(column) < 0 || field >= fieldsAfter || load<i32>(field, 8) & NULL_FIELD) continue;
    if (isNullText(load<usize>(field), load<usize>(field, 4)) && !isQuotedText(field, column))
      store<i64>(cell, -1);
  }
}

function isNullText(start: usize, end: usize): bool {
  for (let index: usize = 0; index < nullCount; index++)
    if (equals(start, end, load<usize>(nullTexts + index * 4))) return true;
  return false;
}

function isQuotedText(field: usize, column: usize): bool {
  return load<u32>(field, 8) !== 0 && (load<u32>(column, 4) & TAKES_ANY_TEXT) !== 0;
}
