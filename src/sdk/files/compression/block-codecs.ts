import { Readable } from 'node:stream';
import { crc32, gunzipSync, inflateRawSync, inflateSync, type Zlib } from 'node:zlib';
import { messageOf } from '../../../errors.js';
import { DataxError, type Chunks } from '../../plugin/index.js';
import { tooLarge } from '../file-bytes.js';
import { unbzip2 } from './bzip2.js';
import { SnappyReader, unsnappyBlocks } from './snappy.js';
import { unzstd } from './zstd.js';

/** Decompresses a whole block. It fails before it holds much more than `limit`. */
export type BlockCodec = (packed: Buffer, limit: number) => Buffer | Promise<Buffer>;

const notUnpacked = (error: unknown): Error =>
  new Error(`its compressed data is damaged: ${messageOf(error)}`, { cause: error });

function ofZlib(unpack: typeof inflateSync, mostUnused = 0): BlockCodec {
  return (packed, limit) => {
    try {
      const result: unknown = unpack(packed, { maxOutputLength: limit, info: true });
      const { buffer, engine } = result as { buffer: Buffer; engine: Zlib };
      if (packed.length - engine.bytesWritten > mostUnused) throw new Error('more follows its end');
      return buffer;
    } catch (error) {
      throw error instanceof RangeError ? tooLarge('a block', limit) : notUnpacked(error);
    }
  };
}

/** Lighter than a stream, for values that are compressed one by one. */
// oxlint-disable-next-line typescript/require-await -- the bytes are at hand
async function* only(packed: Buffer): Chunks {
  yield packed;
}

function ofStream(unpack: (packed: Buffer) => Chunks): BlockCodec {
  return async (packed, limit) => {
    const pieces: Buffer[] = [];
    let size = 0;
    try {
      for await (const piece of unpack(packed)) {
        if ((size += piece.length) > limit) break;
        pieces.push(piece);
      }
    } catch (error) {
      throw error instanceof DataxError ? error : notUnpacked(error);
    }
    if (size > limit) throw tooLarge('a block', limit);
    return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
  };
}

/** Raw snappy data, then the CRC-32 of the plain bytes. */
const checkedSnappy: BlockCodec = (block, limit) => {
  const packed = block.subarray(0, -4);
  const reader = new SnappyReader(packed);
  if (reader.size > limit) throw tooLarge('a block', limit);
  try {
    const plain = reader.whole();
    if (crc32(plain) !== block.readUInt32BE(packed.length)) throw new Error('wrong checksum');
    return plain;
  } catch (error) {
    throw notUnpacked(error);
  }
};

/** The codecs of blocks that do not state their plain size, as in Avro and SequenceFiles. */
export const BLOCK_CODECS = {
  zlib: ofZlib(inflateSync),
  // Some writers make it by cutting the header off zlib's output, and leave its checksum.
  rawDeflate: ofZlib(inflateRawSync, 4),
  gzip: ofZlib(gunzipSync),
  bzip2: ofStream((packed) => unbzip2(() => Readable.from(packed))),
  zstd: ofStream((packed) => unzstd(only(packed))),
  checkedSnappy,
  hadoopSnappy: ofStream((packed) => unsnappyBlocks(only(packed))),
};
