// Whether a binary number holds a cell's value unchanged. In doubt the answer is no.

import { byteAt, equals } from './bytes';
import { MINUS, readNatural, WORD_DIGITS } from './decimal-digits';
import { isPlainNumber } from './digits';
import { FLOAT_ROOM, floatToken, putDouble } from './print-float';
import { exponent, readDouble, scan, significand, survivingDouble, survivorOf } from './read-float';

/** A float of 32 bits keeps every number of so many digits. */
const SURE_DIGITS: u32 = 6;
// `scan` reads up to a piece before the end of its text.
const PRINTED = memory.data(i32(3 * FLOAT_ROOM)) + FLOAT_ROOM;

/** The cell must be a `long`. */
export function fitsInteger(start: usize, end: usize, bits: u32, isUnsigned: bool): bool {
  const sign = u32(byteAt(start) === MINUS);
  return holdsInteger(bits, isUnsigned, sign, readNatural(start + sign, end), end - start);
}

/** The same for a cell that has been read. `sign` is 1 if it is negative. */
export function holdsInteger(bits: u32, isUnsigned: bool, sign: u32, magnitude: u64, length: usize): bool {
  if (length - sign > usize(WORD_DIGITS)) return false;
  if (isUnsigned) return sign === 0 && magnitude <= u64.MAX_VALUE >> u64(64 - bits);
  return (magnitude - sign) >> u64(bits - 1) === 0;
}

/** The 64-bit float that surely holds a cell, or NaN. Some targets have no -0, so that gives NaN too. */
export function ordinaryDouble(start: usize, end: usize): f64 {
  const value = survivingDouble(start, end);
  return reinterpret<u64>(value) === u64(1) << 63 ? NaN : value;
}

export function fitsFloat(start: usize, end: usize, bits: u32): bool {
  if (bits === 64) return !isNaN(ordinaryDouble(start, end));
  if (isPlainNumber(start, end, SURE_DIGITS, SURE_DIGITS, SURE_DIGITS)) return true;
  return equals(start, end, floatToken(f32(readDouble(start, end))));
}

/** Whether the shortest text of the nearest float names the same number. Unlike `fitsFloat`, it settles the hard cases. */
export function isDouble(start: usize, end: usize): bool {
  if (inline.always(scan(start, end)) && !isNaN(inline.always(survivorOf(significand, exponent))))
    return true;
  const value = readDouble(start, end);
  // Some databases refuse the floats below the normal ones.
  if (!(isFinite(value) && abs(value) >= f64.MIN_NORMAL_VALUE && scan(start, end))) return false;
  const digits = significand;
  const power = exponent;
  return scan(PRINTED, putDouble(value, PRINTED)) && significand === digits && exponent === power;
}
