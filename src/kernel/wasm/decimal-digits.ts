// Decimal digits, eight at a time in a word whose lowest byte is the first. A word may run past the digits, at either end.

export const MINUS: i32 = 0x2d;
export const POINT: i32 = 0x2e;
export const ZERO: i32 = 0x30;
export const ZEROS: u64 = 0x3030303030303030;
export const TEN_TO_8: u64 = 100_000_000;
/** 64 bits hold any number of this many digits. */
export const WORD_DIGITS: i32 = 19;

/** From its byte `count` on, this has a mask for the last `count` of 32 bytes. */
export const MASKS = memory.data(64);
const POWERS_OF_TEN = memory.data((WORD_DIGITS + 1) * 8);
const FOUR_DIGITS = memory.data(10_000 * 4);

for (let value = 1; value < 10_000; value++)
  store<u32>(value * 4, u32(fourDigits(value / 10) >> 8) | ((value % 10) << 24), FOUR_DIGITS);
memory.fill(MASKS + 32, 0xff, 32);
store<u64>(POWERS_OF_TEN, 1);
for (let power = 1; power <= WORD_DIGITS; power++)
  store<u64>(POWERS_OF_TEN + power * 8, powerOfTen(power - 1) * 10);

/** Where the last `readDigits` stopped. */
export let digitsEnd: usize = 0;

export function powerOfTen(power: i32): u64 {
  return load<u64>(usize(power) * 8, POWERS_OF_TEN);
}

/** The four digits of a value below 10,000, as numbers. */
export function fourDigits(value: u32): u64 {
  return u64(load<u32>(value * 4, FOUR_DIGITS));
}

/** The eight digits of a value below 10 ** 8, as numbers. */
export function spreadDigits(value: u32): u64 {
  const upper = value / 10_000;
  return fourDigits(upper) | (fourDigits(value - upper * 10_000) << 32);
}

/** The value of up to eight digits that end at `end`. */
function joinDigits(count: usize, end: usize): u64 {
  const digits = load<u64>(end - 8) & load<u64>(count, MASKS + 24) & 0x0f0f0f0f0f0f0f0f;
  const twos = ((digits * (1 + (10 << 8))) >> 8) & 0x00ff00ff00ff00ff;
  const fours = ((twos * (1 + (100 << 16))) >> 16) & 0x0000ffff0000ffff;
  return (fours * (1 + (u64(10_000) << 32))) >> 32;
}

export function putEightDigits(value: u32, to: usize): usize {
  store<u64>(to, inline.always(spreadDigits(value)) | ZEROS);
  return to + 8;
}

/** Without leading zeros. Returns where the digits end. */
export function putNatural(value: u64, to: usize): usize {
  if (value >= TEN_TO_8) {
    const upper = value / TEN_TO_8;
    return putEightDigits(u32(value - upper * TEN_TO_8), putNatural(upper, to));
  }
  const digits = inline.always(spreadDigits(u32(value)));
  const zeroCount = ctz(digits | (u64(1) << 56)) >> 3;
  store<u64>(to, (digits | ZEROS) >> (zeroCount * 8));
  return to + 8 - usize(zeroCount);
}

/** The bytes must all be digits. The value wraps at 64 bits, and no bytes give 0. */
export function readNatural(start: usize, end: usize): u64 {
  if (end - start <= 8) return inline.always(joinDigits(end - start, end));
  let at = start + ((end - start - 1) % 8) + 1;
  let value = inline.always(joinDigits(at - start, at));
  for (; at < end; at += 8) value = value * TEN_TO_8 + inline.always(joinDigits(8, at + 8));
  return value;
}

/** Appends the digits from `at` on to `value`, which wraps at 64 bits. It stops at `end` or at any other byte. */
export function readDigits(value: u64, at: usize, end: usize): u64 {
  let count: usize;
  do {
    const digits = load<u64>(at) ^ ZEROS;
    const others = ((digits + 0x7676767676767676) | digits) & 0x8080808080808080;
    count = min(usize(ctz(others) >> 3), end - at);
    at += count;
    value = value * powerOfTen(i32(count)) + inline.always(joinDigits(count, at));
  } while (count === 8);
  digitsEnd = at;
  return value;
}
