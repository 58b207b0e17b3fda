// Whether a database that stores JSON parsed is sure to keep a value.

import { BACKSLASH, byteAt, QUOTE, SPACE } from './bytes';
import { LOWER_E, MINUS, POINT, ZERO } from './digits';

export const OPEN_OBJECT: i32 = 0x7b;
export const CLOSE_OBJECT: i32 = 0x7d;
export const OPEN_LIST: i32 = 0x5b;
export const CLOSE_LIST: i32 = 0x5d;
export const COLON: i32 = 0x3a;
const LOWER_D: i32 = 0x64;
const LOWER_U: i32 = 0x75;
// MariaDB's limit.
const MOST_DEPTH: usize = 31;
const MOST_DIGITS: usize = 15;
const MOST_KEYS: usize = 256;

/** The hashes of the keys in the open objects, and for each open value how many keys came before it. */
const HASHES = memory.data(i32(MOST_KEYS * 4));
const FIRST_KEYS = memory.data(i32(MOST_DEPTH * 4));

/** For a valid object or list. False if it is deep, or may have a long number, a surrogate or a key twice. */
export function isPlainJson(at: usize, end: usize): bool {
  let depth: usize = 0;
  let keys: usize = 0;
  let digits: usize = 0;
  let hash: u32 = 0;
  let hasEscape = false;
  for (; at < end; at++) {
    const byte = byteAt(at);
    if (u32(byte - ZERO) < 10) {
      const isNegativeZero = byte === ZERO && byteAt(at - 1) === MINUS && byteAt(at + 1) !== POINT;
      if (++digits > MOST_DIGITS || isNegativeZero || (byteAt(at + 1) | SPACE) === LOWER_E) return false;
      continue;
    }
    if (byte !== POINT) digits = 0;
    if (byte === QUOTE) {
      hash = 0;
      hasEscape = false;
      while (byteAt(++at) !== QUOTE) {
        hash = (hash ^ byteAt(at)) * 0x9e3779b1 + 1;
        if (byteAt(at) !== BACKSLASH) continue;
        hasEscape = true;
        if (byteAt(++at) === LOWER_U && (byteAt(at + 1) | SPACE) === LOWER_D) return false;
      }
    } else if (byte === COLON) {
      if (hasEscape || keys === MOST_KEYS) return false;
      for (let key = load<usize>(FIRST_KEYS + (depth - 1) * 4); key < keys; key++)
        if (load<u32>(HASHES + key * 4) === hash) return false;
      store<u32>(HASHES + keys++ * 4, hash);
    } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
      if (depth === MOST_DEPTH) return false;
      store<usize>(FIRST_KEYS + depth++ * 4, keys);
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) keys = load<usize>(FIRST_KEYS + --depth * 4);
  }
  return true;
}
