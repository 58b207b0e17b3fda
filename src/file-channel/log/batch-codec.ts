// A batch as a frame's data: its bytes, and then a code for each cell, mostly of one byte. See docs/stored-formats.md.

import { DataxError } from '../../errors.js';
import { BatchBuilder } from '../../record/batch-builder.js';
import { BatchMemory, READ_SLACK } from '../../record/batch-memory.js';
import { Batch, type Origin } from '../../record/batch.js';
import type { Schema } from '../../record/column.js';
import { upgradeSchema } from '../../record/stored-schema.js';

// The two low bits of a cell's code say where it starts. The rest is its length.
const ADJOINS = 0;
const SKIPS_ONE = 1;
const JUMPS = 2;
const IS_NULL = 3;
const LONGEST_CELL_CODE = 10;

/** From this row on, rows come from this file, one on each line from this one. */
type OriginRun = [row: number, line: number, file: string];

/** What a frame's note says of its batch. */
export interface BatchNote {
  schema: Schema;
  textBytes: number;
  origins?: OriginRun[];
}

export class BatchCodec {
  private codes = Buffer.alloc(0);
  /** Writers plan once for each schema, which they know by its identity. */
  private readonly schemas = new Map<string, Schema>();

  /** The returned data is valid until the next call. */
  encode(batch: Batch): { note: BatchNote; data: Uint8Array[] } {
    const { offsets, schema, rowCount } = batch;
    const count = rowCount * schema.length * 2;
    if (this.codes.length < count * LONGEST_CELL_CODE)
      this.codes = Buffer.allocUnsafeSlow(count * LONGEST_CELL_CODE);
    const { codes } = this;
    const { length, highest, cellBytes } = encodeCells(offsets, count, codes);
    if (length > codes.length || highest > batch.memory.used)
      throw new Error('a batch does not fit its frame');
    // A slice, or a few columns of wide records, would bring along bytes that no cell has.
    if (highest > cellBytes * 1.5 + count * 2) return this.encode(compacted(batch));
    const note = { schema, textBytes: highest, origins: batch.origin && originRuns(batch.origin, rowCount) };
    return { note, data: [batch.bytes.subarray(0, highest), codes.subarray(0, length)] };
  }

  decode(
    note: BatchNote = { schema: [], textBytes: 0 },
    rowCount: number,
    dataBytes: number,
    read: (into: Uint8Array) => void,
  ): Batch {
    const schema = this.intern(note.schema);
    const { textBytes } = note;
    if (rowCount * schema.length > dataBytes - textBytes) throw mismatch();
    const storage = new BatchMemory(dataBytes + READ_SLACK);
    const { bytes } = storage;
    read(bytes);
    storage.used = textBytes;
    const count = rowCount * schema.length * 2;
    const offsets = storage.offsets(count);
    decodeCells(bytes, textBytes, dataBytes, offsets, count);
    return new Batch(schema, rowCount, storage, offsets, undefined, note.origins && originOf(note.origins));
  }

  private intern(schema: Schema): Schema {
    const key = JSON.stringify(schema);
    if (!this.schemas.has(key)) this.schemas.set(key, upgradeSchema(schema));
    return this.schemas.get(key) as Schema;
  }
}

function compacted({ schema, bytes, offsets, rowCount, origin }: Batch): Batch {
  const builder = new BatchBuilder(schema, bytes.length);
  for (let row = 0, at = 0; row < rowCount; row++) {
    for (let column = 0; column < schema.length; column++, at += 2) {
      if (offsets[at] < 0) builder.addCell(null);
      else builder.addBytes(bytes, offsets[at], offsets[at + 1]);
    }
    builder.endRow();
  }
  return builder.finish(undefined, origin);
}

/** Finds the runs by halving. Lines only grow within a file, so a span whose ends fit has no break in between. */
function originRuns(origin: Origin, rowCount: number): OriginRun[] {
  const runs: OriginRun[] = [];
  const cover = (from: number, to: number): void => {
    const first = origin(from);
    const last = origin(to - 1);
    if (first.file !== last.file || last.line - first.line !== to - 1 - from) {
      cover(from, (from + to) >> 1);
      return cover((from + to) >> 1, to);
    }
    const [row, line, file] = runs.at(-1) ?? [];
    if (file !== first.file || first.line - Number(line) !== from - Number(row))
      runs.push([from, first.line, first.file]);
  };
  if (rowCount > 0) cover(0, rowCount);
  return runs;
}

function originOf(runs: OriginRun[]): Origin {
  return (row) => {
    const [first, line, file] = runs.findLast(([from]) => from <= row) as OriginRun;
    return { file, line: line + row - first };
  };
}

/** Returns the length of the codes, the end of the last byte that a cell has, and the bytes in all cells. */
function encodeCells(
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
function decodeCells(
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

function mismatch(): DataxError {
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
