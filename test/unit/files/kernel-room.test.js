// The kernel stays within the room that it is told of, whatever that is. Guard bytes would show if it did not.

import Packet from '../../../node_modules/mysql2/lib/packets/packet.js';
import { expect, test, vi } from 'vitest';
import { DelimitedEncoder } from '../../../src/sdk/files/text/delimited-encoder.js';
import { JsonLinesEncoder } from '../../../src/sdk/files/text/json-lines-encoder.js';
import { OUTPUT_FULL } from '../../../src/kernel/wasm/codes.js';
import { Workspace } from '../../../src/kernel/workspace.js';
import {
  BinaryParameters,
  encodeCopyRows,
  encodeLines,
  encodeStatement,
} from '../../../src/sdk/sql/writer/encoders.js';
import { BatchBuilder } from '../../../src/record/batch-builder.js';
import { diceFor } from '../../support/dice.js';
import { drawShape, tableOf } from '../../support/shapes.js';
import { sampleSize } from '../../support/sweep.js';

const LONG = Buffer.from('a token of more than two blocks of bytes');
const NO_BYTE = -1;
const CONNECTION = {};

function batchOf({ columns, rows }) {
  const builder = new BatchBuilder(columns, 0);
  for (const row of rows) builder.addRow(row);
  return builder.finish();
}

const writtenColumns = ({ schema }) =>
  schema.map(({ type }, index) => ({
    index,
    binary: type === 'bytes',
    target: { type, nativeType: type, nullable: true },
  }));

const STYLE = {
  ...{ delimiter: Buffer.from(','), lineBreak: Buffer.from('\n'), nullText: Buffer.from('\\N') },
  ...{ quote: 0x22, comment: NO_BYTE, backslash: false, alwaysQuote: false, warn() {} },
};
const delimited = (style) => (batch) => new DelimitedEncoder({ ...STYLE, ...style }).encode(batch, () => {});
const lines = (batch, columns) => encodeLines({}, batch, columns, { hexPrefix: LONG, refusesNull: false });
const PARAMETER_TYPES = { bytes: 'bytes', long: 'integer', date: 'date' };
const parametersOf = (batch) =>
  new BinaryParameters(
    writtenColumns(batch),
    batch.schema.map(({ type }) => PARAMETER_TYPES[type] ?? 'text'),
  );

const ENCODERS = {
  csv: delimited({ alwaysQuote: true }),
  'csv with long separators': delimited({
    delimiter: LONG,
    lineBreak: Buffer.alloc(50, '#'),
    nullText: LONG,
  }),
  'text with backslashes': delimited({ quote: NO_BYTE, backslash: true }),
  'JSON Lines': (batch) => new JsonLinesEncoder(String(LONG)).encode(batch),
  'tab lines': (batch) => lines(batch, writtenColumns(batch)),
  'tab lines that repeat their columns': (batch) =>
    lines(
      batch,
      [1, 2, 3].flatMap(() => writtenColumns(batch)),
    ),
  INSERT: (batch) =>
    encodeStatement(CONNECTION, batch, writtenColumns(batch), { head: LONG, again: LONG, tail: LONG }, 2),
  'binary COPY': (batch) =>
    encodeCopyRows(
      CONNECTION,
      batch,
      writtenColumns(batch),
      batch.schema.map(({ type }) => (type === 'long' ? 'numeric' : 'jsonb')),
    ),
  'bulk parameters': (batch) => parametersOf(batch).forBulk(CONNECTION, batch),
  'prepared parameters': (batch) =>
    Buffer.concat(
      parametersOf(batch)
        .forStatements(CONNECTION, batch, Math.ceil(batch.rowCount / 2))
        .flatMap(({ nulls, values }) => [nulls, values]),
    ),
};

const shapesFor = (name, limits) => {
  const { next } = diceFor(name);
  return Array.from({ length: sampleSize(12, 200) }, () =>
    drawShape(next, { ...limits, alphabets: ['escapes', 'awkward', 'letters'] }),
  );
};

test.each(Object.keys(ENCODERS))('the encoder of %s gives all of its output or none, in any room', (name) => {
  const { encode } = Workspace.prototype;
  const encoding = vi.spyOn(Workspace.prototype, 'encode');
  encoding.mockImplementation(function (expectedBytes, encoder) {
    const whole = Buffer.from(encode.call(this, expectedBytes, encoder));
    for (let room = 0, fits = 0; fits < 20; room += room < whole.length - 80 ? 61 : 1) {
      const span = this.reserve(room);
      const end = this.run((kernel) => encoder(kernel, span));
      if (end === OUTPUT_FULL) continue;
      expect(this.bytes.subarray(span[0], end).equals(whole)).toBe(true);
      fits++;
    }
    return whole;
  });
  const shapes = shapesFor(name, { mostCells: 12, mostBytes: 150 });
  for (const shape of shapes) ENCODERS[name](batchOf(tableOf(shape)));
  expect(encoding).toHaveBeenCalledTimes(shapes.length);
});

