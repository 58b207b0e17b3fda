import { BatchBuilder, type Rejection, type Schema } from 'datax-ts/plugin';
import { addColumns, tooLarge, type BlockRows } from 'datax-ts/files';
import type { ValueType } from '../plain/value-types.js';
import { GatheredColumn } from './gathered-column.js';
import type { Input } from './input.js';
import type { ValueSink } from './values.js';

const MOST_SHOWN_BYTES = 256;
/** What the rejections of one batch may keep of their records. */
const MOST_RAW_LENGTH = 1 << 19;
// A number's text is longer than its bytes.
const GATHERED_BYTES = 1 << 19;
const GATHERED_CELLS = 1 << 16;

/** Makes batches of the values that it is given, column by column. */
export class RowSink implements ValueSink {
  rowCount = 0;
  private readonly columns: GatheredColumn[];
  private rejected = new Map<number, Rejection>();
  private column = 0;
  private size = 0;
  private rowStart = 0;
  private rawLength = 0;

  constructor(
    private readonly schema: Schema,
    private readonly maxRecordBytes: number,
  ) {
    this.columns = schema.map(() => new GatheredColumn());
  }

  get isFull(): boolean {
    const cellCount = this.rowCount * this.columns.length;
    return this.size >= GATHERED_BYTES || cellCount >= GATHERED_CELLS || this.rawLength > MOST_RAW_LENGTH;
  }

  add(type: ValueType, source: Input, at: number, size: number): void {
    // A byte in the file can stand for a long symbol, list or fraction, in each of many columns.
    this.size += Math.max(size, type.scale ?? 0);
    if (this.size - this.rowStart > this.maxRecordBytes) throw tooLarge('a record', this.maxRecordBytes);
    this.columns[this.column++].add(this.rowCount, type, source, at, size);
  }

  addNull(): void {
    this.columns[this.column++].setLevel(this.rowCount, 0);
  }

  addFlawed(reason: string, stored: Buffer): void {
    this.reject(this.flawOf(this.column, reason, stored));
    this.addNull();
  }

  reject(rejection: Rejection): void {
    if (this.rejected.has(this.rowCount)) return;
    this.rejected.set(this.rowCount, rejection);
    this.rawLength += rejection.raw?.length ?? 0;
  }

  endRow(): void {
    this.rowCount++;
    this.column = 0;
    this.rowStart = this.size;
  }

  /** Gives the rows so far, and starts the next batch. */
  finish(offset: number, end: number): BlockRows {
    const { rejected, columns } = this;
    // From the last, so that a row is left with the flaw of its first column.
    for (let column = columns.length - 1; column >= 0; column--)
      columns[column].print((row, reason, stored) => rejected.set(row, this.flawOf(column, reason, stored)));
    const builder = new BatchBuilder(this.schema);
    addColumns(builder, this.rowCount, new Map(columns.entries()));
    this.rejected = new Map();
    this.rowCount = this.size = this.rowStart = this.rawLength = 0;
    return { offset, end, batch: builder.finish(), rejected };
  }

  /** `raw` keeps the row from being loaded from the dirty file with NULL in the value's place. */
  private flawOf(column: number, reason: string, stored: Buffer): Rejection {
    const raw = stored.toString('hex', 0, MOST_SHOWN_BYTES) + (stored.length > MOST_SHOWN_BYTES ? '…' : '');
    return { reason, column: this.schema[column].name, raw };
  }
}
