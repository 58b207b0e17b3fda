import { deflateRawSync } from 'node:zlib';
import { avroOf, sequenceFileOf } from '../../test/support/containers.js';
import { kindOf, withoutExponent } from '../rows.js';
import { fromText, toText } from './base64.js';

// This is loaded by the rounds that need Python.
const arrow = () => import('../../test/support/orc/arrow.js');

const ARROW_TYPES = {
  note: 'string',
  amount: 'decimal[30,10]',
  ratio: 'double',
  body: 'binary',
  moment: 'timestamp[us]',
  day: 'date32',
  flag: 'bool',
};
const AVRO_TYPES = {
  note: 'string',
  amount: 'decimal',
  ratio: 'double',
  body: 'bytes',
  moment: 'micros',
  day: 'date',
  flag: 'boolean',
};

const textsOf = (columns, rows) => rows.map((row) => columns.map((name) => toText(name, row[name])));

/** pyarrow writes and reads. */
export const orc = {
  isTyped: true,
  // pyarrow reads times as 64 bits of nanoseconds, and ORC lacks the last second of 1969.
  unfitTimes: /^(1000|2299|9999|1969-12-31 23:59:59)/,
  async encode(columns, rows, { hasBlocks }) {
    const types = columns.map((name) => ARROW_TYPES[kindOf(name)] ?? 'int64');
    const options = hasBlocks ? { compression: 'zlib', batch_size: 100, stripe_size: 4096 } : {};
    return (await arrow()).orcOf(textsOf(columns, rows), types, options, columns);
  },
  async decode(columns, bytes) {
    const cellOf = (name, text) => (name === 'amount' && text ? withoutExponent(text) : fromText(name, text));
    const rows = await (await arrow()).rowsInOrc(bytes);
    return rows.map((cells) => cells.map((cell, index) => cellOf(columns[index], cell)));
  },
};

export const avro = {
  isTyped: true,
  encode(names, rows, { hasBlocks }) {
    const columns = names.map((name) => ({ name, type: AVRO_TYPES[kindOf(name)] ?? 'long' }));
    const codec = hasBlocks ? ['deflate', deflateRawSync] : ['null', (block) => block];
    return avroOf({ columns, rows: textsOf(names, rows) }, ...codec, 4000);
  },
};

export const seq = {
  isPlain: true,
  isByIndex: true,
  options: { sequenceRecord: 'fields', fieldDelimiter: '\t', nullFormat: 'null', byteEncoding: 'base64' },
  encode(columns, rows, { hasBlocks }) {
    const lines = textsOf(columns, rows).map((cells) => cells.map((cell) => cell ?? 'null').join('\t'));
    return sequenceFileOf(lines, hasBlocks, 4000);
  },
};
