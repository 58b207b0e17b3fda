// Replaces escapes where they stand, since a value is never longer than its escaped form. Each returns the value's new end.

import { BACKSLASH, BLOCK, byteAt, firstOf, NO_BYTE, putByte, repeated } from './bytes';

const LOWER_U: i32 = 0x75;
const LOWER_CASE: i32 = 0x20;
const FIRST_HIGH: i32 = 0xd800;
const FIRST_LOW: i32 = 0xdc00;
const SURROGATE_BITS: i32 = 0x3ff;
const ESCAPED_UNIT: usize = 6;

/** The length of the escape that `characterAt` has read. */
export let escapeLength: usize = 0;

/** Doubled quotes, or else the backslash escapes of DataX's CSV library. JSON's are among those. */
export function unescape(from: usize, end: usize, sign: i32): usize {
  const signs = repeated(sign);
  let to = from;
  while (from < end) {
    const block = v128.load(from);
    const plain = min(firstOf(i8x16.eq(block, signs)), end - from);
    if (plain === BLOCK) v128.store(to, block);
    else if (to < from) putStart(block, plain, to);
    from += plain;
    to += plain;
    if (plain === BLOCK || from === end) continue;
    if (sign !== BACKSLASH || from + 1 === end) {
      to = putByte(sign, to);
      from += 2;
      continue;
    }
    const character = characterAt(from, end);
    if (character === NO_BYTE) to = putByte(controlOf(byteAt(from + 1)), to);
    else if (!isSurrogate(character)) to = putCharacter(character, to);
    // Half a surrogate pair is no character, so its escape stays.
    else for (let done: usize = 0; done < escapeLength; done++) to = putByte(byteAt(from + done), to);
    from += escapeLength;
  }
  return to;
}

/** The code of an escape with digits, such as `\u00e9`, `\xe9`, `\351`, `\o351` or `\d233`. `NO_BYTE` for any other. */
export function characterAt(at: usize, end: usize): i32 {
  const letter = byteAt(at + 1);
  let code: i32;
  if (letter === LOWER_U) code = numberAt(at, 2, 4, 16, end);
  else if (letter === 0x78) code = numberAt(at, 2, 2, 16, end);
  else if (letter === 0x64) code = numberAt(at, 2, 3, 10, end);
  else code = numberAt(at, letter === 0x6f ? 2 : 1, 3, 8, end);
  if (code === NO_BYTE) escapeLength = 2;
  const next = at + ESCAPED_UNIT;
  if ((code & ~SURROGATE_BITS) !== FIRST_HIGH || byteAt(next) !== BACKSLASH || byteAt(next + 1) !== LOWER_U)
    return code;
  const low = numberAt(next, 2, 4, 16, end);
  if ((low & ~SURROGATE_BITS) !== FIRST_LOW) return code;
  escapeLength = 2 * ESCAPED_UNIT;
  return 0x10000 + ((code & SURROGATE_BITS) << 10) + (low & SURROGATE_BITS);
}

export function isSurrogate(code: i32): bool {
  return code >= FIRST_HIGH && code <= (FIRST_LOW | SURROGATE_BITS);
}

function numberAt(at: usize, skipped: usize, digits: usize, radix: i32, end: usize): i32 {
  escapeLength = skipped + digits;
  if (at + escapeLength > end) return NO_BYTE;
  let value = 0;
  for (let place = at + skipped; place < at + escapeLength; place++) {
    const byte = byteAt(place);
    const digit = u32(byte - 0x30) < 10 ? byte - 0x30 : byte > 0x40 ? (byte | LOWER_CASE) - 0x57 : radix;
    if (digit >= radix || (byte > 0x40 && digit < 10)) return NO_BYTE;
    value = value * radix + digit;
  }
  return value;
}

/** What `\0`, `\a`, `\b`, `\e`, `\f`, `\n`, `\r`, `\t` and `\v` stand for. Any other byte stands for itself. */
function controlOf(letter: i32): i32 {
  const letters = i8x16(0x30, 0x61, 0x62, 0x65, 0x66, 0x6e, 0x72, 0x74, 0x76, 0, 0, 0, 0, 0, 0, 0);
  const controls = i8x16(0, 7, 8, 27, 12, 10, 13, 9, 11, 0, 0, 0, 0, 0, 0, 0);
  const place = firstOf(i8x16.eq(letters, i8x16.splat(i8(letter))));
  return place === BLOCK
    ? letter
    : i32(i8x16.extract_lane_u(i8x16.swizzle(controls, i8x16.splat(i8(place))), 0));
}

function putCharacter(code: i32, to: usize): usize {
  if (code < 0x80) return putByte(code, to);
  const following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  to = putByte((0xff80 >> following) | (code >> (6 * following)), to);
  for (let shift = 6 * (following - 1); shift >= 0; shift -= 6)
    to = putByte(0x80 | ((code >> shift) & 0x3f), to);
  return to;
}

/** Writes the start of a block, and leaves the bytes after it, which are still to be read. */
function putStart(block: v128, length: usize, to: usize): void {
  const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  v128.store(to, v128.bitselect(block, v128.load(to), i8x16.lt_s(places, i8x16.splat(i8(length)))));
}
