import type { Batch } from 'datax-ts/plugin';
import { OutputBuffer } from '../../common/bytes/output-buffer.js';
import { TOP_BITS, viewOf, zeroBytes } from '../../common/bytes/words.js';
import type { WrittenColumn } from './row-plan.js';

const TAB = 0x09;
const NEWLINE = 0x0a;
const QUOTE = 0x27;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const LETTER_N = 0x4e;
const FOUR_BACKSLASHES = 0x5c5c5c5c;
const FOUR_QUOTES = 0x27272727;
// With the two low bits set, tab and newline are both 0x0b.
const LOW_BITS = 0x03030303;
const FOUR_SEPARATORS = 0x0b0b0b0b;
const NULL = Buffer.from('NULL');
const BINARY_PREFIX = Buffer.from('_binary');
const HEX_DIGITS = Buffer.from('0123456789ABCDEF');
const CELL_OVERHEAD = BINARY_PREFIX.length + "'',".length;

/** The text around the rows of an INSERT. */
export interface Frame {
  head: Buffer;
  between: Buffer;
  tail: Buffer;
}

/** Escapes rows into a buffer that the next call reuses. */
export class Encoder {
  private readonly output = new OutputBuffer();

  /**
   * Tab-separated lines for LOAD DATA. Binary cells are in hex, since MySQL checks the whole file against one
   * character set, and drops a broken sequence at the end of a cell without a warning.
   *
   * There are none if a NOT NULL column would get NULL. After loading such a line, MySQL 8.4 can take every
   * later value for that column as NULL too.
   */
  lines(batch: Batch, from: number, to: number, columns: WrittenColumn[]): Buffer | undefined {
    const { bytes, offsets } = batch;
    const source = viewOf(bytes);
    const stride = batch.schema.length * 2;
    const out = this.output.reserve(
      batch.byteSize(from, to) * 2 + (to - from) * columns.length * '\\N\t'.length,
    );
    const outView = this.output.view;
    let length = 0;
    for (let row = from; row < to; row++) {
      for (let column = 0; column < columns.length; column++) {
        const { index, binary } = columns[column];
        const start = offsets[row * stride + index * 2];
        const end = offsets[row * stride + index * 2 + 1];
        if (start < 0) {
          if (!columns[column].target.nullable) return undefined;
          out[length++] = BACKSLASH;
          out[length++] = LETTER_N;
        } else if (binary) length = putHex(bytes, start, end, out, length);
        else if (copyPlain(source, start, end, outView, length, LOW_BITS, FOUR_SEPARATORS))
          length += end - start;
        else length = putEscaped(bytes, start, end, out, length, TAB, NEWLINE);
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
    const out = this.output.reserve(statementBound(batch, from, to, columns, frame));
    const outView = this.output.view;
    let length = put(frame.head, out, 0);
    for (let row = from; row < to; row++) {
      if (row > from) length = put(frame.between, out, length);
      for (let column = 0; column < columns.length; column++) {
        const { index, binary } = columns[column];
        const start = offsets[row * stride + index * 2];
        const end = offsets[row * stride + index * 2 + 1];
        if (column > 0) out[length++] = COMMA;
        if (start < 0) {
          length = put(NULL, out, length);
          continue;
        }
        if (binary) length = put(BINARY_PREFIX, out, length);
        out[length++] = QUOTE;
        if (copyPlain(source, start, end, outView, length, 0, FOUR_QUOTES)) length += end - start;
        else length = putEscaped(bytes, start, end, out, length, QUOTE, QUOTE);
        out[length++] = QUOTE;
      }
    }
    return out.subarray(0, put(frame.tail, out, length));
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

/**
 * The writer's hot loop. It copies a cell four bytes at a time, up to three past its end, and returns whether
 * the cell is sure to hold no backslash and no byte that equals `pattern` once the bits of `loose` are set.
 */
function copyPlain(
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

/** Copies a cell with a backslash before each backslash, `first` and `second`. */
function putEscaped(
  bytes: Buffer,
  start: number,
  end: number,
  out: Buffer,
  at: number,
  first: number,
  second: number,
): number {
  for (let i = start; i < end; i++) {
    const byte = bytes[i];
    if (byte === BACKSLASH || byte === first || byte === second) out[at++] = BACKSLASH;
    out[at++] = byte;
  }
  return at;
}
