import type { Batch } from 'datax-ts/plugin';
import type { WrittenColumn } from './row-plan.js';

const TAB = 0x09;
const NEWLINE = 0x0a;
const QUOTE = 0x27;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const LETTER_N = 0x4e;
const NULL = Buffer.from('NULL');
const BINARY_PREFIX = Buffer.from('_binary');
const HEX_DIGITS = Buffer.from('0123456789ABCDEF');
const CELL_OVERHEAD = BINARY_PREFIX.length + "'',".length;
// Cells are copied four bytes at a time, which may run past the last one.
const SLACK = 4;
const LARGEST_KEPT = 1 << 23;

/** The text around the rows of an INSERT. */
export interface Frame {
  head: Buffer;
  between: Buffer;
  tail: Buffer;
}

/** Escapes rows into a buffer that the next call reuses. */
export class Encoder {
  private out = Buffer.alloc(0);
  private outView = new DataView(this.out.buffer, 0, 0);

  /**
   * Tab-separated lines for LOAD DATA. Binary cells are in hex, since MySQL checks the whole file against one
   * character set, and drops a broken sequence at the end of a cell without a warning.
   */
  lines(batch: Batch, from: number, to: number, columns: WrittenColumn[]): Buffer {
    const { bytes, offsets } = batch;
    const source = viewOf(bytes);
    const stride = batch.schema.length * 2;
    const out = this.reserve(batch.byteSize(from, to) * 2 + (to - from) * columns.length * '\\N\t'.length);
    const { outView } = this;
    let length = 0;
    for (let row = from; row < to; row++) {
      for (let column = 0; column < columns.length; column++) {
        const at = row * stride + columns[column].index * 2;
        const start = offsets[at];
        if (start < 0) {
          out[length++] = BACKSLASH;
          out[length++] = LETTER_N;
        } else if (columns[column].binary) length = putHex(bytes, start, offsets[at + 1], out, length);
        else length = putEscaped(source, start, offsets[at + 1], outView, length, TAB, NEWLINE);
        out[length++] = TAB;
      }
      out[length - 1] = NEWLINE;
    }
    return out.subarray(0, length);
  }

  /** Rows as SQL literals, every one quoted, so that the server converts them exactly as LOAD DATA does. */
  statement(batch: Batch, from: number, to: number, columns: WrittenColumn[], frame: Frame): Buffer {
    const { bytes, offsets } = batch;
    const source = viewOf(bytes);
    const stride = batch.schema.length * 2;
    const out = this.reserve(statementBound(batch, from, to, columns, frame));
    const { outView } = this;
    let length = put(frame.head, out, 0);
    for (let row = from; row < to; row++) {
      if (row > from) length = put(frame.between, out, length);
      for (let column = 0; column < columns.length; column++) {
        const at = row * stride + columns[column].index * 2;
        if (column > 0) out[length++] = COMMA;
        if (offsets[at] < 0) {
          length = put(NULL, out, length);
          continue;
        }
        if (columns[column].binary) length = put(BINARY_PREFIX, out, length);
        out[length++] = QUOTE;
        length = putEscaped(source, offsets[at], offsets[at + 1], outView, length, QUOTE, QUOTE);
        out[length++] = QUOTE;
      }
    }
    return out.subarray(0, put(frame.tail, out, length));
  }

  private reserve(bytes: number): Buffer {
    const needed = bytes + SLACK;
    if (needed > this.out.length || this.out.length > Math.max(needed * 2, LARGEST_KEPT)) {
      this.out = Buffer.allocUnsafeSlow(needed > LARGEST_KEPT ? needed : 2 ** Math.ceil(Math.log2(needed)));
      this.outView = viewOf(this.out);
    }
    return this.out;
  }
}

/** The most bytes that a statement for these rows can take. */
export function statementBound(
  batch: Batch,
  from: number,
  to: number,
  columns: WrittenColumn[],
  frame: Frame,
): number {
  const perRow = columns.length * CELL_OVERHEAD + frame.between.length;
  return frame.head.length + batch.byteSize(from, to) * 2 + (to - from) * perRow + frame.tail.length;
}

function viewOf(bytes: Buffer): DataView<ArrayBuffer> {
  return new DataView(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length);
}

function put(text: Buffer, out: Buffer, at: number): number {
  for (let i = 0; i < text.length; i++) out[at + i] = text[i];
  return at + text.length;
}

function putHex(bytes: Buffer, start: number, end: number, out: Buffer, at: number): number {
  for (let i = start; i < end; i++) {
    out[at++] = HEX_DIGITS[bytes[i] >> 4];
    out[at++] = HEX_DIGITS[bytes[i] & 15];
  }
  return at;
}

/** Has the top bit set in some byte if any of the word's four bytes is zero. */
function zeroBytes(word: number): number {
  return (word - 0x01010101) & ~word;
}

/** Copies a cell, with a backslash before each backslash, `first` and `second`. This is the writer's hot loop. */
function putEscaped(
  source: DataView,
  start: number,
  end: number,
  out: DataView,
  at: number,
  first: number,
  second: number,
): number {
  const firsts = Math.imul(first, 0x01010101);
  const seconds = Math.imul(second, 0x01010101);
  let i = start;
  while (i < end) {
    if (i + 4 <= source.byteLength) {
      const word = source.getInt32(i, true);
      const special = zeroBytes(word ^ 0x5c5c5c5c) | zeroBytes(word ^ firsts) | zeroBytes(word ^ seconds);
      const count = end - i < 4 ? end - i : 4;
      if ((special & (0x80808080 >>> (32 - count * 8))) === 0) {
        out.setInt32(at, word, true);
        i += count;
        at += count;
        continue;
      }
    }
    const byte = source.getUint8(i++);
    if (byte === BACKSLASH || byte === first || byte === second) out.setUint8(at++, BACKSLASH);
    out.setUint8(at++, byte);
  }
  return at;
}
