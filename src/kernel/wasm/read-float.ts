// Decimal text as the nearest 64-bit float, by one product with a power of ten (Eisel and Lemire).

import { BLOCK, byteAt } from './bytes';
import { MASKS, MINUS, POINT, powerOfTen, readNatural, TEN_TO_8, WORD_DIGITS } from './decimal-digits';
import { digitsAt, PIECE } from './digits';
import { bitsOfPower, LEAST_POWER, log2OfPower, MOST_POWER, multiplyHigh } from './float-powers';

/** JavaScript's `Number` of a text. It gets what is rare: ties, over 19 digits, the tiniest floats, and words. */
declare function numberIn(start: usize, end: usize): f64;

const PLUS: i32 = 0x2b;
const LOWER_E: i32 = 0x65;
const MOST_EXPONENT_DIGITS: usize = 4;
const HIDDEN_BIT: u64 = u64(1) << 52;
const HIGHEST_EXPONENT: i32 = 2046;
const TEN_TO_13: u64 = 10_000_000_000_000;
/** A float keeps every number of up to 15 digits. */
const TEN_TO_15: u64 = 1_000_000_000_000_000;
/** Well above the error of the distances below, in which half the gap between floats is 2 ** 41 or 2 ** 42. */
const MARGIN: i64 = 64;

// The number that `scan` has read, without its sign, is `significand * 10 ** exponent`.
export let significand: u64 = 0;
export let exponent: i32 = 0;

// What `nearestDouble` has found, in one unit: the number less the float, half the gap to the next float, and 1 in the last digit.
let excess: i64 = 0;
let halfGap: i64 = 0;
let lastDigit: i64 = 0;

/** Gives what `Number` would. */
export function readDouble(start: usize, end: usize): f64 {
  const magnitude = inline.always(scan(start, end)) ? nearestDouble(significand, exponent) : NaN;
  if (isNaN(magnitude)) return numberIn(start, end);
  return signed(magnitude, start);
}

/** The float, if its shortest text surely names the same number as this one. Otherwise NaN. */
export function survivingDouble(start: usize, end: usize): f64 {
  return scan(start, end) ? signed(survivorOf(significand, exponent), start) : NaN;
}

/** The same for `digits * 10 ** power`. */
export function survivorOf(digits: u64, power: i32): f64 {
  // A division of two exact floats rounds as it should. Longer numbers would make this branch hard to predict.
  if (digits < TEN_TO_13 && u32(-power) < u32(WORD_DIGITS))
    return f64(i64(digits)) / f64(i64(powerOfTen(-power)));
  for (; u32(digits >= TEN_TO_15) & u32(digits % 10 === 0); power++) digits /= 10;
  const bits = reinterpret<u64>(inline.always(nearestDouble(digits, power)));
  const shorterBelow = excess - i64(digits % 10) * lastDigit;
  const shorterAbove = shorterBelow + 10 * lastDigit;
  const isNearest = u32(abs(excess) * 2 + MARGIN < lastDigit);
  // The gap below a power of two is narrower.
  const isShortest = u32(min(-shorterBelow, shorterAbove) > halfGap + MARGIN) & u32(bits % HIDDEN_BIT !== 0);
  if (!(u32(digits < TEN_TO_15) | (isNearest & isShortest))) return NaN;
  return reinterpret<f64>(bits);
}

/** The float, if this text has at most 15 digits, or is surely what printing the float with 16 or 17 gives. Otherwise NaN. */
export function printedDouble(start: usize, end: usize): f64 {
  if (!scan(start, end) || significand >= TEN_TO_15 * 100) return NaN;
  const magnitude = nearestDouble(significand, exponent);
  const isPrinted = significand < TEN_TO_15 || abs(excess) * 2 + MARGIN < lastDigit;
  return isPrinted ? signed(magnitude, start) : NaN;
}

function signed(magnitude: f64, start: usize): f64 {
  return reinterpret<f64>(reinterpret<u64>(magnitude) | (u64(byteAt(start) === MINUS) << 63));
}

