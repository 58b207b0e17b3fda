// Unlike the blocks of other formats, a page states its plain size, so it is unpacked in one synchronous call.

import { brotliDecompressSync, gunzipSync, gzipSync } from 'node:zlib';
import { loadSnappy, snappySize } from './snappy.js';
import { loadZstd } from './zstd.js';

/** Compresses one page. */
export type Compress = (page: Buffer) => Uint8Array;
/** Decompresses one page to exactly `size` bytes, or throws. It takes no more memory than that. */
export type Decompress = (page: Buffer, size: number) => Uint8Array;

const WRONG_SIZE = 'a page does not have the size that its header states';

/** Loads the codec `SNAPPY`, `GZIP` or `ZSTD`. Under any other name, pages stay as they are. */
export async function compressorOf(codec: string): Promise<Compress> {
  if (codec === 'SNAPPY') return (await loadSnappy()).compressSync;
  if (codec === 'GZIP') return gzipSync;
  if (codec !== 'ZSTD') return (page) => page;
  const zstd = await loadZstd();
  return (page) => zstd.compress(page);
}

/** Loads a codec by Parquet's name for it. It throws for one that is not supported. */
export async function decompressorOf(codec: string | undefined): Promise<Decompress> {
  const decompress = await loadDecompressor(codec);
  return (page, size) => {
    const bytes = decompress(page, size);
    if (bytes.length !== size) throw new Error(WRONG_SIZE);
    return bytes;
  };
}

async function loadDecompressor(codec: string | undefined): Promise<Decompress> {
  switch (codec) {
    case 'UNCOMPRESSED':
      return (page) => page;
    case 'SNAPPY': {
      const { uncompressSync } = await loadSnappy();
      return (page, size) => {
        if (snappySize(page) === size) return uncompressSync(page) as Buffer;
        throw new Error(WRONG_SIZE);
      };
    }
    case 'GZIP':
      return bounded(gunzipSync);
    case 'BROTLI':
      return bounded(brotliDecompressSync);
    case 'ZSTD': {
      const zstd = await loadZstd();
      return (page, size) => {
        zstd.reset();
        // The extra byte shows a page that is longer than stated.
        return zstd.decompressChunk(page, size + 1);
      };
    }
    case 'LZ4':
      return (await import('hyparquet-compressors')).decompressLz4;
    case 'LZ4_RAW':
      return (await import('hyparquet-compressors')).decompressLz4Raw;
    default:
      throw new Error(`the codec ${codec ?? 'that it names'} is not supported`);
  }
}

function bounded(unpack: (page: Buffer, options: { maxOutputLength: number }) => Buffer): Decompress {
  return (page, size) => {
    try {
      return unpack(page, { maxOutputLength: size });
    } catch (error) {
      throw error instanceof RangeError ? new Error(WRONG_SIZE) : error;
    }
  };
}
