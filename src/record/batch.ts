import { brand } from '../brand.js';
import { DataxError } from '../errors.js';
import type { Json } from '../json.js';
import type { BatchMemory } from './batch-memory.js';
import type { Cell, Schema } from './column.js';

/** Where in a file a row starts. Lines count from 1. */
export interface RowOrigin {
  file: string;
  line: number;
  /** What `line` counts in a source that has no lines, such as `offset`. */
  unit?: string;
}

export function describeOrigin({ file, line, unit = 'line' }: RowOrigin): string {
  return `${file}, ${unit} ${line}`;
}

export type Origin = (row: number) => RowOrigin;

/** The origin of a batch that has only these rows of another. */
export function originOfKept(origin: Origin | undefined, kept: number[]): Origin | undefined {
  return origin && ((row) => origin(kept[row]));
}

/**
 * Rows as one buffer and a table of offsets. The engine recycles that memory when the writer's `write`
 * returns, and the batch throws from then on. What `row`, `rows` and `cell` return are copies, safe to keep.
 */
export class Batch {
  /** The bytes in all cells. Negative until `byteSize` has counted them. */
  private wholeSize = -1;

  /** @internal */
  constructor(
    readonly schema: Schema,
    readonly rowCount: number,
    private readonly storage: BatchMemory,
    private readonly cellOffsets: Int32Array,
    /** Where the reader stands once these rows are delivered, in its own terms. */
    readonly position?: Json,
    /** Names a row's file and line when it is dirty. */
    readonly origin?: Origin,
  ) {}

  /** The buffer of the cells. It runs on for at least 8 bytes past any cell, so that cells can be read a word at a time. */
  get bytes(): Buffer {
    return this.memory.bytes;
  }

  /** The start and end in `bytes` of each cell, row by row. NULL is -1, -1. */
  get offsets(): Int32Array {
    this.assertLive();
    return this.cellOffsets;
  }

  /** @internal */
  get memory(): BatchMemory {
    this.assertLive();
    return this.storage;
  }

  /** @internal A view of a cell's bytes, valid as long as this batch. */
  cellBytes(row: number, column: number): Buffer | null {
    const at = (row * this.schema.length + column) * 2;
    const { bytes, offsets } = this;
    return offsets[at] < 0 ? null : bytes.subarray(offsets[at], offsets[at + 1]);
  }

  cell(row: number, column: number): Cell {
    const at = (row * this.schema.length + column) * 2;
    const { bytes, offsets } = this;
    if (offsets[at] < 0) return null;
    return this.schema[column].type === 'bytes'
      ? Buffer.from(bytes.subarray(offsets[at], offsets[at + 1]))
      : bytes.toString('utf8', offsets[at], offsets[at + 1]);
  }

  row(row: number): Cell[] {
    return this.schema.map((_, column) => this.cell(row, column));
  }

  *rows(): IterableIterator<Cell[]> {
    for (let row = 0; row < this.rowCount; row++) yield this.row(row);
  }

  /** The bytes in the cells of rows `from` up to `to`. */
  byteSize(from = 0, to = this.rowCount): number {
    const { offsets } = this;
    const isWhole = from === 0 && to === this.rowCount;
    if (isWhole && this.wholeSize >= 0) return this.wholeSize;
    const stride = this.schema.length * 2;
    let size = 0;
    for (let at = from * stride, end = to * stride; at < end; at += 2) size += offsets[at + 1] - offsets[at];
    if (isWhole) this.wholeSize = size;
    return size;
  }

  /** @internal Where a run of rows that starts at `from` must end to stay within the limits. It has at least one row. */
  runEnd(from: number, maxRows: number, maxBytes: number): number {
    const last = Math.min(this.rowCount, from + maxRows);
    // Cells may share their bytes, as a constant column's do, so the memory in use is no bound on their size.
    if (maxBytes === Infinity || this.byteSize() <= maxBytes) return last;
    let size = this.byteSize(from, from + 1);
    let end = from + 1;
    while (end < last && (size += this.byteSize(end, end + 1)) <= maxBytes) end++;
    return end;
  }

  /** A view of some rows, valid as long as this batch. Only a view that reaches the end has the position. */
  slice(from: number, to: number): Batch {
    if (from === 0 && to === this.rowCount) return this;
    const stride = this.schema.length * 2;
    const offsets = this.offsets.subarray(from * stride, to * stride);
    const position = to === this.rowCount ? this.position : undefined;
    const { origin } = this;
    const sliceOrigin = origin && ((row: number) => origin(from + row));
    return new Batch(this.schema, to - from, this.storage, offsets, position, sliceOrigin);
  }

  /** The rows that `keeps` accepts. They share this batch's memory. */
  filter(keeps: (row: number) => boolean): Batch {
    const { offsets, origin } = this;
    const stride = this.schema.length * 2;
    const kept: number[] = [];
    for (let row = 0; row < this.rowCount; row++) if (keeps(row)) kept.push(row);
    if (kept.length === this.rowCount) return this;
    const copy = this.storage.offsets(kept.length * stride);
    for (let to = 0, index = 0; index < kept.length; index++)
      for (let at = kept[index] * stride, end = at + stride; at < end;) copy[to++] = offsets[at++];
    return new Batch(this.schema, kept.length, this.storage, copy, this.position, originOfKept(origin, kept));
  }

  /** The same rows with these columns, in this order. They share this batch's memory. */
  pick(columns: readonly number[]): Batch {
    const { offsets, rowCount } = this;
    const stride = this.schema.length * 2;
    if (columns.length * 2 === stride && columns.every((column, index) => column === index)) return this;
    const copy = this.storage.offsets(rowCount * columns.length * 2);
    for (let row = 0, to = 0; row < rowCount; row++) {
      for (const column of columns) {
        copy[to++] = offsets[row * stride + column * 2];
        copy[to++] = offsets[row * stride + column * 2 + 1];
      }
    }
    const schema = columns.map((column) => this.schema[column]);
    return new Batch(schema, rowCount, this.storage, copy, this.position, this.origin);
  }

  /**
   * The same rows, after which the reader stands at `position`. A reader that hands over several slices of one
   * batch makes them all first, and sets `isFurther` for each but the first.
   */
  withPosition(position: Json | undefined, isFurther = false): Batch {
    if (isFurther) this.memory.retain();
    return new Batch(this.schema, this.rowCount, this.memory, this.cellOffsets, position, this.origin);
  }

  /** The same rows in place of this batch, with another way to name a dirty row's place. */
  withOrigin(origin: Origin | undefined): Batch {
    return new Batch(this.schema, this.rowCount, this.memory, this.cellOffsets, this.position, origin);
  }

  private assertLive(): void {
    if (!this.storage.recycled) return;
    throw new DataxError(
      'PLUGIN',
      'a batch was used after it had been written. To keep rows, copy them with rows()',
    );
  }
}

brand(Batch, 'Batch');
