// A typed array drops a write past its end in silence, so each hand-sized buffer has to notice.

import { expect, test } from 'vitest';
import { GrowingBuffer } from '../../../src/bytes/growing-buffer.js';
import { valueType } from '../../../plugins/formats/common/plain/value-types.js';
import { Cells } from '../../../plugins/formats/parquet/cells.js';
import { PlainValues } from '../../../plugins/formats/parquet/values.js';
import { Workspace } from '../../../src/kernel/workspace.js';
import { BatchCodec } from '../../../src/file-channel/log/batch-codec.js';
import { BatchBuilder } from '../../../src/record/batch-builder.js';

const newBuilder = () => new BatchBuilder([{ name: 'a', type: 'string' }], 0);

test.each([
  [0, 4],
  [0, 400],
  [-1, 2],
  [2, 1],
])('a batch refuses bytes %i to %i of a buffer of three', (start, end) => {
  expect(() => newBuilder().addBytes(Buffer.from('abc'), start, end)).toThrow('from a buffer of 3');
});

test('a row with more cells than its batch has room for is refused', () => {
  const builder = newBuilder();
  expect(() => builder.addRow(Array(1000).fill('a'))).toThrow('a row has 1000 values');
});

test("a cell past the end of its batch's bytes is neither encoded nor stored", () => {
  const builder = newBuilder();
  builder.append(Buffer.from('abc'), 0, 3);
  builder.addSpan(0, 4);
  builder.endRow();
  const batch = builder.finish();
  expect(() => Workspace.open().putBatch(batch)).toThrow('a cell lies outside its batch');
  expect(() => new BatchCodec().encode(batch)).toThrow('a batch does not fit its frame');
});

test('a growing buffer gives no content if more was written than it had room for', () => {
  const buffer = new GrowingBuffer();
  buffer.length = buffer.bytes.length + 1;
  expect(() => buffer.content).toThrow('257 bytes were written to a buffer of 256');
  expect(() => buffer.reserve(1)).toThrow('257 bytes were written');
});

test('a page fails if its values are longer than their type has said', () => {
  const type = { ...valueType({ type: 'INT64' }), longest: 1 };
  const values = new PlainValues(Buffer.alloc(800, 0x7f), 100, type);
  expect(() => values.take(100, new Cells())).toThrow('1900 bytes were written');
});

const decimal = (type, precision, scale) => ({ type, logical_type: { type: 'DECIMAL', precision, scale } });

test.each([
  [{ type: 'INT64' }, '0000000000000080'],
  [{ type: 'DOUBLE' }, '0100000000001080'],
  [{ type: 'FLOAT' }, 'ffff7fff'],
  [{ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12, converted_type: 'INTERVAL' }, 'ff'.repeat(12)],
  [decimal('INT64', 1, 1), '0000000000000080'],
  [decimal('INT32', 1000, 1000), 'ffffffff'],
  [decimal('BYTE_ARRAY', 1000, 1), `80${'00'.repeat(499)}`],
])('the longest text of %j is within the room that its type asks for', (element, hex) => {
  const { print, longest } = valueType(element);
  const { buffer } = Uint8Array.from(Buffer.from(hex, 'hex'));
  expect(print(new DataView(buffer), 0, buffer.byteLength, Buffer.alloc(longest), 0)).toBeLessThanOrEqual(
    longest,
  );
});
