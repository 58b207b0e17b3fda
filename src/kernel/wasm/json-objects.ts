// Finds the members of one JSON object, without changing a byte. JSON.parse would round its numbers and reorder its keys.

import {
  atMost,
  BACKSLASH,
  BLOCK,
  byteAt,
  CR,
  either,
  firstOf,
  isPadding,
  LF,
  NO_BYTE,
  QUOTE,
  repeated,
  sameBytes,
  SPACE,
} from './bytes';
import { BARE, ESCAPED, NEEDS_NO_ESCAPE, NULL_FIELD, QUOTED } from './codes';
import { afterDigits, LOWER_E, MINUS, PLUS, POINT, ZERO } from './digits';
import { characterAt, escapeLength, isSurrogate } from './escapes';
import { CLOSE_LIST, CLOSE_OBJECT, COLON, OPEN_LIST, OPEN_OBJECT } from './json-values';
import { FIELD, putField } from './records';

/** A member is two fields, its key and its value. A string's leaves out the quotes, and any other is its JSON text. */
export const MEMBER: usize = 2 * FIELD;

export const COMMA: i32 = 0x2c;
// Words as little-endian numbers.
export const NULL: u32 = 0x6c6c756e;
const TRUE: u32 = 0x65757274;
const FALS: u32 = 0x736c6166;
const NAN: u32 = 0x4e614e;
const INFI: u32 = 0x69666e49;
const NITY: u32 = 0x7974696e;
const LOWER_U: i32 = 0x75;
// A place past any end, so that whatever follows a failure fails too.
export const FAILED: usize = usize.MAX_VALUE;

/** Each key of a table is where its text starts after the table, its length, and its bits. */
export const KEY: usize = 12;

export let end: usize = 0;
/** How many of the last object's first members have the first keys of the table, and whether any string has escapes. */
export let keysInOrder: usize = 0;
export let hasEscapedString = false;
export let stringKind: i32 = QUOTED;

/**
 * Returns the number of members, or -1 unless the text is one valid object whose members fit. `closers` is room for a
 * byte for each list and object that is open. `keys` is a table of those that are likely to come.
 */
export function scanObject(
  at: usize,
  textEnd: usize,
  members: usize,
  membersEnd: usize,
  closers: usize,
  closersEnd: usize,
  keys: usize,
  keyCount: usize,
): i32 {
  end = textEnd;
  hasEscapedString = false;
  let inOrder: usize = 0;
  let mayBeInOrder = keyCount;
  let member = members;
  if (!has((at = skipSpace(at)), OPEN_OBJECT)) return -1;
  if (!has((at = skipSpace(at + 1)), CLOSE_OBJECT)) {
    for (; ; at = skipSpace(at + 1)) {
      if (member + MEMBER > membersEnd || !has(at, QUOTE)) return -1;
      const key = at + 1;
      const likely = keys + inOrder * KEY;
      if (
        inOrder < mayBeInOrder &&
        load<i32>(likely, 8) & NEEDS_NO_ESCAPE &&
        has(key + load<usize>(likely, 4), QUOTE) &&
        inline.always(sameBytes(key, keys + load<usize>(likely), load<usize>(likely, 4)))
      ) {
        at = key + load<usize>(likely, 4) + 1;
        putField(member, key, at - 1, QUOTED);
        inOrder++;
      } else {
        at = afterString(at, true);
        putField(member, key, at - 1, stringKind);
        mayBeInOrder = 0;
      }
      if (!has(at, COLON) && !has((at = skipSpace(at)), COLON)) return -1;
      if ((at = skipSpace(at + 1)) >= end) return -1;
      const value = at;
      const first = byteAt(value);
      if (first === QUOTE) {
        at = afterString(at, true);
        putField(member + FIELD, value + 1, at - 1, stringKind);
      } else {
        at =
          first === OPEN_OBJECT || first === OPEN_LIST
            ? afterNested(at, closers, closersEnd)
            : inline.always(afterScalar(at, true));
        putField(member + FIELD, value, at, load<u32>(value) === NULL ? NULL_FIELD : BARE);
      }
      member += MEMBER;
      if (!has(at, COMMA) && !has((at = skipSpace(at)), COMMA)) break;
    }
  }
  keysInOrder = inOrder;
  return has(at, CLOSE_OBJECT) && skipSpace(at + 1) === end ? i32((member - members) / MEMBER) : -1;
}

