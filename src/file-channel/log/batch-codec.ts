import { BatchBuilder } from '../../record/batch-builder.js';
import { BatchMemory, READ_SLACK } from '../../record/batch-memory.js';
import { Batch, type Origin } from '../../record/batch.js';
import type { Schema } from '../../record/column.js';
import { upgradeSchema } from '../../record/stored-schema.js';
import { decodeCells, encodeCells, LONGEST_CELL_CODE, mismatch } from './cell-codes.js';

/** From this row on, rows come from this file, one on each line from this one. */
type OriginRun = [row: number, line: number, file: string];

/** What a frame's note says of its batch. Its data is the batch's bytes as they are, then a code for each cell. */
export interface BatchNote {
  schema: Schema;
  textBytes: number;
  origins?: OriginRun[];
}

export class BatchCodec {
  private codes = Buffer.alloc(0);
  /** Writers plan once for each schema, which they know by its identity. */
  private readonly schemas = new Map<string, Schema>();

  /** The data is valid until the next call. */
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

  intern(schema: Schema): Schema {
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

/** Lines only grow within a file, so a stretch whose ends fit has no break in between. */
function originRuns(origin: Origin, rowCount: number): OriginRun[] {
  const runs: OriginRun[] = [];
  const cover = (from: number, to: number): void => {
    const [first, last] = [origin(from), origin(to - 1)];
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
