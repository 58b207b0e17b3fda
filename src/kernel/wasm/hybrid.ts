// Parquet's levels and dictionary indexes: runs that repeat one number, or pack several with the lowest bit first.

import { byteAt } from './bytes';
import { OUTPUT_FULL } from './codes';

// Where a reader stands is four numbers: what is left of its run, the number that this repeats, the first bit of the
// next packed number or -1 if the run repeats, and how many bytes the last call has used.
const REPEATED: usize = 4;
const BIT: usize = 8;
const USED: usize = 12;
const LONGEST_HEADER: u64 = 35;
/** More than a page has. */
const MOST_IN_RUN: u64 = 0x7fff_fff8;

/** Reads numbers of `width` bits into four bytes each, until the output is full or the input ends. Returns where they end. */
export function readRuns(
  state: usize,
  width: u32,
  input: usize,
  inputEnd: usize,
  to: usize,
  outputEnd: usize,
): usize {
  const mask = (u64(1) << u64(width)) - 1;
  let left = load<u32>(state);
  let repeated = load<u32>(state, REPEATED);
  let bit = load<i32>(state, BIT);
  let from = input;
  while (true) {
    if (left === 0) {
      let header: u64 = 0;
      let at = from;
      for (let shift: u64 = 0; shift < LONGEST_HEADER; shift += 7) {
        header |= u64(byteAt(at) & 0x7f) << shift;
        if (byteAt(at++) < 0x80) break;
      }
      const isPacked = (header & 1) !== 0;
      const size = isPacked ? 0 : (width + 7) / 8;
      if (at + size > inputEnd) break;
      left = u32(min((header >> 1) * (isPacked ? 8 : 1), MOST_IN_RUN));
      repeated = u32(load<u64>(at) & ((u64(1) << u64(size * 8)) - 1));
      bit = isPacked ? 0 : -1;
      from = at + size;
      continue;
    }
    let count = min(left, u32(outputEnd - to) / 4);
    if (bit >= 0 && count * width + bit > (inputEnd - from) * 8)
      count = ((inputEnd - from) * 8 - bit) / width;
    if (count === 0) break;
    const end = to + count * 4;
    left -= count;
    if (bit < 0) for (; to < end; to += 4) store<u32>(to, repeated);
    else {
      for (; to < end; to += 4, bit += width)
        store<u32>(to, u32((load<u64>(from + (bit >> 3)) >> u64(bit & 7)) & mask));
      from += bit >> 3;
      bit &= 7;
    }
  }
  store<u32>(state, left);
  store<u32>(state, repeated, REPEATED);
  store<i32>(state, bit, BIT);
  store<u32>(state, from - input, USED);
  return to;
}

/** Packs numbers of `size` bytes into `width` bits each, and fills up the last eight. Returns where they end, or `OUTPUT_FULL`. */
export function packBits(
  from: usize,
  count: u32,
  size: usize,
  width: u32,
  to: usize,
  outputEnd: usize,
): usize {
  const end = to + ((count + 7) / 8) * width;
  if (end + 8 > outputEnd) return OUTPUT_FULL;
  const mask = (u64(1) << u64(width)) - 1;
  let bits: u64 = 0;
  let held: u32 = 0;
  for (const last = from + count * size; from < last; from += size) {
    bits |= (u64(load<u16>(from)) & mask) << u64(held);
    held += width;
    store<u64>(to, bits);
    to += held >> 3;
    bits >>= u64(held & ~7);
    held &= 7;
  }
  for (to += usize(held > 0); to < end; to++) store<u8>(to, 0);
  return end;
}
