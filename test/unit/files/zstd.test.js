import { expect, test } from 'vitest';
import { compressorOf, decompressorOf } from '../../../src/sdk/files/compression/page-codecs.js';
import { read } from './helpers.js';

/** A frame without a checksum that declares `size` bytes, and has one raw block of "a" and a line break. */
const readFrame = (size) => read(Buffer.from(`28b52ffd200${size}110000610a`, 'hex'), {}, { name: 'in.zst' });

test('a frame must hold as many bytes as it declares', async () => {
  expect((await readFrame(2)).rows).toEqual([['a']]);
  await expect(readFrame(1)).rejects.toThrow('a block is longer than its frame allows');
  await expect(readFrame(3)).rejects.toThrow('a frame of 3 bytes holds 2');
});

test('a Parquet page of the largest size is unpacked', async () => {
  const size = 128 << 20;
  const packed = Buffer.from((await compressorOf('ZSTD'))(Buffer.alloc(size, 7)));
  const page = (await decompressorOf('ZSTD'))(packed, size).next();
  expect([page.length, page.at(-1)]).toEqual([size, 7]);
});
