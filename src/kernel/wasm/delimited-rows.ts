// Writes values so that a reader with the same dialect gets them back, and refuses those it would not.

import { atMost, BACKSLASH, BLOCK, byteAt, copy, CR, either, equals, firstByteOf, firstOf } from './bytes';
import { isPadding, lengthOf, LF, NO_BYTE, putByte, putToken, QUOTE, repeated, SPACE, textOf } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { BLANK_LINE, EMPTY_LIKE_NULL, EQUALS_NULL_TEXT, ESCAPES_TO_NULL_TEXT } from './codes';
import {
  HOLDS_SEPARATOR,
  IS_NULL,
  OUTPUT_FULL,
  REFUSALS_FULL,
  STARTS_WITH_BOM,
  STARTS_WITH_QUOTE,
} from './codes';
import { limitOf, mostInRow, passes, sizeOfRow } from './room';

const REFUSED: usize = 0;
// Its row, its column and its reason.
const REFUSAL: usize = 12;
const UTF8_BOM: u32 = 0xbfbbef;

let delimiter: usize = 0;
let lineBreak: usize = 0;
let nullText: usize = 0;
let quote = NO_BYTE;
let escape = NO_BYTE;
let comment = NO_BYTE;
let alwaysQuote = false;
let newlinesMatter = false;
let mayBeReadAsCsv = false;
let refusal = 0;

export let refusalCount: usize = 0;

export function setDelimitedStyle(
  delimiterToken: usize,
  lineBreakToken: usize,
  nullToken: usize,
  quoteByte: i32,
  commentByte: i32,
  usesBackslash: bool,
  quotesAll: bool,
  mindsNewlines: bool,
  mindsCsvReaders: bool,
): void {
  delimiter = delimiterToken;
  lineBreak = lineBreakToken;
  nullText = nullToken;
  quote = quoteByte;
  comment = commentByte;
  escape = usesBackslash ? BACKSLASH : NO_BYTE;
  alwaysQuote = quotesAll;
  newlinesMatter = mindsNewlines;
  mayBeReadAsCsv = mindsCsvReaders;
}

/**
 * `oddStarts` marks the first bytes that call for care. `refusals` gets the row, column and reason of each row that is
 * left out. Returns where the lines end, `OUTPUT_FULL` or `REFUSALS_FULL`.
 */
export function encodeDelimited(
  bytes: usize,
  cells: usize,
  rowCount: usize,
  width: usize,
  to: usize,
  outputEnd: usize,
  oddStarts: usize,
  refusals: usize,
  refusalsEnd: usize,
): usize {
  const control = repeated(CR);
  const firstOfDelimiter = repeated(firstByteOf(delimiter));
  const firstOfBreak = repeated(firstByteOf(lineBreak));
  const quotes = repeated(quote);
  const escapes = repeated(escape);
  const shortDelimiter = lengthOf(delimiter) === 1 ? firstByteOf(delimiter) : NO_BYTE;
  // Escapes at most double a value. It may also get two quotes or be NULL, and a separator follows.
  const separator = max(lengthOf(delimiter), lengthOf(lineBreak));
  const limit = limitOf(outputEnd, i64(width) * i64(2 + (nullText ? lengthOf(nullText) : 0) + separator));
  const most = mostInRow(cells, rowCount * width, width);
  refusalCount = 0;
  for (let row: usize = 0; row < rowCount; row++, cells += width * CELL) {
    if (passes(limit, to, most * 2) && passes(limit, to, sizeOfRow(cells, width) * 2)) return OUTPUT_FULL;
    const last = cells + (width - 1) * CELL;
    let at = to;
    let cell = cells;
    for (; ; cell += CELL) {
      if (isNull(cell)) at = nullText ? putToken(nullText, at) : refuse(IS_NULL);
      else {
        const start = startOf(cell, bytes);
        const end = endOf(cell, bytes);
        let stop = start;
        for (;;) {
          const block = v128.load(stop);
          v128.store(at + (stop - start), block);
          const signs = v128.or(
            either(block, firstOfDelimiter, firstOfBreak),
            either(block, quotes, escapes),
          );
          const plain = firstOf(v128.or(signs, atMost(block, control)));
          stop += plain;
          if (stop >= end || plain < BLOCK) break;
        }
        if (stop >= end && end > start && !byteAt(oddStarts + byteAt(start)) && byteAt(end - 1) !== SPACE)
          at += end - start;
        else at = putCarefully(start, min(stop, end), end, at, cell === cells, cell === last);
      }
      if (at === REFUSED || cell === last) break;
      at = shortDelimiter === NO_BYTE ? putToken(delimiter, at) : putByte(shortDelimiter, at);
    }
    if (at === to && mayBeReadAsCsv && lengthOf(nullText) > 0) at = refuse(BLANK_LINE);
    if (at !== REFUSED) to = putToken(lineBreak, at);
    else {
      const entry = refusals + refusalCount++ * REFUSAL;
      if (entry + REFUSAL > refusalsEnd) return REFUSALS_FULL;
      store<u32>(entry, row);
      store<u32>(entry, (cell - cells) / CELL, 4);
      store<u32>(entry, refusal, 8);
    }
  }
  return to;
}

