// Finds delimited records and their fields, without changing a byte. A line feed must follow the text.

import { atMost, BACKSLASH, BLOCK, byteAt, CR, either, firstByteOf, firstOf, isPadding } from './bytes';
import { lengthOf, LF, NO_BYTE, repeated, sameBytes, SPACE, textOf } from './bytes';
import { BARE, ESCAPED, FIELD_BYTES, INCOMPLETE, QUOTED } from './codes';
import { SWALLOWED_LINES, TOO_MANY_FIELDS, UNCLOSED_QUOTE, WHOLE } from './codes';

export const FIELD: usize = FIELD_BYTES;
// The bytes that one mask describes.
const STRIDE: usize = 4 * BLOCK;
const CRLF: u16 = 0x0a0d;

let delimiter: usize = 0;
/** Empty for any of LF, CRLF and CR. */
let lineBreak: usize = 0;
export let quote = NO_BYTE;
export let escape = NO_BYTE;
let comment = NO_BYTE;
let firstOfDelimiter = NO_BYTE;
let firstOfBreak = NO_BYTE;
/** A byte that is a delimiter whatever follows it, and one that is a line break. */
let sureDelimiter = NO_BYTE;
let sureBreak = NO_BYTE;

export let textEnd: usize = 0;
let hasEnded = false;
/** Nearer the end than this, a delimiter or line break may be only partly read. */
let limit: usize = 0;
/** The last stride that was looked at, and a bit for each of its bytes that may mean something. */
let stride: usize = 0;
let specials: u64 = 0;

/** Of the last record: where it ends without its line break, and where the next starts. */
export let recordEnd: usize = 0;
export let nextRecord: usize = 0;
export let fieldCount: usize = 0;
export let innerLines: u32 = 0;
export let hasEscapes = false;
export let hasStrayQuote = false;
/** The lines of the record before the quote that a failure is about. */
let linesBeforeQuote: u32 = 0;
let breakLength: usize = 0;
let quotedKind: i32 = QUOTED;

export function setDialect(
  delimiterToken: usize,
  breakToken: usize,
  quoteByte: i32,
  commentByte: i32,
  usesBackslash: bool,
): void {
  delimiter = delimiterToken;
  lineBreak = breakToken;
  quote = quoteByte;
  comment = commentByte;
  escape = usesBackslash ? BACKSLASH : NO_BYTE;
  firstOfDelimiter = firstByteOf(delimiter);
  firstOfBreak = firstByteOf(lineBreak);
  sureDelimiter = lengthOf(delimiter) === 1 && firstOfDelimiter !== firstOfBreak ? firstOfDelimiter : NO_BYTE;
  sureBreak = lengthOf(lineBreak) === 0 ? LF : NO_BYTE;
}

/** `lookahead` is the length of the longest sign, or 0 if none can be cut at `end`. */
export function setText(end: usize, lookahead: usize, isLast: bool): void {
  textEnd = end;
  hasEnded = isLast;
  limit = end - min(end, lookahead);
  stride = 0;
}

export function isComment(at: usize): bool {
  return byteAt(at) === comment;
}

/** Scans one record or comment. `found` gets seven numbers, which are those of the code below. */
export function describeRecord(
  at: usize,
  mayBeComment: bool,
  fields: usize,
  fieldsEnd: usize,
  found: usize,
): i32 {
  const result = mayBeComment && isComment(at) ? scanComment(at) : scanRecord(at, fields, fieldsEnd);
  store<u32>(found, recordEnd);
  store<u32>(found, nextRecord, 4);
  store<u32>(found, innerLines, 8);
  store<u32>(found, linesBeforeQuote, 12);
  store<u32>(found, fieldCount, 16);
  store<u32>(found, u32(hasStrayQuote), 20);
  store<u32>(found, u32(result === WHOLE && isBlank(fields)), 24);
  return result;
}

