import type { Chunks } from '../../plugin/index.js';
import { ByteReader } from './byte-reader.js';

// Hadoop's pieces are 256 KiB unless it is set otherwise.
const MOST_PIECE_BYTES = 64 << 20;

let library: Promise<typeof import('snappy')> | undefined;

export function loadSnappy(): NonNullable<typeof library> {
  return (library ??= import('snappy'));
}

/** The plain size that raw snappy data starts with. The library allocates it without a limit. */
export function snappySize(packed: Buffer): number {
  let size = 0;
  for (let at = 0; at < packed.length && at < 5; at++) {
    size += (packed[at] & 0x7f) * 2 ** (7 * at);
    if (packed[at] < 0x80) return size;
  }
  throw new Error('snappy data does not start with its size');
}

export async function unsnappy(packed: Buffer): Promise<Buffer> {
  return (await loadSnappy()).uncompressSync(packed) as Buffer;
}

/** Hadoop's framing: the plain size of a block, then pieces with their packed sizes until it is full. */
export async function* unsnappyBlocks(input: Chunks): Chunks {
  const bytes = new ByteReader(input);
  while (await bytes.hasMore()) {
    for (let left = (await bytes.exactly(4)).readUInt32BE(); left > 0;) {
      const length = (await bytes.exactly(4)).readUInt32BE();
      if (length > MOST_PIECE_BYTES) throw new Error(`a snappy piece states ${length} bytes`);
      const packed = await bytes.exactly(length);
      const size = snappySize(packed);
      if (size > Math.min(left, MOST_PIECE_BYTES)) throw new Error('a snappy piece is larger than its block');
      left -= size;
      yield await unsnappy(packed);
    }
  }
}
