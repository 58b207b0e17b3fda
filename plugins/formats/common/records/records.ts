// What Avro and SequenceFiles share: a header, then blocks of whole records that are read from front to back.

import { DataxError, type Schema } from 'datax-ts/plugin';
import { asDamage, type Container, type ContainerReader, type SeekableFile } from 'datax-ts/files';
import { FileInput } from './input.js';
import { RowSink } from './row-sink.js';

// Blocks can be as small as one record. Those of a batch count as one.
const RUN_BYTES = 1 << 19;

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

export function recordReader(
  title: string,
  maxRecordBytes: number,
  readHeader: (input: FileInput) => Promise<RecordLayout>,
): ContainerReader {
  const open = async (file: SeekableFile): Promise<Container> => {
    const explained = (error: unknown, place = ''): DataxError => asDamage(error, file.name, title + place);
    const head = new FileInput(file, 0, maxRecordBytes);
    const layout = await readHeader(head)
      .catch((error: unknown) => Promise.reject(explained(error)))
      .finally(() => head.close());
    return {
      schema: layout.schema,
      async *read(start, end, wanted) {
        const input = new FileInput(file, start || layout.headerEnd, maxRecordBytes);
        let blockStart: number | undefined;
        try {
          const nextBlock = layout.blockReader(wanted);
          const rows = new RowSink(layout.schema, maxRecordBytes);
          while (input.offset < end) {
            const offset = input.offset;
            let isLong = false;
            while (!isLong && input.offset < Math.min(end, offset + RUN_BYTES)) {
              blockStart = input.offset;
              const block = await nextBlock(input);
              for (let left = block.count; left > 0; left--) {
                if (rows.isFull) {
                  yield rows.finish(offset, input.offset);
                  isLong = true;
                }
                const pending = block.readRecord(rows);
                if (pending) await pending;
                rows.endRow();
              }
              if (!block.isUsedUp()) throw new Error('a block holds more than the records that it states');
            }
            if (rows.rowCount > 0) yield rows.finish(offset, input.offset);
          }
        } catch (error) {
          throw explained(error, blockStart ? ` from byte ${blockStart} on` : '');
        } finally {
          await input.close();
        }
      },
    };
  };
  return { open };
}
