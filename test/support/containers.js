// Avro files and SequenceFiles, written by other code than the product's.

import { deflateSync } from 'node:zlib';
import { bigEndian, join, vlong, zigzag } from '../../soak/fuzz/encodings.js';

const MARKER = Buffer.alloc(16, 0xa5);

/** A table has few distinct values, so each is encoded once. */
export function once(encode) {
  const known = new Map();
  return (cell) => known.get(cell) ?? known.set(cell, encode(cell)).get(cell);
}

/** Records in groups of about so many bytes. */
function blocksOf(records, blockBytes) {
  const blocks = [];
  let size = Infinity;
  for (const record of records) {
    if (size >= blockBytes) [size] = [0, blocks.push([])];
    blocks.at(-1).push(record);
    size += record.length;
  }
  return blocks;
}

const sized = (lengthOf, content) => join(lengthOf(Buffer.byteLength(content)), content);

const AVRO_TYPES = {
  string: ['string', (text) => sized(zigzag, text)],
  bytes: ['bytes', (text) => sized(zigzag, Buffer.from(text, 'base64'))],
  long: ['long', zigzag],
  datetime: [
    { type: 'long', logicalType: 'local-timestamp-millis' },
    (text) => zigzag(Date.parse(`${text}Z`)),
  ],
  micros: [
    { type: 'long', logicalType: 'local-timestamp-micros' },
    (text) =>
      zigzag(
        BigInt(Date.parse(`${text.slice(0, 19).replace(' ', 'T')}Z`)) * 1000n +
          BigInt(text.slice(20).padEnd(6, '0')),
      ),
  ],
  date: [{ type: 'int', logicalType: 'date' }, (text) => zigzag(Date.parse(text) / 86_400_000)],
  double: ['double', (text) => Buffer.from(Float64Array.of(Number(text)).buffer)],
  boolean: ['boolean', (text) => Buffer.of(text === 'true')],
  decimal: [
    { type: 'bytes', logicalType: 'decimal', precision: 30, scale: 10 },
    (text) => {
      const [whole, fraction = ''] = text.split('.');
      const unscaled = BigInt(whole + fraction.padEnd(10, '0'));
      return join(zigzag(16), bigEndian(unscaled >> 64n, 8), bigEndian(unscaled, 8));
    },
  ],
};

/** `pack` compresses a block as the `codec` does. */
export function avroOf({ columns, rows }, codec, pack, blockBytes) {
  const fields = columns.map(({ name, type }) => ({ name, type: ['null', AVRO_TYPES[type][0]] }));
  const schema = JSON.stringify({ type: 'record', name: 'row', fields });
  const encoders = Object.fromEntries(
    Object.entries(AVRO_TYPES).map(([type, [, encode]]) => [
      type,
      once((cell) => (cell === null ? zigzag(0) : join(zigzag(1), encode(cell)))),
    ]),
  );
  const records = rows.map((row) => Buffer.concat(row.map((cell, at) => encoders[columns[at].type](cell))));
  return join(
    ['Obj\x01', zigzag(2), ['avro.schema', schema, 'avro.codec', codec].map((text) => sized(zigzag, text))],
    [zigzag(0), MARKER],
    blocksOf(records, blockBytes).map((block) => [
      zigzag(block.length),
      sized(zigzag, pack(Buffer.concat(block))),
      MARKER,
    ]),
  );
}

/** The lines are the values, each a record of its own or in compressed blocks. */
export function sequenceFileOf(lines, hasBlocks, blockBytes) {
  const classes = ['NullWritable', 'Text', ...(hasBlocks ? ['compress.DefaultCodec'] : [])];
  const [key, value, ...codec] = classes.map((name) => sized(vlong, `org.apache.hadoop.io.${name}`));
  const head = join('SEQ\x06', key, value, Buffer.of(hasBlocks, hasBlocks), codec, bigEndian(0, 4), MARKER);
  const values = lines.map(once((line) => sized(vlong, line)));
  const record = once((text) => join(bigEndian(text.length, 4), bigEndian(0, 4), text));
  const lengthOf = once(vlong);
  const block = (texts) => {
    const sections = [[Buffer.alloc(texts.length)], [], texts.map(({ length }) => lengthOf(length)), texts];
    const packed = sections.map((parts) => sized(vlong, deflateSync(Buffer.concat(parts))));
    return join(bigEndian(-1, 4), MARKER, vlong(texts.length), packed);
  };
  return Buffer.concat([head, ...(hasBlocks ? blocksOf(values, blockBytes).map(block) : values.map(record))]);
}
