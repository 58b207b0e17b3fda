// A typed array drops a write past its end in silence, so each hand-sized buffer has to notice.

import { expect, test } from 'vitest';
import { GrowingBuffer } from '../../../src/bytes/growing-buffer.js';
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
