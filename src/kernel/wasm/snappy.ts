// Snappy's elements, without the size that comes before them. A literal holds bytes, and a copy repeats earlier ones.

import { BLOCK, byteAt, copy, firstOf, putByte } from './bytes';
import { OUTPUT_FULL } from './codes';

// The lowest two bits of an element's first byte.
const LITERAL: u32 = 0;
const NEAR_COPY: u32 = 1;
const COPY: u32 = 2;
const FAR_COPY: u32 = 3;
/** A longer literal has its length in further bytes. */
const SHORT_LITERAL: u32 = 60;
const LONGEST_COPY: usize = 64;
const SHORTEST_COPY: usize = 4;
const LONGEST_NEAR_COPY: usize = 11;
const NEAR_DISTANCE: usize = 1 << 11;
/** Each is packed by itself, so that two bytes hold any distance. */
const FRAGMENT_BYTES: usize = 1 << 16;

// For each hash of some bytes, their last place in the fragment.
const HASH_BITS: u64 = 13;
const PLACES = memory.data(2 << 13);
/** It hashes the first six bytes of a word. Fewer would find more copies, but of little gain and at half the speed. */
const HASH_FACTOR: u64 = 0x79b97f4a7c150000;

/** Where the first element starts that the last call has left. */
export let snappyRest: usize = 0;

/**
 * Unpacks whole elements, and returns where their bytes end. Copies may reach back to `history`. It stops at an element
 * that reaches further, or past the input, or into the output's last block.
 */
export function unpackSnappy(from: usize, end: usize, history: usize, to: usize, outputEnd: usize): usize {
  const limit = outputEnd - BLOCK;
  while (from < end) {
    const tag = u32(byteAt(from));
    const kind = tag & 3;
    const word = load<u32>(from, 1);
    const isLiteral = kind === LITERAL;
    // Literals and copies follow each other in no order, so short ones share a path without branches.
    let length = select(SHORTEST_COPY + ((tag >> 2) & 7), (tag >> 2) + 1, kind === NEAR_COPY);
    let distance = select(((tag >> 5) << 8) | (word & 0xff), word & 0xffff, kind === NEAR_COPY);
    let next = from + select((tag >> 2) + 2, kind + 1, isLiteral);
    const isApart = u32(distance >= length) & u32(distance <= to - history) & u32(kind !== FAR_COPY);
    const fits = u32(length <= BLOCK) & u32(next <= end) & u32(to + length <= limit);
    if (fits & (isApart | u32(isLiteral)))
      v128.store(to, v128.load(select(from + 1, to - distance, isLiteral)));
    else if (isLiteral) {
      const extra = length > SHORT_LITERAL ? length - SHORT_LITERAL : 0;
      const start = from + 1 + extra;
      if (extra > 0) length = (word & (u32.MAX_VALUE >> (32 - extra * 8))) + 1;
      if (length === 0 || start > end || length > min(end - start, limit - to)) break;
      next = start + length;
      copy(start, next, to);
    } else {
      if (kind === FAR_COPY) {
        distance = word;
        next = from + 5;
      }
      if (next > end || distance - 1 >= to - history || length > limit - to) break;
      inline.always(repeat(to - distance, to, to + length));
    }
    from = next;
    to += length;
  }
  snappyRest = from;
  return to;
}

/**
 * Passes the elements that start before `end`, without unpacking them. Returns their size plus `size`, which is that of
 * those before, or -1 if a copy reaches before the first. `snappyRest` may then lie past `end`.
 */
