import { extname } from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import type { Chunks } from '../../storage/storage.js';
import { throughProgram } from './program.js';

export type Compression = 'none' | 'gzip' | 'bzip2' | 'zip' | 'zstd';

interface Codec {
  compress(input: Readable): Chunks;
  decompress(input: Readable): Chunks;
}

const BY_EXTENSION: Record<string, Compression | undefined> = {
  '.gz': 'gzip',
  '.gzip': 'gzip',
  '.bz2': 'bzip2',
  '.zip': 'zip',
  '.zst': 'zstd',
  '.zstd': 'zstd',
};
const ZLIB_OPTIONS = { chunkSize: 1 << 18 };

/** The kinds that are one stream of bytes. A pipeline's error reaches whoever reads its last stream. */
export const CODECS: Record<Exclude<Compression, 'none' | 'zip'>, Codec> = {
  gzip: {
    compress: (input) => pipeline(input, createGzip(ZLIB_OPTIONS), () => {}),
    decompress: (input) => pipeline(input, createGunzip(ZLIB_OPTIONS), () => {}),
  },
  bzip2: programCodec('bzip2'),
  // The libraries that run on Node 20 without a compiler let a damaged frame pass.
  zstd: programCodec('zstd'),
};

/** What the job says, or else the file's extension. */
export function compressionOf(fileName: string, declared?: Compression): Compression {
  return declared ?? BY_EXTENSION[extname(fileName).toLowerCase()] ?? 'none';
}

function programCodec(program: string): Codec {
  return {
    compress: (input) => throughProgram(program, ['-c'], input),
    decompress: (input) => throughProgram(program, ['-d', '-c'], input),
  };
}