/** The float nearest to `digits * 10 ** power`, or NaN if that is a hard case. */
export function nearestDouble(digits: u64, power: i32): f64 {
  if (digits === 0) return 0;
  if (power < LEAST_POWER || power > MOST_POWER) return NaN;
  const bits = inline.always(bitsOfPower(power));
  const high = load<u64>(bits, 8);
  const shift = clz(digits);
  const factor = digits << shift;
  // Only the upper half of this counts, so one product does.
  const carried = (factor >> 32) * u64(load<u32>(bits, 4));
  const lower = factor * high + carried;
  const upper = inline.always(multiplyHigh(factor, high)) + u64(lower < carried);
  const dropped = 10 + (upper >> 63);
  const mantissa = ((upper >> (dropped - 1)) + 1) >> 1;
  excess = i64(((upper - (mantissa << dropped)) << 32) | (lower >> 32));
  halfGap = i64(1) << (dropped + 31);
  lastDigit = i64(high >> (32 - min(shift, 32)));
  const biased = log2OfPower(power) + i32(dropped - shift) + 1076;
  if (abs(excess) >= halfGap - MARGIN || biased < 1 || biased > HIGHEST_EXPONENT) return NaN;
  // The mantissa's highest bit adds to the exponent, also where rounding has carried into the next.
  return reinterpret<f64>((u64(biased - 1) << 52) + mantissa);
}

/** False unless the text is a number like `-12.5e3` with up to 19 digits. Lengths vary at random, so no branch depends on one. */
export function scan(start: usize, end: usize): bool {
  const first = start + usize(byteAt(start) === MINUS);
  if (end - first - 1 >= PIECE) return false;
  const others = ~inline.always(digitsAt(first)) & (u32.MAX_VALUE >> (PIECE - (end - first)));
  const point = first + ctz(others);
  if (point === first) return false;
  const hasPoint = u32(others !== 0) & u32(byteAt(point) === POINT);
  const letters = others & (others - hasPoint);
  exponent = 0;
  if (letters !== 0) {
    if (!scanExponent(first + ctz(letters), end)) return false;
    end = first + ctz(letters);
  }
  const count = end - first - hasPoint;
  const decimals = select(end - point - 1, 0, hasPoint);
  const unmoved = select(decimals, count, hasPoint);
  exponent -= decimals;
  const fours = i16x8.narrow_i32x4_u(
    inline.always(foursAt(end - PIECE, MASKS + count, MASKS + unmoved)),
    inline.always(foursAt(end - BLOCK, MASKS + BLOCK + count, MASKS + BLOCK + unmoved)),
  );
  const eights = i32x4.dot_i16x8_s(fours, i32x4.splat(10_000 | (1 << 16)));
  const upper = u64(i32x4.extract_lane(eights, 1));
  significand = (upper * TEN_TO_8 + i32x4.extract_lane(eights, 2)) * TEN_TO_8 + i32x4.extract_lane(eights, 3);
  return i32x4.extract_lane(eights, 0) === 0 && upper < 1000;
}

/** A block's digits in groups of four. Those before the point move right by one, over it. */
function foursAt(at: usize, isDigit: usize, isUnmoved: usize): v128 {
  const text = v128.bitselect(v128.load(at), v128.load(at - 1), v128.load(isUnmoved));
  const digits = v128.and(v128.and(text, v128.load(isDigit)), i8x16.splat(0x0f));
  const twos = i16x8.shr_u(i16x8.mul(digits, i16x8.splat(1 + (10 << 8))), 8);
  return i32x4.dot_i16x8_s(twos, i32x4.splat(100 | (1 << 16)));
}

function scanExponent(at: usize, end: usize): bool {
  if ((byteAt(at) | 0x20) !== LOWER_E) return false;
  const sign = byteAt(at + 1);
  const first = at + 1 + usize(sign === MINUS || sign === PLUS);
  if (first >= end || end - first > MOST_EXPONENT_DIGITS || ctz(~digitsAt(first)) < end - first) return false;
  const value = i32(readNatural(first, end));
  exponent = sign === MINUS ? -value : value;
  return true;
}
