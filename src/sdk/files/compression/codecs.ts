import { extname } from 'node:path';
import type { Readable } from 'node:stream';
import type { Compression, ReadCompression } from '../../plugin/format-options.js';
import type { Chunks } from '../../plugin/index.js';
import { withoutId } from '../file-names.js';
import { unbzip2 } from './bzip2.js';
import { gunzip, gzip, inflate } from './gzip.js';
import { throughProgram } from './program.js';
import { unsnappyBlocks } from './snappy.js';
import { unzstd, zstdFrames } from './zstd.js';

const BY_EXTENSION: Record<string, Compression | undefined> = {
  '.gz': 'gzip',
  '.gzip': 'gzip',
  '.bz2': 'bzip2',
  '.zip': 'zip',
  '.zst': 'zstd',
  '.zstd': 'zstd',
};

const HADOOP_EXTENSIONS: Record<string, ReadCompression | undefined> = {
  '.deflate': 'deflate',
  '.snappy': 'hadoop-snappy',
};

/** The kinds that are one stream of bytes. */
export const COMPRESSORS: Record<Exclude<Compression, 'none' | 'zip'>, (input: Readable) => Chunks> = {
  gzip,
  // No library that writes bzip2 has a licence that we can use.
  bzip2: (input) => throughProgram('bzip2', ['-c'], input),
  zstd: zstdFrames,
};

export const DECOMPRESSORS: Record<
  Exclude<ReadCompression, 'none' | 'zip'>,
  (open: () => Readable) => Chunks
> = {
  gzip: (open) => gunzip(open()),
  bzip2: unbzip2,
  zstd: (open) => unzstd(open()),
  deflate: (open) => inflate(open()),
  'hadoop-snappy': (open) => unsnappyBlocks(open()),
};

/** What the job says, or else the file's extension. */
export function compressionOf(fileName: string, declared?: Compression): Compression {
  return declared ?? BY_EXTENSION[extname(withoutId(fileName)).toLowerCase()] ?? 'none';
}

export function readCompressionOf(fileName: string, declared?: ReadCompression): ReadCompression {
  return declared ?? HADOOP_EXTENSIONS[extname(fileName).toLowerCase()] ?? compressionOf(fileName);
}
