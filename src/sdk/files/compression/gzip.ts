import { pipeline, type Readable } from 'node:stream';
import { createGunzip, createGzip, createInflate } from 'node:zlib';
import type { Chunks } from '../../plugin/index.js';

const ZLIB_OPTIONS = { chunkSize: 1 << 18 };

// A pipeline's error reaches whoever reads its last stream.

export function gzip(input: Readable): Chunks {
  return pipeline(input, createGzip(ZLIB_OPTIONS), () => {});
}

export const gunzip = (input: Readable): Chunks =>
  throughZlib(input, createGunzip, 'more data follows the padding after a member');

export const inflate = (input: Readable): Chunks =>
  throughZlib(input, createInflate, 'more data follows the end of its stream');

/** zlib passes over all that follows a stream, or a zero byte after a gzip member. */
async function* throughZlib(input: Readable, create: typeof createGunzip, leftover: string): Chunks {
  const chunks = (input as Chunks)[Symbol.asyncIterator]();
  let size = 0;
  let dataEnd = 0;
  async function nextChunk(): Promise<Buffer | undefined> {
    const chunk = (await chunks.next()).value as Buffer | undefined;
    const last = chunk?.findLastIndex((byte) => byte !== 0) ?? -1;
    if (last >= 0) dataEnd = size + last + 1;
    size += chunk?.length ?? 0;
    return chunk;
  }
  async function* rest(): Chunks {
    for (let chunk; (chunk = await nextChunk());) yield chunk;
  }

  try {
    const output = pipeline(rest(), create(ZLIB_OPTIONS), () => {});
    yield* output;
    while (await nextChunk());
    if (dataEnd > output.bytesWritten) throw new Error(leftover);
  } finally {
    input.destroy();
  }
}
