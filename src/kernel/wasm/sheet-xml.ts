// The rows, cells and shared strings of a workbook, as far as they are spelled in the usual ways.
// The XML must be followed by `<"`. A function that returns a place gives 0 for what is not usual, or not whole.

import { BLOCK, byteAt, copy, CR, either, firstOf, LF, putByte, QUOTE, repeated, SPACE } from './bytes';
import { isPlainNumber, ZERO } from './digits';
import { OUTSIDE_YEARS } from './plain-codes';
import { putDate, putTime, putTimestamp } from './plain-times';
import { FLOAT_ROOM, putDouble } from './print-float';
import { printedDouble, readDouble } from './read-float';
import { BOOL_VALUE, DATE_VALUE, DATETIME_VALUE, FRACTION_VALUE, HAS_FORMULA } from './sheet-codes';
import { NO_VALUE, ROW_END, ROW_START, SHARED_STRING, TEXT_VALUE, TIME_VALUE } from './sheet-codes';
import { TOKEN_BYTES, WHOLE_VALUE } from './sheet-codes';

const AMPERSAND: i32 = 0x26;
const APOSTROPHE: i32 = 0x27;
const LESS: i32 = 0x3c;
const GREATER: i32 = 0x3e;
const UPPER_A: i32 = 0x41;
const UNDERSCORE: i32 = 0x5f;
const LOWER_X: i32 = 0x78;
const LETTERS: u32 = 26;
const MOST_LETTERS: usize = 3;
const MOST_INDEX_DIGITS: usize = 9;
const LONGEST_WHOLE: u32 = 18;
const SURE_DIGITS: u32 = 15;
const DAY_MS: i64 = 86_400_000;
/** Programs disagree about earlier dates, and later ones lie past the year 9999. */
const FIRST_SURE_SERIAL: i64 = 61;
const END_OF_SERIALS: f64 = 3e6;
// "true" and "false" as little-endian numbers.
const TRUE: u64 = 0x65757274;
const FALSE: u64 = 0x65736c6166;

/** Where the last scan stopped, and where the text that it wrote ends. */
export let xmlEnd: usize = 0;
export let valuesEnd: usize = 0;

let styles: usize = 0;
let styleCount: i32 = 0;
let epochSerial: i64 = 0;
let takesFormulas = false;

// The token that is being made, and the number that `afterIndex` has read.
let type: i32 = 0;
let number: i32 = 0;
let index: i32 = 0;
let to: usize = 0;

/** `table` has a byte for each style, which is the type that its numbers stand for. `epoch` is the serial of 1970. */
export function setSheetStyles(table: usize, count: i32, epoch: i32, trustsFormulas: bool): void {
  styles = table;
  styleCount = count;
  epochSerial = epoch;
  takesFormulas = trustsFormulas;
}

/** `row` is the number of the row that is open, or 0. Returns how many tokens it has made. */
export function scanSheetCells(
  at: usize,
  end: usize,
  row: i32,
  tokens: usize,
  tokensEnd: usize,
  text: usize,
  textEnd: usize,
): i32 {
  let token = tokens;
  valuesEnd = text;
  for (; token < tokensEnd && hasRoom(at, end, textEnd); token += TOKEN_BYTES) {
    let next = at;
    while (byteAt(next) <= SPACE) next++;
    to = valuesEnd;
    if (row === 0) next = afterRowStart(next, end);
    else if (isAt(next, '</row>')) {
      type = ROW_END;
      next += 6;
    } else next = inline.always(afterCell(next, end, row));
    if (next === 0 || next > end) break;
    if (type === ROW_START) row = number;
    if (type === ROW_END) row = 0;
    putSheetToken(token, text);
    at = next;
  }
  xmlEnd = at;
  return i32((token - tokens) / TOKEN_BYTES);
}

/** Makes a token of each string, and returns how many. */
export function scanSharedStrings(
  at: usize,
  end: usize,
  tokens: usize,
  tokensEnd: usize,
  text: usize,
  textEnd: usize,
): i32 {
  let token = tokens;
  valuesEnd = text;
  for (; token < tokensEnd && hasRoom(at, end, textEnd); token += TOKEN_BYTES) {
    let next = at;
    while (byteAt(next) <= SPACE) next++;
    to = valuesEnd;
    next = isAt(next, '<si>') ? afterString(next + 4) : 0;
    if (next === 0 || !isAt(next, '</si>') || next + 5 > end) break;
    putSheetToken(token, text);
    at = next + 5;
  }
  xmlEnd = at;
  return i32((token - tokens) / TOKEN_BYTES);
}

