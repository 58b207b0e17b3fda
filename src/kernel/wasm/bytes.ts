// Everything is read and copied in blocks, which may run past the last byte that matters.

export const BLOCK: usize = 16;
export const TAB: i32 = 0x09;
export const LF: i32 = 0x0a;
export const CR: i32 = 0x0d;
export const SPACE: i32 = 0x20;
export const QUOTE: i32 = 0x22;
export const BACKSLASH: i32 = 0x5c;
export const NO_BYTE: i32 = -1;

export function byteAt(at: usize): i32 {
  return i32(load<u8>(at));
}

export function putByte(byte: i32, to: usize): usize {
  store<u8>(to, byte);
  return to + 1;
}

export function isPadding(byte: i32): bool {
  return byte === SPACE || byte === TAB;
}

/** A block full of `byte`, or of `otherwise` if there is none. */
export function repeated(byte: i32, otherwise: i32 = LF): v128 {
  return i8x16.splat(i8(byte === NO_BYTE ? otherwise : byte));
}

export function either(block: v128, first: v128, second: v128): v128 {
  return v128.or(i8x16.eq(block, first), i8x16.eq(block, second));
}

export function atMost(block: v128, highest: v128): v128 {
  return i8x16.eq(i8x16.min_u(block, highest), block);
}

/** The place of the first match in a block, or `BLOCK`. */
export function firstOf(matches: v128): usize {
  return usize(ctz(i8x16.bitmask(matches) | (1 << 16)));
}

/** Returns where the copy ends. */
export function copy(from: usize, end: usize, to: usize): usize {
  const length = end - from;
  v128.store(to, v128.load(from));
  for (let done = BLOCK; done < length; done += BLOCK) v128.store(to + done, v128.load(from + done));
  return to + length;
}

// A token is its length in four bytes, and then its text.

export function lengthOf(token: usize): usize {
  return usize(load<u32>(token));
}

export function textOf(token: usize): usize {
  return token + 4;
}

export function firstByteOf(token: usize): i32 {
  return lengthOf(token) > 0 ? byteAt(textOf(token)) : NO_BYTE;
}

export function putToken(token: usize, to: usize): usize {
  return copy(textOf(token), textOf(token) + lengthOf(token), to);
}

/** False if the token is absent, which is 0. */
export function equals(start: usize, end: usize, token: usize): bool {
  return token !== 0 && end - start === lengthOf(token) && sameBytes(start, textOf(token), end - start);
}

export function sameBytes(first: usize, second: usize, length: usize): bool {
  let done: usize = 0;
  for (let same = BLOCK; same === BLOCK && done < length; done += same)
    same = firstOf(i8x16.ne(v128.load(first + done), v128.load(second + done)));
  return done >= length;
}
