import { availableParallelism } from 'node:os';
import { pipeline, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import { constants, crc32, createGunzip, createInflate, deflateRaw } from 'node:zlib';
import type { Chunks } from '../../plugin/index.js';

const ZLIB_OPTIONS = { chunkSize: 1 << 18 };
// Level 6 takes up to two and a half times as long, for files that are 0 to 8% smaller.
const LEVEL = 5;
const BLOCK_BYTES = 1 << 19;
const HISTORY_BYTES = 1 << 15;
// Node's pool has four threads, and reading and writing need one.
const BLOCKS_AT_ONCE = Math.min(availableParallelism() + 1, 3);
// Deflate, with no name, no time and no known system.
const HEADER = Buffer.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff);

/** One gzip member, since some readers stop after the first. Its blocks are compressed side by side. */
export async function* gzip(input: Readable): Chunks {
  const pending: Promise<Buffer>[] = [];
  let dictionary: Buffer | undefined;
  let sum = 0;
  let size = 0;
  function compress(block: Buffer, finishFlush: number): void {
    const packed = promisify(deflateRaw)(block, { ...ZLIB_OPTIONS, level: LEVEL, dictionary, finishFlush });
    // Its turn reports a failure.
    packed.catch(() => {});
    pending.push(packed);
    dictionary = block.subarray(-HISTORY_BYTES);
    // An empty buffer would start the sum again.
    if (block.length > 0) sum = crc32(block, sum);
    size += block.length;
  }

  yield HEADER;
  const gathered: Buffer[] = [];
  let gatheredBytes = 0;
  for await (const chunk of input as Chunks) {
    gathered.push(chunk);
    if ((gatheredBytes += chunk.length) < BLOCK_BYTES) continue;
    compress(gathered.length === 1 ? chunk : Buffer.concat(gathered), constants.Z_SYNC_FLUSH);
    gathered.length = gatheredBytes = 0;
    if (pending.length >= BLOCKS_AT_ONCE) yield await (pending.shift() as Promise<Buffer>);
  }
  compress(Buffer.concat(gathered), constants.Z_FINISH);
  for (const packed of pending) yield await packed;
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(size % 2 ** 32, trailer.writeUInt32LE(sum));
  yield trailer;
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
    // A pipeline's error reaches whoever reads its last stream.
    const output = pipeline(rest(), create(ZLIB_OPTIONS), () => {});
    yield* output;
    while (await nextChunk());
    if (dataEnd > output.bytesWritten) throw new Error(leftover);
  } finally {
    input.destroy();
  }
}
