import assert from 'node:assert/strict';
import { crc32, deflateRawSync } from 'node:zlib';
import { compressSync } from 'snappy';
import { bigEndian, join, zigzag } from '../encodings.js';
import { mutate, mutateText, wrongNumber } from '../mutate.js';
import { assertRecords, Cursor, orUndefined } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';

const MARKER = Buffer.alloc(16, 0xa5);
const SYMBOLS = ['red', 'green'];
const CODECS = {
  null: (block) => block,
  deflate: deflateRawSync,
  snappy: (block) => join(compressSync(block), bigEndian(crc32(block), 4)),
};
const SCHEMA_VALUES = [
  null,
  -1,
  0,
  1.5,
  39,
  1e9,
  1e99,
  '',
  'row',
  'int',
  'bytes',
  'fixed',
  'record',
  [],
  [[]],
  {},
].concat([{ toString: 0 }, 'decimal', 'uuid', 'duration']);

const sized = (content) => join(zigzag(Buffer.byteLength(content)), content);
const long = (random) => zigzag(random.integer(64));
const int = (random) => zigzag(random.integer(32));

function readLong(input) {
  let value = 0n;
  for (let shift = 0n, byte = 128; byte > 127; shift += 7n)
    value |= BigInt((byte = input.byte()) & 127) << shift;
  assert(value < 1n << 64n);
  return (value >> 1n) ^ -(value & 1n);
}

function readList(input) {
  const items = [];
  for (let count; (count = readLong(input)) !== 0n;) {
    if (count < 0n) readLong(input);
    for (let left = count < 0n ? -count : count; left > 0n; left--) items.push(readLong(input));
  }
  return `[${items}]`;
}

function readDecimal(input) {
  const bytes = input.take(readLong(input));
  const value = BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
  const digits = String(value < 0n ? -value : value).padStart(3, '0');
  return `${value < 0n ? '-' : ''}${digits.slice(0, -2)}.${digits.slice(-2)}`;
}

const readString = (input) => input.take(readLong(input)).toString();
const readChoice = (input, choices) => choices[readLong(input)] ?? assert.fail();
const logical = (type, logicalType, rest) => ({ type, logicalType, ...rest });

/** A type, how to make a value of it, and how to read one if there is a reference for it. */
const TYPES = [
  ['long', long, (input) => `${readLong(input)}`],
  ['int', int, (input) => `${readLong(input)}`],
  ['string', (_, text) => sized(text ?? ''), readString],
  ['bytes', (random) => sized(random.bytes(3)), (input) => input.take(readLong(input))],
  [{ type: 'enum', name: 'e', symbols: SYMBOLS }, () => zigzag(1), (input) => readChoice(input, SYMBOLS)],
  [
    ['null', 'string'],
    (_, text) => (text === null ? zigzag(0) : join(zigzag(1), sized(text))),
    (input) => readChoice(input, [() => null, readString])(input),
  ],
  [
    { type: 'array', items: 'long' },
    (random) => join(zigzag(2), long(random), long(random), zigzag(0)),
    readList,
  ],
  [
    logical('bytes', 'decimal', { precision: 38, scale: 2 }),
    (random) => sized(random.bytes(1 + random.below(15))),
    readDecimal,
  ],
  [logical('fixed', 'decimal', { name: 'f', size: 4, precision: 9, scale: 3 }), (random) => random.bytes(4)],
  [logical('int', 'date'), int],
  [logical('int', 'time-millis'), int],
  [logical('long', 'timestamp-millis'), long],
  [logical('long', 'local-timestamp-nanos'), long],
  [
    { type: 'map', values: ['float', 'null'] },
    (random) => join(zigzag(1), sized('k'), zigzag(0), random.bytes(4), zigzag(0)),
  ],
  [{ type: 'array', items: ['null', 'row'] }, () => join(zigzag(1), zigzag(0), zigzag(0))],
];

/** JSON with a value in it replaced. */
export function withOtherValue(random, json, values) {
  let count = 0;
  JSON.stringify(json, (_, value) => (count++, value));
  let left = random.below(count);
  return JSON.stringify(json, (_, value) => (left-- === 0 ? random.pick(values) : value));
}

/** Damages the records inside sound framing and checksums, or the schema, or the lengths, or the whole file. */
export function make(random) {
  const layer = random.pick(['records', 'records', 'schema', 'schema', 'lengths', 'file']);
  const shape = random.shape();
  // Among many columns, one without a reference would be certain.
  const choices = [...TYPES.keys()].filter((type) => TYPES[type][2] || shape.width <= 4);
  const types = random.list(shape.width, shape.width, () => random.pick(choices));
  const fields = types.map((type, index) => ({ name: `c${index}`, type: TYPES[type][0] }));
  const schema = { type: 'record', name: 'row', fields };
  let schemaText = JSON.stringify(schema);
  if (layer === 'schema')
    schemaText = random.chance(0.8)
      ? withOtherValue(random, schema, SCHEMA_VALUES)
      : mutateText(random, schemaText);
  const records = random.table(shape, (text, column) => TYPES[types[column]][1](random, text));
  const block = layer === 'records' ? mutate(random, join(records)) : join(records);
  const stated = (count) =>
    zigzag(layer === 'lengths' && random.chance(0.4) ? wrongNumber(random, count) : count);
  const codec = random.pick(Object.keys(CODECS));
  const packed = CODECS[codec](block);
  const bytes = join(
    ['Obj\x01', stated(2), ['avro.schema', schemaText, 'avro.codec', codec].map(sized), zigzag(0), MARKER],
    [stated(records.length), stated(packed.length), packed, MARKER],
  );
  const isKnown = layer === 'records' && types.every((type) => TYPES[type][2]);
  return {
    bytes: layer === 'file' ? mutate(random, bytes) : bytes,
    schemaText,
    known: isKnown ? { types, block, count: records.length } : undefined,
  };
}

function reference({ types, block, count }) {
  const input = new Cursor(block);
  return input.end(Array.from({ length: count }, () => types.map((type) => TYPES[type][2](input))));
}

export async function check({ bytes, known }) {
  const result = await readFile(bytes, { fileFormat: 'avro' });
  const expected = known && orUndefined(() => reference(known));
  if (known && result.value) assertRecords(result.value, expected);
  return outcomeOf(result);
}
