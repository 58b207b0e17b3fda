// Unlike the blocks of other formats, a page states its plain size, so it is unpacked synchronously.

import { brotliDecompressSync, gunzipSync, gzipSync } from 'node:zlib';
import { loadZstd } from './libzstd.js';
import { packSnappy, SnappyReader } from './snappy.js';

/** Compresses one page. The result's memory may soon be reused, so copy it at once. */
export type Compress = (page: Buffer) => Uint8Array;
/** Starts to decompress a page to exactly `size` bytes. One that is not compressed comes back as it is. */
export type Decompress = (page: Buffer, size: number) => Unpacking | Buffer;

/** The plain bytes of a page, in one or more pieces. */
export interface Unpacking {
  left: number;
  /** The next piece, whose memory may soon be reused. It throws if the page is damaged or has another size. */
  next(): Uint8Array;
}

type DecompressWhole = (page: Buffer, size: number) => Uint8Array;

/** Loads the codec `SNAPPY`, `GZIP` or `ZSTD`. Under any other name, pages stay as they are. */
export async function compressorOf(codec: string): Promise<Compress> {
  if (codec === 'SNAPPY') return packSnappy;
  if (codec === 'GZIP') return gzipSync;
  if (codec !== 'ZSTD') return (page) => page;
  return (await loadZstd()).pack;
}

/** Loads a codec by Parquet's name for it. It throws for one that is not supported. */
export async function decompressorOf(codec: string | undefined): Promise<Decompress> {
  if (codec === 'UNCOMPRESSED') return (page, size) => (page.length === size ? page : wrongSize());
  if (codec === 'SNAPPY')
    return (page, size) => {
      const reader = new SnappyReader(page);
      return reader.size === size ? reader : wrongSize();
    };
  const decompress = await loadDecompressor(codec);
  return (page, size): Unpacking => ({
    left: size,
    next() {
      const bytes = decompress(page, size);
      this.left = 0;
      return bytes.length === size ? bytes : wrongSize();
    },
  });
}

function wrongSize(): never {
  throw new Error('a page does not have the size that its header states');
}

async function loadDecompressor(codec: string | undefined): Promise<DecompressWhole> {
  switch (codec) {
    case 'GZIP':
      return bounded(gunzipSync);
    case 'BROTLI':
      return bounded(brotliDecompressSync);
    case 'ZSTD':
      return (await loadZstd()).unpack;
    case 'LZ4':
      return (await import('hyparquet-compressors')).decompressLz4;
    case 'LZ4_RAW':
      return (await import('hyparquet-compressors')).decompressLz4Raw;
    default:
      throw new Error(`the codec ${codec ?? 'that it names'} is not supported`);
  }
}

function bounded(unpack: (page: Buffer, options: { maxOutputLength: number }) => Buffer): DecompressWhole {
  return (page, size) => {
    try {
      return unpack(page, { maxOutputLength: size });
    } catch (error) {
      if (error instanceof RangeError) wrongSize();
      throw error;
    }
  };
}
