// The first 128 bits of each power of ten that a float can need, plus one. They are worked out at the first use.

export const LEAST_POWER: i32 = -330;
export const MOST_POWER: i32 = 324;

const ENTRY_BYTES: i32 = 16;
const POWERS = memory.data((MOST_POWER - LEAST_POWER + 1) * ENTRY_BYTES);
// A number of 1,024 bits, lowest first. That leaves over 128 after 330 divisions by five.
const LARGE_BYTES: i32 = 128;
const LARGE = memory.data(LARGE_BYTES + 8);

let isFilled = false;

/** The place of a power's lower 64 bits, which the upper follow. */
export function bitsOfPower(power: i32): usize {
  if (!isFilled) fill();
  return entryOf(power);
}

/** The exponent of the highest bit of 10 ** `power`. */
export function log2OfPower(power: i32): i32 {
  return (power * 1_741_647) >> 19;
}

/** The upper 64 bits of a product. */
export function multiplyHigh(a: u64, b: u64): u64 {
  const aLow = u64(u32(a));
  const bLow = u64(u32(b));
  const first = (a >> 32) * bLow + ((aLow * bLow) >> 32);
  const second = aLow * (b >> 32) + u64(u32(first));
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

function entryOf(power: i32): usize {
  return POWERS + (power - LEAST_POWER) * ENTRY_BYTES;
}

/** Powers of five have the same bits as those of ten. */
function fill(): void {
  store<u8>(LARGE + 24, 1);
  for (let power = 0; power <= MOST_POWER; power++) {
    keepFirstBits(power);
    multiplyByFive();
  }
  memory.fill(LARGE, 0, LARGE_BYTES);
  store<u8>(LARGE + LARGE_BYTES - 1, 0x80);
  for (let power = -1; power >= LEAST_POWER; power--) {
    divideByFive();
    keepFirstBits(power);
  }
  isFilled = true;
}

function multiplyByFive(): void {
  let carry: u64 = 0;
  for (let at = LARGE; at < LARGE + LARGE_BYTES; at += 4) {
    carry += u64(load<u32>(at)) * 5;
    store<u32>(at, u32(carry));
    carry >>= 32;
  }
}

function divideByFive(): void {
  let rest: u64 = 0;
  for (let at = LARGE + LARGE_BYTES - 4; at >= LARGE; at -= 4) {
    rest = (rest << 32) | u64(load<u32>(at));
    store<u32>(at, u32(rest / 5));
    rest %= 5;
  }
}

function keepFirstBits(power: i32): void {
  let top = LARGE + LARGE_BYTES - 8;
  while (load<u64>(top) === 0) top -= 8;
  const shift = clz(load<u64>(top));
  store<u64>(entryOf(power), shifted(top - 8, shift) + 1);
  store<u64>(entryOf(power), shifted(top, shift), 8);
}

/** A word of a larger number, after that has moved up by so many bits. */
function shifted(at: usize, shift: u64): u64 {
  return (load<u64>(at) << shift) | ((load<u64>(at - 8) >> 1) >> (63 - shift));
}
