// The shortest text of a float, found as in Giulietti's Schubfach and laid out as JavaScript does.

import { putByte, textOf } from './bytes';
import { MINUS, POINT, powerOfTen, putNatural, spreadDigits, TEN_TO_8, ZERO, ZEROS } from './decimal-digits';
import { bitsOfPower, log2OfPower, multiplyHigh } from './float-powers';
import { nearestDouble, readDouble } from './read-float';

/** The bytes that printing a float may touch. Its text has at most 25. */
export const FLOAT_ROOM: usize = 48;

const HIDDEN_BIT: u64 = u64(1) << 52;
const EXPONENT_BIAS: i32 = 1075;
const MOST_DIGITS: i32 = 17;
const TEN_TO_16: u64 = 10_000_000_000_000_000;
// Where the point may lie, counted from before the first digit, in a number without an exponent.
const FIRST_POINT: i32 = -5;
const LAST_POINT: i32 = 21;
// Texts as little-endian numbers.
const NAN: u32 = 0x4e614e;
const INFINITY: u64 = 0x7974696e69666e49;
const ZERO_POINT_ZEROS: u64 = 0x3030303030302e30;
const E_PLUS: u16 = 0x2b65;
const E_MINUS: u16 = 0x2d65;

const TOKEN = memory.data(i32(4 + FLOAT_ROOM));

/** As `String` prints it, but -0 keeps its sign. Returns where the text ends. */
export function putDouble(value: f64, to: usize): usize {
  if (!isFinite(value) || value === 0) return putSpecial(value, to);
  const bits = reinterpret<u64>(abs(value));
  const fraction = bits % HIDDEN_BIT;
  const biased = i32(bits >> 52);
  const mantissa = biased > 0 ? fraction | HIDDEN_BIT : fraction;
  const exponent = max(biased, 1) - EXPONENT_BIAS;
  const hasNarrowGap = fraction === 0 && biased > 1;
  const power = powerBelow(exponent, hasNarrowGap);

  // In quarters of 10 ** power: the float, and the least and the most that are read as it.
  const scale = inline.always(bitsOfPower(-power));
  const shift = u64(exponent + log2OfPower(-power) + 1);
  const middle = inline.always(scaled((mantissa * 4) << shift, scale));
  const least = inline.always(scaled((mantissa * 4 - 2 + u64(hasNarrowGap)) << shift, scale)) + (bits & 1);
  const most = inline.always(scaled((mantissa * 4 + 2) << shift, scale)) - (bits & 1);

  // Those bounds hold at most one multiple of ten, and at least one of the two nearest whole numbers.
  const shorter = (most / 40) * 10;
  const below = middle >> 2;
  const isNearerAbove = (middle & 3) + (below & 1) > 2;
  const nearest = below + (u64(least > below * 4) | (u64(isNearerAbove) & u64(below * 4 + 4 <= most)));
  return putDecimal(select(shorter, nearest, shorter * 4 >= least), power, putSign(value, to));
}

/**
 * The fewest digits, of six or more, that give this 32-bit float when they are read with 64 bits first, as MySQL reads
 * them. Whole numbers keep every digit.
 */
export function putFloat(float: f32, to: usize): usize {
  const value = f64(float);
  const magnitude = abs(value);
  if (!isFinite(value) || (floor(value) === value && magnitude <= f64.MAX_SAFE_INTEGER))
    return putDouble(value, to);
  const bits = reinterpret<u64>(magnitude);
  const exponent = i32(bits >> 52) - EXPONENT_BIAS;
  const power = powerBelow(exponent, false);
  const shift = u64(exponent + log2OfPower(-power) + 1);
  const digits = scaled((((bits % HIDDEN_BIT) | HIDDEN_BIT) * 4) << shift, bitsOfPower(-power)) >> 2;
  const count = MOST_DIGITS - i32(digits < TEN_TO_16);
  const first = putSign(value, to);
  for (let dropped = count - 6; dropped >= count - 9; dropped--) {
    const unit = powerOfTen(dropped);
    const kept = (digits + unit / 2) / unit;
    let read = nearestDouble(kept, power + dropped);
    if (isNaN(read)) read = readDouble(first, putDecimal(kept, power + dropped, first));
    if (f32(read) === abs(float) && read <= f64(f32.MAX_VALUE))
      return putDecimal(kept * (unit / 10), power + 1, first);
  }
  return putDouble(value, to);
}

/** The same text as a token, which the next call replaces. */
export function floatToken(float: f32): usize {
  store<u32>(TOKEN, putFloat(float, textOf(TOKEN)) - textOf(TOKEN));
  return TOKEN;
}

function putSign(value: f64, to: usize): usize {
  store<u8>(to, MINUS);
  return to + usize(reinterpret<u64>(value) >> 63);
}

function putSpecial(value: f64, to: usize): usize {
  if (isNaN(value)) {
    store<u32>(to, NAN);
    return to + 3;
  }
  to = putSign(value, to);
  if (value === 0) return putByte(ZERO, to);
  store<u64>(to, INFINITY);
  return to + 8;
}

/** The highest power of ten within the span that is read as a float: 2 ** `exponent`, or three quarters of that. */
function powerBelow(exponent: i32, hasNarrowGap: bool): i32 {
  return (exponent * 1_262_611 - i32(hasNarrowGap) * 524_031) >> 22;
}

/** The upper 64 bits of a product with 128. It is odd if it is not exact. */
function scaled(factor: u64, scale: usize): u64 {
  const high = load<u64>(scale, 8);
  const carried = inline.always(multiplyHigh(factor, load<u64>(scale)));
  const lower = factor * high + carried;
  return (inline.always(multiplyHigh(factor, high)) + u64(lower < carried)) | u64(lower > 1);
}

/** Prints `digits * 10 ** power`. There are 1 to 17 digits. */
function putDecimal(digits: u64, power: i32, to: usize): usize {
  // Nearly all have 16 or 17, in no order, so the first step is no branch.
  let point = power + MOST_DIGITS - i32(digits < TEN_TO_16);
  digits = select(digits * 10, digits, digits < TEN_TO_16);
  for (; digits < TEN_TO_16; point--) digits *= 10;
  const upper = u32(digits / TEN_TO_8);
  const first = upper / u32(TEN_TO_8);
  const middle = inline.always(spreadDigits(upper - first * u32(TEN_TO_8)));
  const last = inline.always(spreadDigits(u32(digits - u64(upper) * TEN_TO_8)));
  const count = MOST_DIGITS - i32(select(clz(last), clz(middle) + 64, last !== 0) >> 3);

  const isSmall = point <= 0 && point >= FIRST_POINT;
  if (isSmall) {
    store<u64>(to, ZERO_POINT_ZEROS);
    to += 2 - point;
  }
  store<u8>(to, ZERO + first);
  store<u64>(to, middle | ZEROS, 1);
  store<u64>(to, last | ZEROS, 9);
  if (isSmall) return to + count;
  if (point <= 0 || point > LAST_POINT) return putExponent(point - 1, putPoint(1, count, to));
  store<u64>(to, ZEROS, MOST_DIGITS);
  return inline.always(putPoint(point, count, to));
}

/** Puts the point among the digits at `to`, unless they end before it. */
function putPoint(point: i32, count: i32, to: usize): usize {
  const at = to + point;
  if (count <= point) return at;
  v128.store(at, v128.load(at), 1);
  store<u8>(at, POINT);
  return to + count + 1;
}

function putExponent(exponent: i32, to: usize): usize {
  store<u16>(to, exponent < 0 ? E_MINUS : E_PLUS);
  return putNatural(u64(abs(exponent)), to + 2);
}
