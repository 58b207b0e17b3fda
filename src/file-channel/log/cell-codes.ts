// A batch's offsets as a code for each cell, mostly of one byte. docs/file-channel.md describes the format.

import { DataxError } from '../../errors.js';

// The two low bits of a cell's code say where it starts. The rest is its length.
const ADJOINS = 0;
const SKIPS_ONE = 1;
const JUMPS = 2;
const IS_NULL = 3;

export const LONGEST_CELL_CODE = 10;

/** Returns the length of the codes, the end of the last byte that a cell has, and the bytes in all cells. */
export function encodeCells(
  offsets: Int32Array,
  count: number,
  codes: Buffer,
): { length: number; highest: number; cellBytes: number } {
  let length = 0;
  let previous = 0;
  let highest = 0;
  let cellBytes = 0;
  for (let at = 0; at < count; at += 2) {
    const start = offsets[at];
    if (start < 0) {
      codes[length++] = IS_NULL;
      continue;
    }
    const gap = start - previous;
    const size = (previous = offsets[at + 1]) - start;
    if (gap >>> 1 === 0 && size < 32) codes[length++] = (size << 2) | gap;
    else if (gap === ADJOINS || gap === SKIPS_ONE) length = writeNumber(codes, length, size * 4 + gap);
    else
      length = writeNumber(
        codes,
        writeNumber(codes, length, size * 4 + JUMPS),
        gap < 0 ? -gap * 2 - 1 : gap * 2,
      );
    cellBytes += size;
    if (previous > highest) highest = previous;
  }
  return { length, highest, cellBytes };
}

/** The codes follow the text in `bytes`, up to `end`. */
export function decodeCells(
  bytes: Buffer,
  textBytes: number,
  end: number,
  offsets: Int32Array,
  count: number,
): void {
  let next = textBytes;
  let previous = 0;
  for (let at = 0; at < count; at += 2) {
    const first = bytes[next];
    const kind = first & 3;
    let size = (first & 127) >> 2;
    if (first >= 128) size += numberAt(bytes, next + 1, (next = lastByteOf(bytes, next + 1, end))) * 32;
    next++;
    if (kind === IS_NULL) {
      offsets[at] = offsets[at + 1] = -1;
      continue;
    }
    let start = previous + kind;
    if (kind === JUMPS) {
      const jump = numberAt(bytes, next, (next = lastByteOf(bytes, next, end)));
      next++;
      start = jump & 1 ? previous - (jump + 1) / 2 : previous + jump / 2;
    }
    previous = start + size;
    // Beyond the text lies what an earlier batch left in the buffer.
    if (!(start >= 0 && previous <= textBytes)) throw mismatch();
    offsets[at] = start;
    offsets[at + 1] = previous;
  }
  if (next !== end) throw mismatch();
}

export function mismatch(): DataxError {
  return new DataxError('CHANNEL', 'a frame of the file channel does not hold the rows that it states');
}

// Numbers are written seven bits to a byte, the lowest first. They may not fit 32 bits.

function writeNumber(codes: Buffer, at: number, value: number): number {
  for (; value >= 128; value = (value - (value & 127)) / 128) codes[at++] = (value & 127) | 128;
  codes[at] = value;
  return at + 1;
}

function lastByteOf(bytes: Buffer, at: number, end: number): number {
  for (; at < end; at++) if (bytes[at] < 128) return at;
  throw mismatch();
}

function numberAt(bytes: Buffer, first: number, last: number): number {
  let value = bytes[last];
  while (last > first) value = value * 128 + (bytes[--last] & 127);
  return value;
}
