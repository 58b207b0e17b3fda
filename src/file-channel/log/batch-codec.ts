import { DataxError } from '../../errors.js';
import { BatchBuilder } from '../../record/batch-builder.js';
import { BatchMemory } from '../../record/batch-memory.js';
import { Batch, type Origin } from '../../record/batch.js';
import type { Schema } from '../../record/column.js';

// The two low bits of a cell's code say where it starts. The rest is its length.
const [ADJOINS, SKIPS_ONE, JUMPS, IS_NULL] = [0, 1, 2, 3];
const LONGEST_CELL_CODE = 10;
const READ_SLACK = 8;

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
    let [length, previous, highest, cellBytes] = [0, 0, 0, 0];
    for (let at = 0; at < count; at += 2) {
      const start = offsets[at];
      if (start < 0) {
        codes[length++] = IS_NULL;
        continue;
      }
      const end = offsets[at + 1];
      const gap = start - previous;
      const code = (end - start) * 4 + (gap === 0 ? ADJOINS : gap === 1 ? SKIPS_ONE : JUMPS);
      if (code < 128) codes[length++] = code;
      else length = writeNumber(codes, length, code);
      if (gap >>> 1 !== 0) length = writeNumber(codes, length, gap < 0 ? -gap * 2 - 1 : gap * 2);
      cellBytes += end - start;
      if (end > highest) highest = end;
      previous = end;
    }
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
    if (rowCount * schema.length > dataBytes - textBytes) throw misfit();
    const storage = new BatchMemory(dataBytes + READ_SLACK);
    const { bytes } = storage;
    read(bytes);
    storage.used = textBytes;
    const count = rowCount * schema.length * 2;
    const offsets = storage.offsets(count);
    let next = textBytes;
    const readNumber = (): number => {
      let value = 0;
      for (let scale = 1; next < dataBytes; scale *= 128) {
        value += (bytes[next] & 127) * scale;
        if (bytes[next++] < 128) return value;
      }
      throw misfit();
    };
    for (let at = 0, previous = 0; at < count; at += 2) {
      const code = bytes[next] < 128 ? bytes[next++] : readNumber();
      const kind = code & 3;
      if (kind === IS_NULL) {
        offsets[at] = offsets[at + 1] = -1;
        continue;
      }
      const jump = kind === JUMPS ? readNumber() : kind * 2;
      const start = previous + (jump & 1 ? -(jump + 1) / 2 : jump / 2);
      previous = start + (code - kind) / 4;
      // Beyond the text lies what an earlier batch left in the buffer.
      if (!(start >= 0 && previous <= textBytes)) throw misfit();
      offsets[at] = start;
      offsets[at + 1] = previous;
    }
    if (next !== dataBytes) throw misfit();
    return new Batch(schema, rowCount, storage, offsets, undefined, note.origins && originOf(note.origins));
  }

  intern(schema: Schema): Schema {
    const key = JSON.stringify(schema);
    if (!this.schemas.has(key)) this.schemas.set(key, schema);
    return this.schemas.get(key) as Schema;
  }
}

function misfit(): DataxError {
  return new DataxError('CHANNEL', 'a frame of the file channel does not hold the rows that it states');
}

function writeNumber(codes: Buffer, at: number, value: number): number {
  for (; value >= 128; value = Math.floor(value / 128)) codes[at++] = (value & 127) | 128;
  codes[at] = value;
  return at + 1;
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
