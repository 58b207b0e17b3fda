import { execFileSync } from 'node:child_process';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { chunkUnpackerOf } from '../../../src/sdk/files/compression/chunk-codecs.js';
import { compressorOf, decompressorOf } from '../../../src/sdk/files/compression/page-codecs.js';
import { unzstd } from '../../../src/sdk/files/compression/zstd.js';
import { diceFor } from '../../support/dice.js';
import { read } from './helpers.js';

/** A frame without a checksum that declares `size` bytes, and has one raw block of "a" and a line break. */
const readFrame = (size) => read(Buffer.from(`28b52ffd200${size}110000610a`, 'hex'), {}, { name: 'in.zst' });

test('a frame must hold as many bytes as it declares', async () => {
  expect((await readFrame(2)).rows).toEqual([['a']]);
  await expect(readFrame(1)).rejects.toThrow('does not fit its frame');
  await expect(readFrame(3)).rejects.toThrow('does not fit its frame');
});

test('a Parquet page of the largest size is unpacked', async () => {
  const size = 128 << 20;
  const packed = Buffer.from((await compressorOf('ZSTD'))(Buffer.alloc(size, 7)));
  const page = (await decompressorOf('ZSTD'))(packed, size).next();
  expect([page.length, page.at(-1)]).toEqual([size, 7]);
});

const unpacked = (packed) => buffer(unzstd(Readable.from([packed])));
const packedBy = (input, ...flags) => execFileSync('zstd', ['-c', ...flags], { input });

/** Blocks that are compressed, one repeated byte, and stored as they are. */
function mixedBlocks(dice) {
  const lines = Array.from({ length: 30_000 }, (_, index) => `${index},${dice.int(0, 99)},note\n`);
  const noise = Array.from({ length: 270_000 }, () => dice.int(0, 255));
  return Buffer.concat([Buffer.from(lines.join('')), Buffer.alloc(270_000, 7), Buffer.from(noise)]);
}

test('streams that are read side by side keep their own windows', async () => {
  const plains = [1, 2].map((seed) => mixedBlocks(diceFor(seed)));
  const packed = [packedBy(plains[0], '-1'), packedBy(plains[1], '-9', '--long=24')];
  const results = await Promise.all(packed.map(unpacked));
  expect(results.map((bytes, index) => bytes.equals(plains[index]))).toEqual([true, true]);
});

test('a damaged block is not skipped in a frame that has neither a size nor a checksum', async () => {
  const frame = (middle) => Buffer.from(`28b52ffd0000100000610a${middle}110000620a`, 'hex');
  const unpackChunk = await chunkUnpackerOf('ZSTD');
  expect(String(await unpacked(frame('')))).toBe('a\nb\n');
  expect(String(unpackChunk(frame(''), 100))).toBe('a\nb\n');
  // A compressed block of three bytes that decode to nothing valid.
  const damaged = frame('1c0000ffffff');
  await expect(unpacked(damaged)).rejects.toThrow('a block is damaged');
  expect(() => unpackChunk(damaged, 100)).toThrow('zstd: ');
});
