// A chunk of an ORC stream does not state its plain size, but the file states the most that one has.

import { brotliDecompressSync, deflateRawSync, inflateRawSync } from 'node:zlib';
import { DECLINED } from '../../../kernel/wasm/codes.js';
import { Workspace } from '../../../kernel/workspace.js';
import { loadZstd } from './libzstd.js';
import { compressorOf, type Compress } from './page-codecs.js';
import { SnappyReader } from './snappy.js';

/** Decompresses one chunk to at most `limit` bytes, or throws. The result's memory may soon be reused, so copy it at once. */
export type UnpackChunk = (packed: Buffer, limit: number) => Uint8Array;

/** The kernel leaves the last block of its output alone. */
const SPARE_BYTES = 16;

/** Loads the codec `ZLIB`, `LZ4`, `SNAPPY` or `ZSTD`, as ORC frames them. */
export async function chunkCompressorOf(codec: string): Promise<Compress> {
  if (codec === 'ZLIB') return (plain) => deflateRawSync(plain);
  return codec === 'LZ4' ? packLz4 : await compressorOf(codec);
}

/** Loads a codec by ORC's name for it. It throws for one that is not supported. */
export async function chunkUnpackerOf(codec: string): Promise<UnpackChunk> {
  switch (codec) {
    case 'ZLIB':
      return (packed, limit) => inflateRawSync(packed, { maxOutputLength: limit });
    case 'BROTLI':
      return (packed, limit) => brotliDecompressSync(packed, { maxOutputLength: limit });
    case 'LZ4':
      return unpackLz4;
    case 'SNAPPY':
      return (packed, limit) => {
        const reader = new SnappyReader(packed);
        if (reader.size > limit) tooLong();
        const first = reader.next();
        return reader.left === 0 ? first : new SnappyReader(packed).whole();
      };
    case 'ZSTD':
      return (await loadZstd()).unpack;
    default:
      throw new Error(`the codec ${codec} is not supported`);
  }
}

function tooLong(): never {
  throw new Error('it is longer than the file allows');
}

function unpackLz4(packed: Buffer, limit: number): Buffer {
  const workspace = Workspace.open();
  const from = workspace.put(packed);
  const output = workspace.reserve(limit + SPARE_BYTES);
  const end = workspace.run((kernel) => kernel.unpackLz4(from, from + packed.length, ...output));
  if (end === DECLINED) throw new Error('it is no LZ4 block of a size that the file allows');
  return workspace.bytes.subarray(output[0], end >>> 0);
}

function packLz4(plain: Buffer): Buffer {
  const workspace = Workspace.open();
  const from = workspace.put(plain);
  return workspace.encode(plain.length + (plain.length >> 7), (kernel, to) =>
    kernel.packLz4(from, from + plain.length, ...to),
  ) as Buffer;
}
