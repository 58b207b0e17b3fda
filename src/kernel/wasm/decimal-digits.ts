// Decimal digits, eight at a time in a word whose lowest byte is the first. A word may run past the last digit.

export const MINUS: i32 = 0x2d;
export const POINT: i32 = 0x2e;
export const ZERO: i32 = 0x30;
export const ZEROS: u64 = 0x3030303030303030;
export const TEN_TO_8: u64 = 100_000_000;
/** 64 bits hold any number of this many digits. */
export const WORD_DIGITS: i32 = 19;

const POWERS_OF_TEN = memory.data((WORD_DIGITS + 1) * 8);

store<u64>(POWERS_OF_TEN, 1);
for (let power = 1; power <= WORD_DIGITS; power++)
  store<u64>(POWERS_OF_TEN + power * 8, powerOfTen(power - 1) * 10);

/** Where the last `readDigits` stopped. */
export let digitsEnd: usize = 0;

export function powerOfTen(power: i32): u64 {
  return load<u64>(usize(power) * 8, POWERS_OF_TEN);
}

/** The eight digits of a value below 10 ** 8, as numbers. Each step halves all groups at once. */
export function spreadDigits(value: u32): u64 {
  const upper = value / 10_000;
  const fours = u64(upper) | (u64(value - upper * 10_000) << 32);
  const hundreds = ((fours * 10_486) >> 20) & 0x0000007f0000007f;
  const twos = hundreds | ((fours - hundreds * 100) << 16);
  const tens = ((twos * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((twos - tens * 10) << 8);
}

/** The reverse of `spreadDigits`. */
export function joinDigits(digits: u64): u64 {
  const twos = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
  const fours = (twos * 100 + (twos >> 16)) & 0x0000ffff0000ffff;
  return (fours * 10_000 + (fours >> 32)) & 0xffffffff;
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

/** Appends the digits from `at` on to `value`, which wraps at 64 bits. It stops at `end` or at any other byte. */
export function readDigits(value: u64, at: usize, end: usize): u64 {
  let count: usize;
  do {
    const digits = load<u64>(at) ^ ZEROS;
    const others = ((digits + 0x7676767676767676) | digits) & 0x8080808080808080;
    count = min(usize(ctz(others) >> 3), end - at);
    // In two steps, since a shift by 64 would be none.
    const shift = u64(32 - count * 4);
    value = value * powerOfTen(i32(count)) + inline.always(joinDigits((digits << shift) << shift));
    at += count;
  } while (count === 8);
  digitsEnd = at;
  return value;
}