/** Passes the whole records that start before `goal`. `found` gets where it stopped, and the lines before that. */
export function skipRecords(at: usize, goal: usize, fields: usize, fieldsEnd: usize, found: usize): void {
  const stop = min(goal, limit);
  let lines: u32 = 0;
  while (at < stop) {
    // Before any quote, escape or lone CR, each LF ends a record.
    for (let place = at; sureBreak === LF && place + BLOCK < stop; place += BLOCK) {
      const block = v128.load(place);
      const loneCr = v128.andnot(i8x16.eq(block, repeated(CR)), i8x16.eq(v128.load(place, 1), repeated(LF)));
      if (v128.any_true(v128.or(loneCr, either(block, repeated(quote, 0), repeated(escape, 0))))) break;
      const breaks = i8x16.bitmask(i8x16.eq(block, repeated(LF)));
      lines += popcnt(breaks);
      at = select(place + 32 - clz(breaks), at, breaks !== 0);
    }
    if ((isComment(at) ? scanComment(at) : scanRecord(at, fields, fieldsEnd)) !== WHOLE) break;
    lines += innerLines + 1;
    at = nextRecord;
  }
  store<u32>(found, at);
  store<u32>(found, lines, 4);
}

export function scanRecord(start: usize, fields: usize, fieldsEnd: usize): i32 {
  const sure = sureDelimiter;
  const end = limit;
  let base = stride;
  let all = specials;
  let from = start;
  let field = fields;
  let kinds: i32 = BARE;
  innerLines = 0;
  hasStrayQuote = false;
  for (;;) {
    if (from - base >= STRIDE) all = specialsAt((base = from));
    let mask = all & (u64.MAX_VALUE << u64(from - base));
    let at: usize;
    // Most fields are bare, and end at the next byte that means anything.
    for (; ; field += FIELD, from = at + 1) {
      while (mask === 0) mask = all = specialsAt((base += STRIDE));
      at = base + usize(ctz(mask));
      mask &= mask - 1;
      if (field + FIELD > fieldsEnd) return TOO_MANY_FIELDS;
      putField(field, from, at, BARE);
      if (byteAt(at) !== sure || at >= end) break;
    }
    let length = usize(byteAt(at) === sureBreak) | (usize(sureBreak === LF && load<u16>(at) === CRLF) << 1);
    if (length === 0 || at + length > end) {
      if ((at = scanField(from, field)) <= usize(TOO_MANY_FIELDS)) return i32(at);
      length = breakLength;
      kinds |= load<i32>(field, 8);
    }
    field += FIELD;
    if (length > 0 || at >= textEnd) {
      recordEnd = at;
      nextRecord = at + length;
      break;
    }
    from = at + lengthOf(delimiter);
  }
  stride = base;
  specials = all;
  fieldCount = (field - fields) / FIELD;
  hasEscapes = kinds >= ESCAPED;
  return WHOLE;
}

export function scanComment(at: usize): i32 {
  innerLines = fieldCount = 0;
  while ((at = nextOf(at, firstOfBreak, NO_BYTE, NO_BYTE)) < limit && breakAt(at) === 0) at++;
  recordEnd = at;
  nextRecord = at < limit ? at + breakAt(at) : at;
  return at < limit || hasEnded ? WHOLE : INCOMPLETE;
}

/** Whether the last record has nothing but delimiters and padding, as a spreadsheet saves an empty row. */
export function isBlank(fields: usize): bool {
  for (let field = fields; field < fields + fieldCount * FIELD; field += FIELD)
    if (load<i32>(field, 8) !== BARE || !isAllPadding(load<usize>(field), load<usize>(field, 4)))
      return false;
  return true;
}

export function putField(field: usize, start: usize, end: usize, kind: i32): void {
  store<u32>(field, start);
  store<u32>(field, end, 4);
  store<i32>(field, kind, 8);
}

function specialsAt(at: usize): u64 {
  const delimiters = repeated(firstOfDelimiter);
  const quotes = repeated(quote);
  const escapes = repeated(escape);
  const breaks = repeated(firstOfBreak);
  let mask: u64 = 0;
  for (let done: usize = 0; done < STRIDE; done += BLOCK) {
    const block = v128.load(at + done);
    const signs = v128.or(either(block, delimiters, quotes), either(block, escapes, breaks));
    mask |= u64(i8x16.bitmask(v128.or(signs, atMost(block, repeated(CR))))) << u64(done);
  }
  return mask;
}

