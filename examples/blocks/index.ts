import { BatchBuilder, DataxError, defineFormat, type Cell, type Schema } from 'datax-ts/plugin';
import { asDamage, readRange, type Container, type RowEncoder, type SeekableFile } from 'datax-ts/files';

// A file is the magic, blocks of JSON, a footer of JSON, the footer's length, and the magic again.
const MAGIC = Buffer.from('BLK1');

type Footer = { columns: Schema; blocks: { offset: number; length: number; rows: number }[] };

export default defineFormat<{ blockRows: number }>(({ options }) => ({
  reader: () => ({ open }),
  writer(context) {
    if (context.options.compress) throw new DataxError('CONFIG', 'blocks cannot be compressed');
    return {
      head: MAGIC,
      check(columns) {
        if (columns.some(({ type }) => type === 'bytes'))
          throw new DataxError('SCHEMA', 'blocks has no bytes');
      },
      encoder: () => encoder(options.blockRows),
    };
  },
}));

async function open(file: SeekableFile): Promise<Container> {
  const damaged = (error: unknown): Promise<never> => Promise.reject(asDamage(error, file.name, 'blocks'));
  const { columns, blocks } = await readFooter(file).catch(damaged);
  return {
    schema: columns,
    blocks,
    async *read(start, end) {
      for (const { offset, length } of blocks.filter(
        (block) => block.offset >= start && block.offset < end,
      )) {
        const builder = new BatchBuilder(columns);
        for (const row of await readJson<Cell[][]>(file, offset, length).catch(damaged)) builder.addRow(row);
        yield { offset, batch: builder.finish() };
      }
    },
  };
}

async function readFooter(file: SeekableFile): Promise<Footer> {
  const tail = await readRange(file, Math.max(0, file.size - 8), file.size);
  if (!tail.subarray(4).equals(MAGIC)) throw new Error('it has no footer');
  const length = tail.readUInt32LE();
  if (length > file.size - 8) throw new Error('its footer is longer than the file');
  return readJson<Footer>(file, file.size - 8 - length, length);
}

async function readJson<T>(file: SeekableFile, offset: number, length: number): Promise<T> {
  return JSON.parse((await readRange(file, offset, offset + length)).toString()) as T;
}

function encoder(blockRows: number): RowEncoder {
  const blocks: Footer['blocks'] = [];
  let columns: Schema | undefined;
  let offset = MAGIC.length;
  const takes = (schema: Schema): boolean => JSON.stringify(schema) === JSON.stringify(columns ?? schema);
  return {
    takes,
    encode(batch) {
      if (!takes(batch.schema)) throw new DataxError('SCHEMA', 'a file of blocks has one set of columns');
      columns = batch.schema;
      const pieces = [];
      for (const rows = [...batch.rows()]; rows.length > 0;) {
        const some = rows.splice(0, blockRows);
        const bytes = Buffer.from(JSON.stringify(some));
        blocks.push({ offset, length: bytes.length, rows: some.length });
        offset += bytes.length;
        pieces.push(bytes);
      }
      return pieces;
    },
    end(expected) {
      const footer = Buffer.from(JSON.stringify({ columns: columns ?? expected ?? [], blocks }));
      const length = Buffer.alloc(4);
      length.writeUInt32LE(footer.length);
      return [footer, length, MAGIC];
    },
  };
}
