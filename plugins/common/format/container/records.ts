// What Avro and SequenceFiles share: a header, then blocks of whole records that are read from front to back.

import { BatchBuilder, DataxError, type Rejection, type Schema } from 'datax-ts/plugin';
import { messageOf } from '#toolkit';
import { tooLarge } from '../read-error.js';
import type { BlockRows, Container, ContainerFile, OpenContainer } from './container.js';
import { FileInput } from './input.js';
import type { ReadContext } from '../read/options.js';
import { CellSink, type Decoder } from './values.js';

// Blocks can be as small as one record. Those of a batch count as one.
const RUN_BYTES = 1 << 19;
const MOST_SHOWN_BYTES = 256;

export interface Block {
  count: number;
  /** Adds the values of the next record. */
  readRecord(row: RowSink): void | Promise<void>;
  /** Nothing follows the records that were read. */
  isUsedUp(): boolean;
}

/** What a header says. */
export interface RecordLayout {
  schema: Schema;
  /** Where the first block starts. */
  headerEnd: number;
  /** Gives a function that takes the next block from a file that has not ended. */
  blockReader(wanted: ReadonlySet<number>): (input: FileInput) => Promise<Block>;
}

type ReadHeader = (input: FileInput, context: ReadContext) => Promise<RecordLayout>;

export function recordFormat(title: string, readHeader: ReadHeader): OpenContainer {
  return async (file, context): Promise<Container> => {
    const { maxRecordBytes } = context.options;
    const explained = (error: unknown, place = ''): DataxError => damaged(file, title, error, place);
    const head = new FileInput(file, 0, maxRecordBytes);
    const layout = await readHeader(head, context)
      .catch((error: unknown) => Promise.reject(explained(error)))
      .finally(() => head.close());
    return {
      schema: layout.schema,
      async *read(start, end, wanted) {
        const input = new FileInput(file, start || layout.headerEnd, maxRecordBytes);
        let blockStart: number | undefined;
        try {
          const nextBlock = layout.blockReader(wanted);
          let rows: RowSink | undefined;
          while (input.offset < end) {
            const offset = input.offset;
            let isLong = false;
            while (!isLong && input.offset < Math.min(end, offset + RUN_BYTES)) {
              blockStart = input.offset;
              const block = await nextBlock(input);
              for (let left = block.count; left > 0; left--) {
                if (rows?.isFull) {
                  yield rows.finish(offset, input.offset);
                  [rows, isLong] = [undefined, true];
                }
                const pending = block.readRecord((rows ??= new RowSink(layout.schema, maxRecordBytes)));
                if (pending) await pending;
                rows.endRow();
              }
              if (!block.isUsedUp()) throw new Error('a block holds more than the records that it states');
            }
            if (rows) yield rows.finish(offset, input.offset);
            rows = undefined;
          }
        } catch (error) {
          throw explained(error, blockStart ? ` from byte ${blockStart} on` : '');
        } finally {
          await input.close();
        }
      },
    };
  };
}

/** The storage's errors pass as they are. */
function damaged({ name }: ContainerFile, title: string, error: unknown, place: string): DataxError {
  if (error instanceof DataxError) return error;
  const message = `${name} cannot be read as ${title}${place}: ${messageOf(error)}`;
  return new DataxError('IO', message, { cause: error });
}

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
    return this.builder.full || this.rawLength > RUN_BYTES;
  }

  addNull(): void {
    this.builder.addSpan(-1, -1);
    this.column++;
  }

  /** `raw` keeps the row from being loaded from the dirty file with NULL in the value's place. */
  addFlawed(reason: string, stored: Buffer): void {
    const raw = stored.toString('hex', 0, MOST_SHOWN_BYTES) + (stored.length > MOST_SHOWN_BYTES ? '…' : '');
    this.reject({ reason, column: this.schema[this.column].name, raw, damagedInDatax: true });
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