/** Whether a text is one valid value. No digit may follow it, and `closers` is room for as many bytes as it has. */
export function isJsonValue(start: usize, textEnd: usize, closers: usize): bool {
  end = textEnd;
  let at = skipSpace(start);
  if (has(at, QUOTE)) at = afterString(at, false);
  else if (has(at, OPEN_OBJECT) || has(at, OPEN_LIST)) at = afterNested(at, closers, closers + (end - start));
  else at = at < end ? afterScalar(at, false) : FAILED;
  return skipSpace(at) === end;
}

export function setEnd(textEnd: usize): void {
  end = textEnd;
}

export function has(at: usize, sign: i32): bool {
  return at < end && byteAt(at) === sign;
}

export function skipSpace(at: usize): usize {
  while (at < end && byteAt(at) <= SPACE && isWhiteSpace(byteAt(at))) at++;
  return at;
}

function isWhiteSpace(byte: i32): bool {
  return isPadding(byte) || byte === CR || byte === LF;
}

/** A string that becomes a cell must not hold half a surrogate pair, which has no UTF-8 form. */
export function afterString(at: usize, becomesCell: bool): usize {
  stringKind = QUOTED;
  for (at++; at < end;) {
    const block = v128.load(at);
    const plain = firstOf(
      v128.or(either(block, repeated(QUOTE), repeated(BACKSLASH)), atMost(block, repeated(SPACE - 1))),
    );
    at += plain;
    if (plain === BLOCK) continue;
    if (byteAt(at) === QUOTE) return at + 1;
    if (byteAt(at) !== BACKSLASH) break;
    stringKind = QUOTED | ESCAPED;
    hasEscapedString = true;
    at = afterEscape(at, becomesCell);
  }
  return FAILED;
}

function afterEscape(at: usize, becomesCell: bool): usize {
  const letter = byteAt(at + 1);
  // These are " \ / b f n r t.
  const letters = i8x16(
    0x22,
    0x5c,
    0x2f,
    0x62,
    0x66,
    0x6e,
    0x72,
    0x74,
    0x74,
    0x74,
    0x74,
    0x74,
    0x74,
    0x74,
    0x74,
    0x74,
  );
  if (letter !== LOWER_U) return v128.any_true(i8x16.eq(letters, i8x16.splat(i8(letter)))) ? at + 2 : FAILED;
  const code = characterAt(at, end);
  return code === NO_BYTE || (becomesCell && isSurrogate(code)) ? FAILED : at + escapeLength;
}

/** Python writes NaN and Infinity bare. A nested value is passed on as JSON text, which cannot have them. */
export function afterScalar(at: usize, mayBeInfinite: bool): usize {
  const digits = at + usize(byteAt(at) === MINUS);
  let after = inline.always(afterDigits(digits));
  if (after === digits) {
    const word = load<u32>(at);
    if (word === NULL || word === TRUE) return at + 4;
    if (word === FALS && byteAt(at + 4) === LOWER_E) return at + 5;
    if (mayBeInfinite && (word & 0xffffff) === NAN) return at + 3;
    return mayBeInfinite && load<u32>(digits) === INFI && load<u32>(digits, 4) === NITY ? digits + 8 : FAILED;
  }
  if (after > digits + 1 && byteAt(digits) === ZERO) return FAILED;
  if (byteAt(after) === POINT && (after = afterSomeDigits(after + 1)) === FAILED) return FAILED;
  if ((byteAt(after) | SPACE) !== LOWER_E) return after;
  return afterSomeDigits(after + 1 + usize(byteAt(after + 1) === PLUS || byteAt(after + 1) === MINUS));
}

function afterSomeDigits(at: usize): usize {
  const after = afterDigits(at);
  return after > at ? after : FAILED;
}

/** Checks a list or an object without building it, which could take thirty times the size of its text. */
export function afterNested(at: usize, closers: usize, closersEnd: usize): usize {
  for (let open = closers; at < end;) {
    const byte = byteAt(at);
    if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
      if (open === closersEnd) break;
      const closer = byte === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_LIST;
      store<u8>(open++, closer);
      if (!has((at = skipSpace(at + 1)), closer)) {
        at = valueStart(at, closer);
        continue;
      }
    } else at = byte === QUOTE ? afterString(at, false) : afterScalar(at, false);
    for (at = skipSpace(at); has(at, byteAt(open - 1)); at = skipSpace(at + 1))
      if (--open === closers) return at + 1;
    if (!has(at, COMMA)) break;
    at = valueStart(skipSpace(at + 1), byteAt(open - 1));
  }
  return FAILED;
}

/** In an object, a key comes first. */
function valueStart(at: usize, closer: i32): usize {
  if (closer === CLOSE_LIST) return at;
  if (!has(at, QUOTE) || !has((at = skipSpace(afterString(at, false))), COLON)) return FAILED;
  return skipSpace(at + 1);
}
