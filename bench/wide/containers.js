// Sources in the formats that DuckDB cannot write, by their specifications.

import { writeFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { bigEndian, join, vlong, zigzag } from '../../soak/fuzz/encodings.js';
import { query } from '../../test/support/duckdb.js';
import { rowsOf } from './files.js';

const MARKER = Buffer.alloc(16, 0xa5);
const ROWS_PER_BLOCK = 100;
const [IS_NULL, HAS_VALUE] = [0, 1].map(zigzag);

const sized = (lengthOf, content) => [lengthOf(Buffer.byteLength(content)), Buffer.from(content)];
const logical = (type, logicalType, rest) => ({ type, logicalType, ...rest });

/** For each type of a shape: Avro's type, the bytes of a value's text, and SQL for that text. */
const AVRO_TYPES = {
  int: ['int', zigzag],
  bigint: ['long', zigzag],
  double: ['double', (text) => Buffer.from(Float64Array.of(text).buffer)],
  boolean: ['boolean', (text) => Buffer.of(text === 'true')],
  text: ['string', (text) => sized(zigzag, text)],
  'decimal(14,2)': [
    logical('bytes', 'decimal', { precision: 14, scale: 2 }),
    (text) => sized(zigzag, bigEndian(text.replace('.', ''), 6)),
  ],
  timestamp: [logical('long', 'local-timestamp-micros'), zigzag, (name) => `epoch_us(${name})`],
  date: [logical('int', 'date'), zigzag, (name) => `${name} - date '1970-01-01'`],
};

async function avro({ columns }, from) {
  const types = columns.map(({ type }) => AVRO_TYPES[type]);
  const rows = await query(`select ${columns.map(({ name }, at) => types[at][2]?.(name) ?? name)} ${from}`);
  const fields = columns.map(({ name }, at) => ({ name, type: ['null', types[at][0]] }));
  const schema = JSON.stringify({ type: 'record', name: 'row', fields });
  const metadata = ['avro.schema', schema, 'avro.codec', 'deflate'].map((text) => sized(zigzag, text));
  const parts = [join('Obj\x01', zigzag(2), metadata, zigzag(0), MARKER)];
  const bytesOf = (cell, at) => (cell === null ? IS_NULL : [HAS_VALUE, types[at][1](cell)]);
  for (let first = 0; first < rows.length; first += ROWS_PER_BLOCK) {
    const block = rows.slice(first, first + ROWS_PER_BLOCK);
    const packed = deflateRawSync(Buffer.concat(block.map((row) => row.map(bytesOf)).flat(3)), { level: 1 });
    parts.push(zigzag(block.length), ...sized(zigzag, packed), MARKER);
  }
  return Buffer.concat(parts);
}

/** Lines of Hive's text as the values. */
async function seq({ columns }, from) {
  const fields = columns.map(({ name }) => `coalesce(${name}::text, '')`);
  const lines = await query(`select concat_ws(chr(1), ${fields}) ${from}`);
  const classes = ['NullWritable', 'Text'].map((name) => sized(vlong, `org.apache.hadoop.io.${name}`));
  const records = lines.map(([line]) => {
    const value = Buffer.concat(sized(vlong, line));
    return join(bigEndian(value.length, 4), bigEndian(0, 4), value);
  });
  return Buffer.concat([join('SEQ\x06', classes, Buffer.alloc(6), MARKER), ...records]);
}

async function written(stage, shape, encode) {
  const { folder, from } = await stage.use(rowsOf, shape);
  const path = joinPath(folder, `a.${encode.name}`);
  writeFileSync(path, await encode(shape, from));
  return path;
}

const fromContainer = (encode, options) => async (stage, shape) => ({
  reader: { name: 'txtfilereader', parameter: { path: await stage.use(written, shape, encode), ...options } },
});

export const fromAvro = fromContainer(avro);
export const fromSequenceFile = fromContainer(seq, {
  sequenceRecord: 'fields',
  fieldDelimiter: '\x01',
  nullFormat: '',
});
