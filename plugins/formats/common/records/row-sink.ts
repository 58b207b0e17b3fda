import { BatchBuilder, type Rejection, type Schema } from 'datax-ts/plugin';
import { tooLarge, type BlockRows } from 'datax-ts/files';
import { CellSink, type Decoder } from './values.js';

const MOST_SHOWN_BYTES = 256;
/** What the rejections of one batch may keep of their values. */
const MOST_RAW_LENGTH = 1 << 19;

/** Fills a batch with the values that it is given, column by column. */
export class RowSink extends CellSink {
  private readonly builder: BatchBuilder;
  private readonly rejected = new Map<number, Rejection>();
  private column = 0;
  private rowStart = 0;
  private rawLength = 0;

  constructor(
    private readonly schema: Schema,
    private readonly maxRecordBytes: number,
  ) {
    super();
    this.builder = new BatchBuilder(schema);
  }

  get isFull(): boolean {
    return this.builder.full || this.rawLength > MOST_RAW_LENGTH;
  }

  addNull(): void {
    this.builder.addSpan(-1, -1);
    this.column++;
  }

  /** `raw` keeps the row from being loaded from the dirty file with NULL in the value's place. */
  addFlawed(reason: string, stored: Buffer): void {
    const raw = stored.toString('hex', 0, MOST_SHOWN_BYTES) + (stored.length > MOST_SHOWN_BYTES ? '…' : '');
    this.reject({ reason, column: this.schema[this.column].name, raw });
    this.addNull();
  }

  reject(rejection: Rejection): void {
    if (this.rejected.has(this.builder.rowCount)) return;
    this.rejected.set(this.builder.rowCount, rejection);
    this.rawLength += rejection.raw?.length ?? 0;
  }

  endRow(): void {
    this.builder.endRow();
    this.column = 0;
    this.rowStart = this.builder.byteLength;
  }

  finish(offset: number, end: number): BlockRows {
    return { offset, end, batch: this.builder.finish(), rejected: this.rejected };
  }

  protected addCell(_: Decoder['column'], bytes: Buffer, start: number, end: number): void {
    // A byte in the file can stand for a long symbol or list, in each of many columns.
    if (this.builder.byteLength - this.rowStart + end - start > this.maxRecordBytes)
      throw tooLarge('a record', this.maxRecordBytes);
    this.builder.addBytes(bytes, start, end);
    this.column++;
  }
}