test.each(Object.keys(ENCODERS))(
  'the encoder of %s gets more room if its caller expects too little',
  (name) => {
    const { encode } = Workspace.prototype;
    for (const shape of shapesFor(name, { mostCells: 3000, mostBytes: 50_000 })) {
      const batch = batchOf(tableOf(shape));
      const whole = Buffer.from(ENCODERS[name](batch));
      const encoding = vi.spyOn(Workspace.prototype, 'encode').mockImplementation(function (_, ...rest) {
        return encode.call(this, 0, ...rest);
      });
      expect(ENCODERS[name](batch).equals(whole)).toBe(true);
      encoding.mockRestore();
    }
  },
);

test('an encoder fails if it cannot list every row that it refuses', () => {
  const workspace = Workspace.open();
  const [comma, oddStarts] = [workspace.putToken(Buffer.from(',')), workspace.put(new Uint8Array(256))];
  workspace.run((kernel) => kernel.setDelimitedStyle(comma, comma, 0, NO_BYTE, NO_BYTE, false, false, true));
  const { rows } = workspace.putBatch(
    batchOf({ columns: [{ name: 'a', type: 'string' }], rows: [[null], [null]] }),
  );
  const encodeWith = (refusals) =>
    workspace.encode(0, (kernel, to) => kernel.encodeDelimited(...rows, ...to, oddStarts, ...refusals));
  expect(encodeWith(workspace.reserve(24))).toHaveLength(0);
  expect(() => encodeWith(workspace.reserve(23))).toThrow('no room to list the rows that it refused');
});

test.each([
  // The bytes for fields, cells and rows, and the records of three fields that they can take.
  [36, 120, 40, 5],
  [35, 120, 40, 0],
  [36, 119, 40, 4],
  [36, 120, 39, 4],
  [36, 23, 40, 0],
  [0, 0, 0, 0],
])('with %i, %i and %i bytes for its tables, the scanner takes %i records', (fields, cells, rows, count) => {
  const workspace = Workspace.open();
  const text = Buffer.from('a,"b",c\n'.repeat(100));
  const start = workspace.put(text);
  const [comma, anyBreak] = [',', ''].map((sign) => workspace.putToken(Buffer.from(sign)));
  const [found] = workspace.reserve(12);
  const columns = workspace.putNumbers([0, 1, 2].flatMap((field) => [field, 0, -1, -1]));
  const tables = [fields, cells, rows].flatMap((size) => workspace.reserve(size));
  const taken = workspace.run((kernel) => {
    kernel.setDialect(comma, anyBreak, 0x22, NO_BYTE, false);
    kernel.setText(start + text.length - 1, 2, false);
    kernel.setRowShape(columns, 3, 0, 0, 0, false, 100, 3, 3);
    return kernel.takeRows(start, 1000, ...tables, 0, found, false, 0);
  });
  expect(taken).toBe(count);
});

test.each([
  // The bytes for members and for open brackets.
  [48, 3, 2],
  [47, 3, -1],
  [48, 2, -1],
])('with %i and %i bytes for its tables, the JSON scanner finds %i members', (members, closers, count) => {
  const workspace = Workspace.open();
  const text = Buffer.from('{"a":1,"b":[{"c":[]}]}');
  const start = workspace.put(text);
  const tables = [members, closers].flatMap((size) => workspace.reserve(size));
  expect(workspace.run((kernel) => kernel.scanObject(start, start + text.length, ...tables))).toBe(count);
});

test.each([0, 15])('a write %i bytes past any reservation fails the call', (distance) => {
  const workspace = Workspace.open();
  const [, end] = workspace.reserve(31);
  workspace.reserve(100);
  expect(() => workspace.run(() => (workspace.bytes[end - 1] = 0))).not.toThrow();
  expect(() => workspace.run(() => (workspace.bytes[end + distance] = 0))).toThrow(
    'wrote past its reserved memory',
  );
});

test.each([251, 1 << 16, 1 << 24])('mysql2 reads the lengths of parameters around %i bytes', (edge) => {
  for (const length of [edge - 1, edge, edge + 1]) {
    const batch = batchOf({
      columns: [{ name: 'a', type: 'string' }],
      rows: [['x'.repeat(length)], ['end']],
    });
    const [{ values }] = parametersOf(batch).forStatements(CONNECTION, batch, 2);
    const packet = new Packet(0, Buffer.concat([Buffer.alloc(4), values]), 0, values.length + 4);
    expect(packet.readLengthCodedBuffer().equals(Buffer.alloc(length, 'x'))).toBe(true);
    expect(String(packet.readLengthCodedBuffer())).toBe('end');
  }
});
