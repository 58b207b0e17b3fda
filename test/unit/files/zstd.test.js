import { expect, test } from 'vitest';
import { read } from './helpers.js';

/** A frame without a checksum that declares `size` bytes, and has one raw block of "a" and a line break. */
const readFrame = (size) => read(Buffer.from(`28b52ffd200${size}110000610a`, 'hex'), {}, { name: 'in.zst' });

test('a frame must hold as many bytes as it declares', async () => {
  expect((await readFrame(2)).rows).toEqual([['a']]);
  await expect(readFrame(1)).rejects.toThrow('a block is longer than its frame allows');
  await expect(readFrame(3)).rejects.toThrow('a frame of 3 bytes holds 2');
});