/** The place of the next of three bytes, or of a control character up to CR. */
function nextOf(at: usize, first: i32, second: i32, third: i32): usize {
  for (let plain = BLOCK; plain === BLOCK; at += plain) {
    const block = v128.load(at);
    const signs = v128.or(either(block, repeated(first), repeated(second)), i8x16.eq(block, repeated(third)));
    plain = firstOf(v128.or(signs, atMost(block, repeated(CR))));
  }
  return at;
}

/** Scans a field of any kind. Returns where it ends and sets `breakLength`, or returns why it has no end. */
function scanField(start: usize, field: usize): usize {
  const bareEscape = quote === NO_BYTE ? escape : NO_BYTE;
  let at = start;
  let closing: usize = 0;
  let kind: i32 = BARE;
  // As in DataX, spaces may stand before an opening quote.
  if (firstOfDelimiter !== SPACE && firstOfBreak !== SPACE) while (byteAt(at) === SPACE) at++;
  if (byteAt(at) === quote) {
    start = at + 1;
    if ((closing = closingQuote(start)) === 0) return hasEnded ? UNCLOSED_QUOTE : INCOMPLETE;
    kind = quotedKind;
    at = closing + 1;
  }
  for (breakLength = 0; ; at++) {
    if (byteAt(at) !== sureDelimiter) at = nextOf(at, firstOfDelimiter, firstOfBreak, bareEscape);
    if (
      at >= limit ||
      byteAt(at) === sureDelimiter ||
      (breakLength = breakAt(at)) > 0 ||
      startsWith(at, delimiter)
    )
      break;
    if (byteAt(at) !== bareEscape || at + 1 >= textEnd) continue;
    kind = ESCAPED;
    countLine(++at);
  }
  if (at >= limit && !hasEnded) return INCOMPLETE;
  if (closing === 0 || isAllPadding(closing + 1, at))
    putField(field, start, closing === 0 ? at : closing, kind);
  // Other text after a closing quote spoils one record, unless the quotes have swallowed the lines between them.
  else if (innerLines > linesBeforeQuote) return SWALLOWED_LINES;
  else {
    hasStrayQuote = true;
    putField(field, start - 1, at, QUOTED);
  }
  return at;
}

/** The place of the quote that ends a field, or 0 if the text ends first. */
function closingQuote(at: usize): usize {
  linesBeforeQuote = innerLines;
  quotedKind = QUOTED;
  for (; at < limit && (at = nextOf(at, quote, firstOfBreak, escape)) < limit; at++) {
    const byte = byteAt(at);
    if (escape === NO_BYTE ? byte === quote && byteAt(at + 1) === quote : byte === escape) {
      quotedKind = QUOTED | ESCAPED;
      if (byteAt(++at) === quote) continue;
    } else if (byte === quote) return at;
    countLine(at);
  }
  return 0;
}

/** The length of the line break at a place, or 0. */
function breakAt(at: usize): usize {
  if (startsWith(at, lineBreak)) return lengthOf(lineBreak);
  const byte = byteAt(at);
  const length: usize = byte === LF ? 1 : byte !== CR ? 0 : at + 1 < textEnd && byteAt(at + 1) === LF ? 2 : 1;
  if (sureBreak === LF) return length;
  // Whatever else ends its records, an editor ends a file with a newline.
  return at + length === textEnd && byteAt(textEnd - 1) === LF && firstOfBreak !== LF ? length : 0;
}

/** Counts a line break inside a field. CRLF counts at its LF. */
function countLine(at: usize): void {
  if (breakAt(at) === max(lengthOf(lineBreak), 1)) innerLines++;
}

function startsWith(at: usize, sign: usize): bool {
  const length = lengthOf(sign);
  return length > 0 && at + length <= textEnd && sameBytes(at, textOf(sign), length);
}

function isAllPadding(at: usize, end: usize): bool {
  while (at < end && isPadding(byteAt(at))) at++;
  return at >= end;
}
