import type { Batch } from 'datax-ts/plugin';
import { put, type OutputBuffer } from '../../bytes/output-buffer.js';
import { TOP_BITS, viewOf, zeroBytes } from '../../bytes/words.js';
import type { WrittenColumn } from './target-table.js';

const TAB = 0x09;
const NEWLINE = 0x0a;
const BACKSLASH = 0x5c;
const LETTER_N = 0x4e;
const FOUR_BACKSLASHES = 0x5c5c5c5c;
// With the three low bits set, tab, newline and carriage return are all 0x0f.
const LOW_BITS = 0x07070707;
const FOUR_SEPARATORS = 0x0f0f0f0f;
const HEX_DIGITS = Buffer.from('0123456789ABCDEF');
/** The letter that follows the backslash, for each byte that needs one. */
const ESCAPES = new Uint8Array(256);
for (const [byte, letter] of ['\\\\', '\tt', '\nn', '\rr'])
  ESCAPES[byte.charCodeAt(0)] = letter.charCodeAt(0);

export interface LineRules {
  /** Comes before the hex digits of a binary cell. */
  hexPrefix: Buffer;
  /** Gives no lines at all if a NOT NULL column would get NULL. */
  refusesNull: boolean;
}

/** Rows as the tab-separated lines that LOAD DATA and COPY take, in a buffer that the next call reuses. */
export function encodeLines(
  output: OutputBuffer,
  batch: Batch,
  columns: WrittenColumn[],
  { hexPrefix, refusesNull }: LineRules,
): Buffer | undefined {
  const { bytes, offsets, rowCount } = batch;
  const source = viewOf(bytes);
  const stride = batch.schema.length * 2;
  const out = output.reserve(
    batch.byteSize() * 2 + rowCount * columns.length * (hexPrefix.length + '\\N\t'.length),
  );
  const { view } = output;
  let length = 0;
  for (let row = 0; row < rowCount; row++) {
    for (let column = 0; column < columns.length; column++) {
      const { index, binary } = columns[column];
      const start = offsets[row * stride + index * 2];
      const end = offsets[row * stride + index * 2 + 1];
      if (start < 0) {
        if (refusesNull && !columns[column].target.nullable) return undefined;
        out[length++] = BACKSLASH;
        out[length++] = LETTER_N;
      } else if (binary) length = putHex(bytes, start, end, out, put(hexPrefix, out, length));
      else if (copyPlain(source, start, end, view, length, LOW_BITS, FOUR_SEPARATORS)) length += end - start;
      else length = putEscaped(bytes, start, end, out, length, ESCAPES);
      out[length++] = TAB;
    }
    out[length - 1] = NEWLINE;
  }
  return out.subarray(0, length);
}

function putHex(bytes: Buffer, start: number, end: number, out: Buffer, at: number): number {
  for (let i = start; i < end; i++) {
    out[at++] = HEX_DIGITS[bytes[i] >> 4];
    out[at++] = HEX_DIGITS[bytes[i] & 15];
  }
  return at;
}

/**
 * The writers' hot loop. It copies a cell four bytes at a time, up to three past its end, and returns whether
 * the cell is sure to hold no backslash and no byte that equals `pattern` once the bits of `loose` are set.
 */
export function copyPlain(
  source: DataView,
  start: number,
  end: number,
  out: DataView,
  at: number,
  loose: number,
  pattern: number,
): boolean {
  let found = 0;
  for (let i = start; ; i += 4, at += 4) {
    const word = source.getInt32(i, true);
    out.setInt32(at, word, true);
    const hits = zeroBytes(word ^ FOUR_BACKSLASHES) | zeroBytes((word | loose) ^ pattern);
    if (i + 4 >= end) return ((found | (hits & (-1 >>> ((i + 4 - end) << 3)))) & TOP_BITS) === 0;
    found |= hits;
  }
}

/** Copies a cell, with a backslash and a letter for each byte that has one in `escapes`. */
export function putEscaped(
  bytes: Buffer,
  start: number,
  end: number,
  out: Buffer,
  at: number,
  escapes: Uint8Array,
): number {
  for (let i = start; i < end; i++) {
    const letter = escapes[bytes[i]];
    if (letter !== 0) out[at++] = BACKSLASH;
    out[at++] = letter || bytes[i];
  }
  return at;
}