/** A text is no longer than its XML, and any other value fits in the room of a float. */
function hasRoom(at: usize, end: usize, textEnd: usize): bool {
  return valuesEnd + (end - at) + FLOAT_ROOM <= textEnd;
}

function putSheetToken(token: usize, text: usize): void {
  store<i32>(token, type);
  store<i32>(token, number, 4);
  store<i32>(token, (type & ~HAS_FORMULA) === SHARED_STRING ? index : i32(valuesEnd - text), 8);
  store<i32>(token, i32(to - text), 12);
  valuesEnd = to;
}

/** For a literal of at most eight ASCII characters. */
function isAt(at: usize, literal: string): bool {
  const bytes = i8x16.narrow_i16x8_u(v128.load(changetype<usize>(literal)), i16x8.splat(0));
  return (load<u64>(at) ^ i64x2.extract_lane(bytes, 0)) << (64 - 8 * literal.length) === 0;
}

function afterIndex(at: usize): usize {
  const start = at;
  let value: u32 = 0;
  for (let digit = u32(byteAt(at) - ZERO); digit < 10; digit = u32(byteAt(++at) - ZERO))
    value = value * 10 + digit;
  index = i32(value);
  return at - start - 1 < MOST_INDEX_DIGITS ? at : 0;
}

function nextTag(at: usize): usize {
  for (let run = BLOCK; run === BLOCK; at += run) run = firstOf(i8x16.eq(v128.load(at), repeated(LESS)));
  return at;
}

/** Passes attributes whose values do not matter. */
function afterAttributes(at: usize, end: usize): usize {
  while (at < end && byteAt(at) === SPACE) {
    for (at++; byteAt(at) !== QUOTE; at++) {
      const byte = byteAt(at);
      if (byte <= APOSTROPHE || byte === LESS || byte === GREATER) return 0;
    }
    for (at++; byteAt(at) !== QUOTE;) at++;
    at++;
  }
  return at < end ? at : 0;
}

function afterRowStart(at: usize, end: usize): usize {
  at = isAt(at, '<row r="') ? afterIndex(at + 8) : 0;
  if (at === 0 || index === 0 || byteAt(at) !== QUOTE) return 0;
  at = afterAttributes(at + 1, end);
  type = ROW_START;
  number = index;
  return at !== 0 && byteAt(at) === GREATER ? at + 1 : 0;
}

function afterCell(at: usize, end: usize, row: i32): usize {
  at = isAt(at, '<c r="') ? afterReference(at + 6, row) : 0;
  if (at === 0) return 0;
  let style = 0;
  if (isAt(at, '" s="')) {
    at = inline.always(afterIndex(at + 5));
    if (at === 0) return 0;
    style = index;
  }
  if (isAt(at, '"/>')) {
    type = NO_VALUE;
    return at + 3;
  }
  const stated = at;
  if (isAt(at, '" t="')) for (at += 5; u32((byteAt(at) | SPACE) - (UPPER_A | SPACE)) < LETTERS;) at++;
  if (!isAt(at, '">')) return 0;
  at += 2;
  const hasFormula = isAt(at, '<f');
  if (hasFormula) at = takesFormulas ? afterFormula(at + 2, end) : 0;
  if (at === 0) return 0;
  if (isAt(stated, '" t="inl') && isAt(stated + 8, 'ineStr"')) {
    at = isAt(at, '<is>') ? afterString(at + 4) : 0;
    at = at !== 0 && isAt(at, '</is>') ? at + 5 : 0;
  } else {
    at = isAt(at, '<v>') ? inline.always(afterValue(at + 3, stated, style)) : 0;
    at = at !== 0 && isAt(at, '</v>') ? at + 4 : 0;
  }
  if (hasFormula) type |= HAS_FORMULA;
  return at !== 0 && isAt(at, '</c>') ? at + 4 : 0;
}

function afterReference(at: usize, row: i32): usize {
  let column = 0;
  for (const last = at + MOST_LETTERS; at < last && u32(byteAt(at) - UPPER_A) < LETTERS; at++)
    column = column * LETTERS + byteAt(at) - UPPER_A + 1;
  number = column - 1;
  at = inline.always(afterIndex(at));
  return column > 0 && index === row ? at : 0;
}

function afterFormula(at: usize, end: usize): usize {
  at = afterAttributes(at, end);
  if (at === 0) return 0;
  if (isAt(at, '/>')) return at + 2;
  if (byteAt(at) !== GREATER) return 0;
  at = nextTag(at);
  return isAt(at, '</f>') ? at + 4 : 0;
}