export function measureSnappy(from: usize, end: usize, size: f64): f64 {
  let total = u64(size);
  while (from < end) {
    const tag = u32(byteAt(from));
    const kind = tag & 3;
    const word = load<u32>(from, 1);
    let length = u64(select(SHORTEST_COPY + ((tag >> 2) & 7), (tag >> 2) + 1, kind === NEAR_COPY));
    let distance = select(((tag >> 5) << 8) | (word & 0xff), word & 0xffff, kind === NEAR_COPY);
    let step = select((tag >> 2) + 2, kind + 1, kind === LITERAL);
    if (u32(kind === FAR_COPY) | (u32(kind === LITERAL) & u32(length > SHORT_LITERAL))) {
      const extra = kind === FAR_COPY ? 4 : u32(length) - SHORT_LITERAL;
      if (kind === LITERAL) length = u64(word & (u32.MAX_VALUE >> (32 - extra * 8))) + 1;
      if (length > u64(i32.MAX_VALUE)) return -1;
      distance = word;
      step = 1 + extra + (kind === LITERAL ? u32(length) : 0);
    }
    if (u32(kind !== LITERAL) & u32(u64(distance) - 1 >= total)) return -1;
    from += step;
    total += length;
  }
  snappyRest = from;
  return f64(total);
}

/** The source may run into the copy. Each step then doubles what can be taken at once. */
function repeat(from: usize, to: usize, end: usize): void {
  for (; to - from < BLOCK && to < end; to += to - from) v128.store(to, v128.load(from));
  for (; to < end; from += BLOCK, to += BLOCK) v128.store(to, v128.load(from));
}

/** Returns where the elements end, or `OUTPUT_FULL`. */
export function packSnappy(from: usize, end: usize, to: usize, outputEnd: usize): usize {
  while (from < end) {
    const size = min(end - from, FRAGMENT_BYTES);
    // At worst, a literal of 61 bytes and a copy of four take one byte more than they hold.
    if (outputEnd - to < size + size / 32 + 2 * BLOCK) return OUTPUT_FULL;
    to = packFragment(from, from + size, to);
    from += size;
  }
  return to;
}

function packFragment(start: usize, end: usize, to: usize): usize {
  memory.fill(PLACES, 0, usize(2) << usize(HASH_BITS));
  let literal = start;
  for (let at = start + 1; at + 8 <= end;) {
    const word = load<u64>(at);
    const place = PLACES + usize((word * HASH_FACTOR) >> (64 - HASH_BITS)) * 2;
    const earlier = start + load<u16>(place);
    store<u16>(place, at - start);
    if (load<u32>(earlier) !== u32(word)) {
      // Bytes that give no copies are passed in ever longer steps.
      at += 1 + ((at - literal) >> 5);
      continue;
    }
    if (literal < at) to = inline.always(putLiteral(literal, at, to));
    const length = inline.always(sharedLength(earlier, at, end - at));
    to = inline.always(putCopies(at - earlier, length, to));
    literal = at += length;
  }
  return literal < end ? putLiteral(literal, end, to) : to;
}

function sharedLength(first: usize, second: usize, most: usize): usize {
  let length: usize = 0;
  for (let same = BLOCK; same === BLOCK && length < most; length += same)
    same = firstOf(i8x16.ne(v128.load(first + length), v128.load(second + length)));
  return min(length, most);
}

function putLiteral(from: usize, end: usize, to: usize): usize {
  const last = u32(end - from - 1);
  if (last < SHORT_LITERAL) return inline.always(copy(from, end, putByte(last << 2, to)));
  const extra: u32 = last < 256 ? 1 : 2;
  store<u32>(to, ((SHORT_LITERAL - 1 + extra) << 2) | (last << 8));
  return copy(from, end, to + 1 + extra);
}

function putCopies(distance: usize, length: usize, to: usize): usize {
  // This leaves the last one long enough.
  const part = LONGEST_COPY - SHORTEST_COPY;
  for (; length > LONGEST_COPY; length -= part, to += 3) store<u32>(to, copyOf(distance, part));
  const isNear = u32(length <= LONGEST_NEAR_COPY) & u32(distance < NEAR_DISTANCE);
  const near = NEAR_COPY | ((length - SHORTEST_COPY) << 2) | ((distance >> 8) << 5) | (distance << 8);
  store<u32>(to, select(near, copyOf(distance, length), isNear));
  return to + 3 - isNear;
}

function copyOf(distance: usize, length: usize): usize {
  return COPY | ((length - 1) << 2) | (distance << 8);
}