/** The bytes before `from` are known to be plain. Returns where the output ends, or `REFUSED`. */
function putCarefully(start: usize, from: usize, end: usize, to: usize, isFirst: bool, isLast: bool): usize {
  const startsWithBom = isFirst && end - start >= 3 && (load<u32>(start) & 0xffffff) === UTF8_BOM;
  const startsOddly = startsWithBom || (isFirst && (start === end || byteAt(start) === comment));
  if (quote !== NO_BYTE) {
    const mustQuote =
      alwaysQuote ||
      startsOddly ||
      holdsSeparator(from, end, isLast) ||
      equals(start, end, nullText) ||
      // DataX's reader would trim it.
      (end > start && (isPadding(byteAt(start)) || isPadding(byteAt(end - 1))));
    return mustQuote ? putQuoted(start, end, to) : copy(start, end, to);
  }
  if (escape !== NO_BYTE) return putBackslashed(start, end, to, startsOddly);

  if (holdsSeparator(from, end, isLast)) return refuse(HOLDS_SEPARATOR);
  if (equals(start, end, nullText)) return refuse(end > start ? EQUALS_NULL_TEXT : EMPTY_LIKE_NULL);
  if (startsWithBom) return refuse(STARTS_WITH_BOM);
  let first = start;
  while (first < end && byteAt(first) === SPACE) first++;
  if (first < end && byteAt(first) === QUOTE && mayBeReadAsCsv) return refuse(STARTS_WITH_QUOTE);
  return copy(start, end, to);
}

/** Whether a reader would see anything but text here, also where a long delimiter follows part of itself. */
function holdsSeparator(from: usize, end: usize, isLast: bool): bool {
  const firstOfDelimiter = firstByteOf(delimiter);
  const firstOfBreak = firstByteOf(lineBreak);
  const following = isLast ? lineBreak : delimiter;
  for (let at = from; at < end; at++) {
    const byte = byteAt(at);
    if (byte === quote || byte === escape) return true;
    if ((byte === LF || byte === CR) && newlinesMatter) return true;
    if (byte === firstOfDelimiter && spells(delimiter, at, end, following)) return true;
    if (byte === firstOfBreak && spells(lineBreak, at, end, following)) return true;
  }
  return false;
}

function spells(sign: usize, at: usize, end: usize, following: usize): bool {
  if (at + lengthOf(sign) > end + lengthOf(following)) return false;
  for (let i: usize = 0; i < lengthOf(sign); i++, at++)
    if (byteAt(textOf(sign) + i) !== byteAt(at < end ? at : textOf(following) + at - end)) return false;
  return true;
}

function putQuoted(from: usize, end: usize, to: usize): usize {
  const before = escape === NO_BYTE ? quote : escape;
  const quotes = repeated(quote);
  const escapes = repeated(before);
  to = putByte(quote, to);
  for (;;) {
    const block = v128.load(from);
    v128.store(to, block);
    const plain = firstOf(either(block, quotes, escapes));
    if (plain >= end - from) break;
    from += plain;
    to += plain;
    if (plain < BLOCK) to = putByte(byteAt(from++), putByte(before, to));
  }
  return putByte(quote, to + (end - from));
}

function putBackslashed(start: usize, end: usize, to: usize, startsOddly: bool): usize {
  const firstOfDelimiter = firstByteOf(delimiter);
  const firstOfBreak = firstByteOf(lineBreak);
  let at = to;
  for (let from = start; from < end; from++) {
    const byte = byteAt(from);
    const isSeparator = byte === firstOfDelimiter || byte === firstOfBreak || byte === LF || byte === CR;
    if (isSeparator || byte === BACKSLASH || (startsOddly && from === start)) at = putByte(BACKSLASH, at);
    at = putByte(byte, at);
  }
  if (!equals(to, at, nullText)) return at;
  return refuse(end > start ? ESCAPES_TO_NULL_TEXT : EMPTY_LIKE_NULL);
}

function refuse(reason: i32): usize {
  refusal = reason;
  return REFUSED;
}