/** `stated` is where the cell's attribute `t` would start. */
function afterValue(at: usize, stated: usize, style: i32): usize {
  if (isAt(stated, '" t="s"')) {
    type = SHARED_STRING;
    return inline.always(afterIndex(at));
  }
  if (isAt(stated, '" t="str') && byteAt(stated + 8) === QUOTE) return afterText(at);
  if (isAt(stated, '" t="b"')) return afterBool(at);
  if (!isAt(stated, '">') && !isAt(stated, '" t="n"')) return 0;
  const end = nextTag(at);
  if (end === at) return 0;
  const shown = style < styleCount ? byteAt(styles + style) : FRACTION_VALUE;
  to = shown === FRACTION_VALUE ? putNumber(at, end) : putSerial(at, end, shown);
  return to === 0 ? 0 : end;
}

function afterBool(at: usize): usize {
  const bit = u32(byteAt(at) - ZERO);
  type = BOOL_VALUE;
  store<u64>(to, bit === 1 ? TRUE : FALSE);
  to += bit === 1 ? 4 : 5;
  return bit <= 1 ? at + 1 : 0;
}

function putNumber(start: usize, end: usize): usize {
  type = WHOLE_VALUE;
  if (end - start <= LONGEST_WHOLE && isPlainNumber(start, end, LONGEST_WHOLE, 0, LONGEST_WHOLE))
    return copy(start, end, to);
  type = FRACTION_VALUE;
  if (byteAt(end - 1) !== ZERO && isPlainNumber(start, end, SURE_DIGITS, SURE_DIGITS, SURE_DIGITS))
    return copy(start, end, to);
  const value = printedDouble(start, end);
  // Other numbers may be printed with an exponent, or have digits that their float lacks.
  const isUsual = (abs(value) >= 1e-6 && abs(value) < 1e15) || reinterpret<u64>(value) === 0;
  if (floor(value) === value) type = WHOLE_VALUE;
  return isUsual ? putDouble(value, to) : 0;
}

function putSerial(start: usize, end: usize, shown: i32): usize {
  const serial = isPlainNumber(start, end, 7, 24, 30) ? readDouble(start, end) : printedDouble(start, end);
  if (!(serial >= 0 && serial < END_OF_SERIALS)) return 0;
  const product = serial * f64(DAY_MS);
  const millis = i64(product) + i64(product - floor(product) >= 0.5);
  const days = millis / DAY_MS;
  const time = millis - days * DAY_MS;
  type = shown === DATE_VALUE && time !== 0 ? DATETIME_VALUE : shown;
  if (shown === TIME_VALUE) return days === 0 ? putTime(time, 3, to) : 0;
  if (days < FIRST_SURE_SERIAL) return 0;
  const last =
    type === DATE_VALUE ? putDate(days - epochSerial, to) : putTimestamp(days - epochSerial, time, 3, to);
  return last === OUTSIDE_YEARS ? 0 : last;
}

/** For an element `t`. */
function afterString(at: usize): usize {
  const keepsSpace = isAt(at, '<t xml:s') && isAt(at + 8, 'pace="pr') && isAt(at + 16, 'eserve">');
  if (!keepsSpace && !isAt(at, '<t>')) return 0;
  at = afterText(at + (keepsSpace ? 24 : 3));
  return at !== 0 && isAt(at, '</t>') ? at + 4 : 0;
}

/** Copies the text up to the next tag. It declines Excel's own escapes, such as `_x000D_`. */
function afterText(at: usize): usize {
  type = TEXT_VALUE;
  while (at !== 0 && byteAt(at) !== LESS) {
    const block = v128.load(at);
    const ofXml = either(block, repeated(LESS), repeated(AMPERSAND));
    const run = firstOf(v128.or(ofXml, either(block, repeated(CR), repeated(UNDERSCORE))));
    v128.store(to, block);
    to += run;
    at += run;
    if (run === BLOCK) continue;
    const byte = byteAt(at);
    if (byte === CR || (byte === UNDERSCORE && byteAt(at + 1) === LOWER_X)) return 0;
    if (byte === UNDERSCORE) at = putCharacter(UNDERSCORE, at + 1);
    if (byte === AMPERSAND) at = afterEntity(at);
  }
  return at;
}

function afterEntity(at: usize): usize {
  if (isAt(at, '&amp;')) return putCharacter(AMPERSAND, at + 5);
  if (isAt(at, '&quot;')) return putCharacter(QUOTE, at + 6);
  if (isAt(at, '&apos;')) return putCharacter(APOSTROPHE, at + 6);
  if (isAt(at, '&lt;')) return putCharacter(LESS, at + 4);
  if (isAt(at, '&gt;')) return putCharacter(GREATER, at + 4);
  return isAt(at, '&#10;') ? putCharacter(LF, at + 5) : 0;
}

/** Returns `next`. */
function putCharacter(character: i32, next: usize): usize {
  to = putByte(character, to);
  return next;
}
