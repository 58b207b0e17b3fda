// The codecs of record batches, as the Java client frames them.

import { gunzipSync } from 'node:zlib';
import { chunkCompressorOf, chunkUnpackerOf, type GrowingBuffer } from 'datax-ts/files';

/** In the order of their numbers in a batch. */
export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Codec = (typeof CODECS)[number];

/** Appends the other form of the bytes. Unpacking throws if they are damaged. */
export type Transform = (bytes: Buffer, output: GrowingBuffer) => void;

/** The most that one batch may unpack to. */
const MOST_PLAIN_BYTES = 1 << 27;
const USUAL_PLAIN_BYTES = 1 << 20;
const SNAPPY_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const SNAPPY_HEAD_BYTES = 16;
const LZ4_MAGIC = 0x184d2204;
/** A frame of independent blocks of 64 KiB with no checksums, and the check byte of those two settings. */
const LZ4_HEAD = Buffer.from('04224d18604082', 'hex');
const LZ4_BLOCK_BYTES = 1 << 16;
const LZ4_STORED = 2 ** 31;
const LZ4_FLAGS = { blockChecksums: 0x10, contentSize: 0x08, dictionary: 0x01 };

export async function packerOf(codec: Exclude<Codec, 'none'>): Promise<Transform> {
  const compress = await chunkCompressorOf(codec.toUpperCase());
  if (codec !== 'lz4') return (plain, output) => output.append(compress(plain));
  return (plain, output) => {
    const appendSize = (size: number): void => {
      output.reserve(4);
      output.length = output.bytes.writeUInt32LE(size, output.length);
    };
    output.append(LZ4_HEAD);
    for (let at = 0; at < plain.length; at += LZ4_BLOCK_BYTES) {
      const block = plain.subarray(at, at + LZ4_BLOCK_BYTES);
      const packed = compress(block);
      const shrinks = packed.length < block.length;
      appendSize(shrinks ? packed.length : block.length + LZ4_STORED);
      output.append(shrinks ? packed : block);
    }
    appendSize(0);
  };
}

export async function unpackerOf(codec: Codec): Promise<Transform> {
  if (codec === 'none') return (bytes, output) => output.append(bytes);
  if (codec === 'gzip')
    return (packed, output) => output.append(gunzipSync(packed, { maxOutputLength: MOST_PLAIN_BYTES }));
  const unpack = await chunkUnpackerOf(codec.toUpperCase());
  return (packed, output) => {
    const limit = output.length + MOST_PLAIN_BYTES;
    const append = (plain: Uint8Array): void => {
      if (output.length + plain.length > limit) throw new Error('it unpacks to more than 128 MiB');
      output.append(plain);
    };
    if (codec === 'zstd') append(unpackGrowing((room) => unpack(packed, room)));
    else if (codec === 'snappy')
      for (const block of snappyBlocks(packed)) append(unpack(block, MOST_PLAIN_BYTES));
    else for (const { block, room } of lz4Blocks(packed)) append(room ? unpack(block, room) : block);
  };
}

/** Java's zstd frames do not state their size, and the room for the result is set aside beforehand. */
function unpackGrowing(unpack: (room: number) => Uint8Array): Uint8Array {
  for (let room = 2 * USUAL_PLAIN_BYTES; ; room *= 4) {
    try {
      return unpack(room);
    } catch (error) {
      if (room >= MOST_PLAIN_BYTES || !/too small/.test(String(error))) throw error;
    }
  }
}

function wordAt(packed: Buffer, at: number): Buffer {
  if (at + 4 > packed.length) throw new Error('its compressed data is cut short');
  return packed.subarray(at, at + 4);
}

/** Java writes blocks with their sizes after a header, and other clients one bare block. */
function* snappyBlocks(packed: Buffer): Iterable<Buffer> {
  if (!packed.subarray(0, SNAPPY_MAGIC.length).equals(SNAPPY_MAGIC)) {
    yield packed;
    return;
  }
  for (let at = SNAPPY_HEAD_BYTES; at < packed.length;) {
    const end = at + 4 + wordAt(packed, at).readUInt32BE();
    yield packed.subarray(at + 4, end);
    at = end;
  }
}

/** `room` is the most that a block unpacks to, or 0 if it is stored as it is. The batch's CRC stands in for the frame's checksums. */
function* lz4Blocks(packed: Buffer): Iterable<{ block: Buffer; room: number }> {
  const [flags, sizes] = packed.subarray(4);
  if (wordAt(packed, 0).readUInt32LE() !== LZ4_MAGIC || flags & LZ4_FLAGS.dictionary)
    throw new Error('it is no LZ4 frame');
  const room = 1 << (8 + 2 * ((sizes >> 4) & 7));
  let at = LZ4_HEAD.length + (flags & LZ4_FLAGS.contentSize ? 8 : 0);
  for (let size; (size = wordAt(packed, at).readUInt32LE()) !== 0;) {
    const end = at + 4 + (size % LZ4_STORED);
    yield { block: packed.subarray(at + 4, end), room: size < LZ4_STORED ? room : 0 };
    at = end + (flags & LZ4_FLAGS.blockChecksums ? 4 : 0);
  }
}
