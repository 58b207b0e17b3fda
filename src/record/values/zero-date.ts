import type { Cell } from '../column.js';
import type { Rule } from '../convert.js';

const ZERO_DATE = Buffer.from('0000-00-00');

/** Whether a date cell is MySQL's 0000-00-00, with or without a time. */
export function isZeroDate(bytes: Buffer, start: number): boolean {
  return bytes[start] === ZERO_DATE[0] && ZERO_DATE.equals(bytes.subarray(start, start + ZERO_DATE.length));
}

/** A rule that puts this in the place of `0000-00-00`. */
export function replaceZeroDate(replacement: Cell): Rule {
  return (bytes, start) => (isZeroDate(bytes, start) ? replacement : undefined);
}
