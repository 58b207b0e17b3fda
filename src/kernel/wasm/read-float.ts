// Decimal text as the nearest 64-bit float, by one product with a power of ten (Eisel and Lemire).

import { byteAt } from './bytes';
import { digitsEnd, MINUS, POINT, readDigits, WORD_DIGITS, ZERO } from './decimal-digits';
import { bitsOfPower, LEAST_POWER, log2OfPower, MOST_POWER, multiplyHigh } from './float-powers';

/** JavaScript's `Number` of a text. It gets what is rare: ties, over 19 digits, the tiniest floats, and words. */
declare function numberIn(start: usize, end: usize): f64;

const PLUS: i32 = 0x2b;
const LOWER_E: i32 = 0x65;
const MOST_EXPONENT_DIGITS: usize = 4;
const HIDDEN_BIT: u64 = u64(1) << 52;
const HIGHEST_EXPONENT: i32 = 2046;
/** A float keeps every number of up to 15 digits. */
const TEN_TO_15: u64 = 1_000_000_000_000_000;
/** Well above the error of the distances below, in which half the gap between floats is 2 ** 41 or 2 ** 42. */
const MARGIN: i64 = 64;

// The number that `scan` has read, without its sign, is `significand * 10 ** exponent`.
let significand: u64 = 0;
let exponent: i32 = 0;

// What `nearestDouble` has found, in one unit: the number less the float, half the gap to the next float, and 1 in the last digit.
let excess: i64 = 0;
let halfGap: i64 = 0;
let lastDigit: i64 = 0;

/** Gives what `Number` would. */
export function readDouble(start: usize, end: usize): f64 {
  const magnitude = inline.always(scan(start, end)) ? nearestDouble(significand, exponent) : NaN;
  if (isNaN(magnitude)) return numberIn(start, end);
  return reinterpret<f64>(reinterpret<u64>(magnitude) | (u64(byteAt(start) === MINUS) << 63));
}

/** True only if the text names the same number as its float's shortest text. A few that do are not known to. */
export function survivesAsDouble(start: usize, end: usize): bool {
  if (!inline.always(scan(start, end))) return false;
  let digits = significand;
  let power = exponent;
  for (; digits % 10 === 0 && digits >= TEN_TO_15; power++) digits /= 10;
  const float = nearestDouble(digits, power);
  if (isNaN(float)) return false;
  if (digits < TEN_TO_15) return true;
  // The gap below a power of two is narrower.
  if (reinterpret<u64>(float) % HIDDEN_BIT === 0) return false;
  const shorterBelow = excess - i64(digits % 10) * lastDigit;
  const shorterAbove = shorterBelow + 10 * lastDigit;
  return abs(excess) * 2 + MARGIN < lastDigit && min(-shorterBelow, shorterAbove) > halfGap + MARGIN;
}

/** The float nearest to `digits * 10 ** power`, or NaN if that is a hard case. */
export function nearestDouble(digits: u64, power: i32): f64 {
  if (digits === 0) return 0;
  if (power < LEAST_POWER || power > MOST_POWER) return NaN;
  const bits = inline.always(bitsOfPower(power));
  const high = load<u64>(bits, 8);
  const shift = clz(digits);
  const factor = digits << shift;
  const carried = inline.always(multiplyHigh(factor, load<u64>(bits)));
  const lower = factor * high + carried;
  const upper = inline.always(multiplyHigh(factor, high)) + u64(lower < carried);
  const dropped = 10 + (upper >> 63);
  const mantissa = ((upper >> (dropped - 1)) + 1) >> 1;
  excess = i64(((upper - (mantissa << dropped)) << 32) | (lower >> 32));
  halfGap = i64(1) << (dropped + 31);
  lastDigit = i64(high >> (32 - min(shift, 32)));
  const biased = log2OfPower(power) + i32(dropped - shift) + 1076;
  if (abs(excess) >= halfGap - 1 || biased < 1 || biased > HIGHEST_EXPONENT) return NaN;
  // The mantissa's highest bit adds to the exponent, also where rounding has carried into the next.
  return reinterpret<f64>((u64(biased - 1) << 52) + mantissa);
}

/** False unless the text is a number like `-12.5e3` whose digits fit in 64 bits. */
function scan(start: usize, end: usize): bool {
  const first = start + usize(byteAt(start) === MINUS);
  if (first >= end) return false;
  let digits = inline.always(readDigits(0, first, end));
  let count = i32(digitsEnd - first);
  if (count === 0) return false;
  exponent = 0;
  if (digitsEnd < end && byteAt(digitsEnd) === POINT) {
    const fraction = digitsEnd + 1;
    digits = inline.always(readDigits(digits, fraction, end));
    exponent = i32(fraction - digitsEnd);
    count -= exponent;
  }
  significand = digits;
  if (count > WORD_DIGITS && count - leadingZeros(first, digitsEnd) > WORD_DIGITS) return false;
  return digitsEnd === end || scanExponent(digitsEnd, end);
}

function leadingZeros(at: usize, end: usize): i32 {
  let count = 0;
  for (; at < end && byteAt(at) <= ZERO; at++) count += i32(byteAt(at) === ZERO);
  return count;
}

function scanExponent(at: usize, end: usize): bool {
  if ((byteAt(at) | 0x20) !== LOWER_E) return false;
  const sign = byteAt(at + 1);
  const first = at + 1 + usize(sign === MINUS || sign === PLUS);
  if (first >= end || end - first > MOST_EXPONENT_DIGITS) return false;
  const value = i32(readDigits(0, first, end));
  exponent += sign === MINUS ? -value : value;
  return digitsEnd === end;
}
