import { DataxError } from '../errors.js';
import type { Json } from '../json.js';
import { BatchMemory } from './batch-memory.js';
import { Batch, type Origin } from './batch.js';
import type { Cell, Schema } from './column.js';

const BATCH_BYTES = 1 << 20;
const BATCH_OFFSETS = 1 << 18;

/** Fills one batch. Its cells must be canonical text already, as `ColumnType` describes it. */
export class BatchBuilder {
  rowCount = 0;
  private readonly storage: BatchMemory;
  private readonly stride: number;
  private offsets: Int32Array;
  private next = 0;
  private finished = false;

  /** `expectedBytes` only saves memory: a batch grows past it as needed. */
  constructor(
    readonly schema: Schema,
    expectedBytes = BATCH_BYTES,
  ) {
    this.storage = new BatchMemory(Math.min(expectedBytes, BATCH_BYTES) * 2);
    this.stride = schema.length * 2;
    this.offsets = this.storage.offsets(Math.max(Math.min(expectedBytes, BATCH_OFFSETS), this.stride * 2));
  }

  /** Whether it is time to `finish`, since larger batches gain no speed. Rows added after this still fit. */
  get full(): boolean {
    return this.storage.used >= BATCH_BYTES || this.next + this.stride * 2 > BATCH_OFFSETS;
  }

  /** @internal How many more rows fit in the table of offsets, and at least one. */
  get rowsLeft(): number {
    return Math.max(1, Math.floor((BATCH_OFFSETS - this.next) / this.stride) - 1);
  }

  /** Where the next appended byte will land. */
  get byteLength(): number {
    return this.storage.used;
  }

  addRow(cells: readonly Cell[]): void {
    for (const cell of cells) this.addCell(cell);
    this.endRow();
  }

  addCell(cell: Cell): void {
    if (cell === null) return this.addSpan(-1, -1);
    const start = this.storage.used;
    this.storage.append(cell);
    this.addSpan(start, this.storage.used);
  }

  addBytes(source: Uint8Array, start: number, end: number): void {
    this.addSpan(this.storage.used, this.storage.used + end - start);
    this.storage.appendBytes(source, start, end);
  }

  /** Copies bytes in without making a cell of them; `addSpan` points cells into them, before or after. */
  append(source: Uint8Array, start: number, end: number): void {
    this.storage.appendBytes(source, start, end);
  }

  /** Adds a cell that points into the appended bytes. NULL is -1, -1. */
  addSpan(start: number, end: number): void {
    this.offsets[this.next++] = start;
    this.offsets[this.next++] = end;
  }

  endRow(): void {
    this.endRows(1);
  }

  /** @internal Adds whole rows from the starts and ends of their cells, as `addSpan` and `endRow` would. */
  addRows(spans: Int32Array): void {
    this.reserve(spans.length);
    this.offsets.set(spans, this.next);
    this.next += spans.length;
    this.endRows(Math.ceil(spans.length / this.stride));
  }

  finish(position?: Json, origin?: Origin): Batch {
    this.finished = true;
    return new Batch(this.schema, this.rowCount, this.storage, this.offsets, position, origin);
  }

  private endRows(count: number): void {
    // After `finish`, the memory may hold another batch.
    if (this.finished)
      throw new DataxError('PLUGIN', 'a BatchBuilder was used after finish(). Make one for each batch');
    if (this.next !== (this.rowCount += count) * this.stride) {
      const width = (this.next - (this.rowCount - 1) * this.stride) / 2;
      throw new DataxError(
        'PLUGIN',
        `a row has ${width} values, but its schema has ${this.schema.length} columns`,
      );
    }
    this.reserve(this.stride);
  }

  private reserve(count: number): void {
    if (this.next + count <= this.offsets.length) return;
    const larger = this.storage.offsets(Math.max(this.offsets.length * 2, this.next + count));
    larger.set(this.offsets);
    this.offsets = larger;
  }
}
