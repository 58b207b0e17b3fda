// Avro is decoded here, since the libraries round longs, repair bad UTF-8 and trust the counts in a file.

import { defineFormat } from 'datax-ts/plugin';
import { BLOCK_CODECS, type BlockCodec, type ReadContext } from 'datax-ts/files';
import { calendarsOf } from '../common/plain/calendars.js';
import { Input, type FileInput } from '../common/records/input.js';
import { recordReader, type Block, type RecordLayout } from '../common/records/records.js';
import { DISCARD } from '../common/records/values.js';
import { columnsOf } from './columns.js';
import { LONGEST_LONG, readCount, readItemCount } from './longs.js';
import { parseSchema } from './schema.js';

const MAGIC = Buffer.from('Obj\x01');
const USED_KEYS =
  /^(avro\.codec|org\.apache\.spark\.(version|legacyDateTime|timeZone)|writer\.(proleptic|time\.zone|zone\.conversion\.legacy))$/;
const SYNC_BYTES = 16;
const MOST_SCHEMA_BYTES = 8 << 20;
// A record takes a byte or more, unless it can hold nothing but NULL.
const MOST_EMPTY_RECORDS = 1 << 16;

const CODECS = new Map<string, BlockCodec>([
  ['null', (block) => block],
  ['deflate', BLOCK_CODECS.rawDeflate],
  ['snappy', BLOCK_CODECS.checkedSnappy],
  ['bzip2', BLOCK_CODECS.bzip2],
  ['zstandard', BLOCK_CODECS.zstd],
]);

export default defineFormat(() => ({
  reader: (context) => ({
    ...recordReader('Avro', context.options.maxRecordBytes, (head) => readLayout(head, context)),
    hasNames: true,
  }),
}));

async function readLayout(head: FileInput, { options, columnSettings }: ReadContext): Promise<RecordLayout> {
  const { maxRecordBytes } = options;
  const start = await head.load(MAGIC.length);
  if (!start.take(Math.min(start.left, MAGIC.length)).equals(MAGIC))
    throw new Error('it does not start with Obj');
  const metadata = await readMetadata(head);
  const schema = metadata.get('avro.schema');
  const codec = metadata.get('avro.codec') ?? 'null';
  if (schema === undefined) throw new Error('its header has no schema');
  const marker = (await head.load(SYNC_BYTES)).take(SYNC_BYTES);
  const unpack = CODECS.get(codec);
  if (!unpack) {
    const known = [...CODECS.keys()].join(', ');
    throw new Error(`its codec is ${JSON.stringify(codec)}. Have it written with one of ${known}`);
  }
  const columns = columnsOf(parseSchema(schema, calendarsOf(metadata, columnSettings)), maxRecordBytes);
  return {
    schema: columns.map(({ column }) => column),
    headerEnd: head.offset,
    blockReader(wanted) {
      const isWanted = columns.map((_, index) => wanted.has(index));
      return async (input): Promise<Block> => {
        const sizes = await input.load(2 * LONGEST_LONG);
        const count = readCount(sizes);
        const packed = await input.take(readCount(sizes));
        await input.passSync(marker);
        const records = new Input(await unpack(packed, maxRecordBytes));
        if (count < 0 || count > Math.max(records.left, MOST_EMPTY_RECORDS))
          throw new Error(`a block of ${records.left} bytes states ${count} records`);
        return {
          count,
          readRecord(row) {
            for (let index = 0; index < columns.length; index++) {
              columns[index].read(records, isWanted[index] ? row : DISCARD);
              if (!isWanted[index]) row.addNull();
            }
          },
          isUsedUp: () => records.left === 0,
        };
      };
    },
  };
}

/** Only the entries that we use are kept, so a header cannot fill the memory. */
async function readMetadata(head: FileInput): Promise<Map<string, string>> {
  const itemCount = async (): Promise<number> => readItemCount(await head.load(2 * LONGEST_LONG));
  const bytes = async (): Promise<Buffer> => head.take(readCount(await head.load(LONGEST_LONG)));
  const metadata = new Map<string, string>();
  for (let left = await itemCount(); left > 0; left = left - 1 || (await itemCount())) {
    const key = (await bytes()).toString('latin1', 0, 100);
    const value = await bytes();
    if (USED_KEYS.test(key)) metadata.set(key, value.toString('latin1', 0, 100));
    if (key !== 'avro.schema') continue;
    if (value.length > MOST_SCHEMA_BYTES)
      throw new Error(`its schema is larger than ${MOST_SCHEMA_BYTES} bytes`);
    metadata.set(key, value.toString());
  }
  return metadata;
}
