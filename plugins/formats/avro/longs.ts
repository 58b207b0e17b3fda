// Avro's integers: seven bits a byte, lowest first, with the sign in the first bit.

import type { Input } from '../common/records/input.js';
import { NUMBER } from '../common/records/values.js';

export const LONGEST_LONG = 10;

/** Puts the next one into `NUMBER`, exactly. */
export function passLong(input: Input): void {
  let low = 0;
  let high = 0;
  for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
    byte = input.byte();
    const bits = byte & 0x7f;
    if (shift === 63 && byte > 1) throw new Error('a long has more than 64 bits');
    if (shift < 32) low |= bits << shift;
    if (shift >= 28) high |= shift === 28 ? bits >> 4 : bits << (shift - 32);
  }
  const sign = -(low & 1);
  NUMBER.view.setInt32(0, ((low >>> 1) | (high << 31)) ^ sign, true);
  NUMBER.view.setInt32(4, (high >>> 1) ^ sign, true);
}

export function passInt(input: Input): void {
  passLong(input);
  const { view } = NUMBER;
  if (view.getInt32(4, true) !== view.getInt32(0, true) >> 31)
    throw new Error('an int has more than 32 bits');
}

/** A count, length or index. One that a `number` would round is past every limit. */
export function readCount(input: Input): number {
  const first = input.bytes[input.at];
  if (first < 0x80) return (input.byte() >> 1) ^ -(first & 1);
  passLong(input);
  return NUMBER.view.getInt32(4, true) * 2 ** 32 + NUMBER.view.getUint32(0, true);
}

/** The items in the next run of an array or map. 0 ends it. */
export function readItemCount(input: Input): number {
  const count = readCount(input);
  // A negative count is followed by the run's size in bytes.
  if (count < 0) readCount(input);
  return Math.abs(count);
}
