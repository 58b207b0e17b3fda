import { defineFormat, type Schema } from 'datax-ts/plugin';
import type { ReadContext, ReadOptions } from 'datax-ts/files';
import type { FileInput, Input } from '../common/records/input.js';
import { recordReader, type Block, type RecordLayout } from '../common/records/records.js';
import type { RowSink } from '../common/records/row-sink.js';
import { readPairs, type Pair } from './blocks.js';
import { FieldSplitter } from './fields.js';
import { readHeader, type Header } from './header.js';
import { lengthReader, writableDecoder } from './writables.js';

const SAMPLE_RECORDS = 20;
const SAMPLE_BYTES = 1 << 16;
const LEFTOVER = 'a key or value is shorter than its record states';

/** How records become rows. */
interface RowShape {
  schema: Schema;
  reader(wanted: ReadonlySet<number>): (pair: Pair, row: RowSink) => void;
}

type Context = ReadContext<{ sequenceRecord: 'keyValue' | 'fields' }>;

export default defineFormat(() => ({
  reader: (context: Context) => ({
    ...recordReader('a SequenceFile', context.options.maxRecordBytes, (head) => readLayout(head, context)),
    unsupported: context.options.sequenceRecord === 'fields' ? csvKeysIn(context.options) : [],
  }),
}));

/** The keys of `csvReaderConfig` that would change values. Fields are only split at their delimiter. */
function csvKeysIn({ csvReaderConfig: config = {} }: ReadOptions): string[] {
  const { useTextQualifier, escapeMode, trimWhitespace, useComments } = config;
  return Object.entries({ useTextQualifier, escapeMode: escapeMode === 2, trimWhitespace, useComments })
    .filter(([, isSet]) => isSet)
    .map(([key]) => `csvReaderConfig.${key}`);
}

async function readLayout(head: FileInput, context: Context): Promise<RecordLayout> {
  const { sequenceRecord, maxRecordBytes } = context.options;
  const header = await readHeader(head);
  const headerEnd = head.offset;
  const shape = sequenceRecord === 'fields' ? await asFields(head, header, context) : asKeyAndValue(header);
  return {
    schema: shape.schema,
    headerEnd,
    blockReader(wanted) {
      const addRow = shape.reader(wanted);
      return async (input): Promise<Block> => {
        const { count, next, isUsedUp } = await readPairs(input, header, maxRecordBytes);
        const readRecord: Block['readRecord'] = (row) => {
          const pair = next();
          return pair instanceof Promise ? pair.then((unpacked) => addRow(unpacked, row)) : addRow(pair, row);
        };
        return { count, readRecord, isUsedUp };
      };
    },
  };
}

function asKeyAndValue({ keyClass, valueClass }: Header): RowShape {
  const parts = [
    { name: 'key', className: keyClass, decoder: writableDecoder(keyClass) },
    { name: 'value', className: valueClass, decoder: writableDecoder(valueClass) },
  ];
  return {
    schema: parts.map(({ name, decoder }) => ({ name, type: 'bytes', ...decoder?.column })),
    reader(wanted) {
      const [addKey, addValue] = parts.map(({ name, className, decoder }, index) => {
        if (!wanted.has(index)) return (_: Input, row: RowSink) => row.addNull();
        if (!decoder) {
          const advice = 'which only that class can read. List only the other column in "column"';
          throw new Error(`its ${name}s are of the class ${JSON.stringify(className)}, ${advice}`);
        }
        return (input: Input, row: RowSink) => {
          decoder.read(input, row);
          if (input.left > 0) throw new Error(LEFTOVER);
        };
      });
      return ({ key, value }, row) => {
        addKey(key, row);
        addValue(value, row);
      };
    },
  };
}

async function asFields(head: FileInput, header: Header, context: ReadContext): Promise<RowShape> {
  const readLength = lengthReader(header.valueClass);
  if (!readLength) {
    const problem = `its values are of the class ${JSON.stringify(header.valueClass)}, which has no fields to split`;
    throw new Error(`${problem}. Set "sequenceRecord": "keyValue"`);
  }
  const lineOf = ({ value }: Pair): Input => {
    const line = value.part(readLength(value));
    if (value.left > 0) throw new Error(LEFTOVER);
    return line;
  };
  const firstLines: string[] = [];
  let records = 0;
  let bytes = 0;
  while (firstLines.length === 0 && head.offset < head.file.size) {
    const { count, next } = await readPairs(head, header, context.options.maxRecordBytes);
    for (let left = count; left > 0 && firstLines.length < SAMPLE_RECORDS && bytes < SAMPLE_BYTES; left--) {
      const line = lineOf(await next());
      bytes += line.left;
      if (line.left > 0) firstLines.push(line.take(line.left).toString());
    }
    records += count;
  }
  // A file of empty values has one field.
  if (records > 0 && firstLines.length === 0) firstLines.push('');
  const splitter = new FieldSplitter(firstLines, context, head.file.name);
  return {
    schema: splitter.schema,
    reader(wanted) {
      const addFields = splitter.reader(wanted);
      return (pair, row) => addFields(lineOf(pair), row);
    },
  };
}
