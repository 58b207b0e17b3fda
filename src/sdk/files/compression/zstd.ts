import type { Chunks } from '../../plugin/index.js';
import { loadXxhash } from '../text/checksum.js';
import { ByteReader } from './byte-reader.js';
import { loadZstd, type BlockStream } from './libzstd.js';

const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const HAS_CHECKSUM = 0x04;
const SINGLE_SEGMENT = 0x20;
const REPEATED_BYTE_BLOCK = 1;
const FRAME_BYTES = 1 << 20;
// The most that the zstd program accepts unless it is told otherwise.
const MOST_WINDOW_BYTES = 128 << 20;

/** One frame for each megabyte, which needs no state between calls. */
export async function* zstdFrames(input: Chunks): Chunks {
  const zstd = await loadZstd();
  const bytes = new ByteReader(input);
  do yield zstd.pack(await bytes.upTo(FRAME_BYTES));
  while (await bytes.hasMore());
}

export async function* unzstd(input: Chunks): Chunks {
  const zstd = await loadZstd();
  const bytes = new ByteReader(input);
  const stream = zstd.openStream();
  try {
    while (await bytes.hasMore()) {
      const magic = await bytes.exactly(4);
      if (magic.readUInt32LE() === FRAME_MAGIC) yield* readFrame(magic, bytes, stream);
      else if (magic.readUInt32LE() >>> 4 === SKIPPABLE_MAGIC)
        await bytes.exactly((await bytes.exactly(4)).readUInt32LE());
      else throw new Error('no frame starts here');
    }
  } finally {
    stream.close();
  }
}

/** A stream reports no errors, so it gets one block at a time, and the checks are ours. */
async function* readFrame(magic: Buffer, bytes: ByteReader, stream: BlockStream): Chunks {
  const { header, hasChecksum, declared } = await readHeader(bytes);
  const hash = (await loadXxhash()).create64();
  let size = 0;
  stream.startFrame(Buffer.concat([magic, header]));
  for (let isLast = false; !isLast;) {
    const head = await bytes.exactly(3);
    const word = head.readUIntLE(0, 3);
    const [kind, length] = [(word >> 1) & 3, word >> 3];
    isLast = (word & 1) === 1;
    const body = await bytes.exactly(kind === REPEATED_BYTE_BLOCK ? 1 : length);
    const plain = stream.unpack(Buffer.concat([head, body]));
    const isWhole = kind <= REPEATED_BYTE_BLOCK ? plain.length === length : plain.length > 0;
    if (!isWhole) throw new Error('a block is damaged, or does not fit its frame');
    hash.update(plain);
    size += plain.length;
    if (isLast && declared !== undefined && size !== declared)
      throw new Error(`a frame of ${declared} bytes holds ${size}`);
    if (
      isLast &&
      hasChecksum &&
      BigInt((await bytes.exactly(4)).readUInt32LE()) !== BigInt.asUintN(32, hash.digest())
    )
      throw new Error('wrong checksum');
    if (plain.length > 0) yield plain;
  }
}

/** What follows a frame's magic number. `declared` is the size of its content. */
async function readHeader(
  bytes: ByteReader,
): Promise<{ header: Buffer; hasChecksum: boolean; declared?: number }> {
  const [flags] = await bytes.exactly(1);
  const single = flags & SINGLE_SEGMENT ? 1 : 0;
  const sizeAt = 1 - single + [0, 1, 2, 4][flags & 3];
  const fields = await bytes.exactly(sizeAt + [single, 2, 4, 8][flags >> 6]);
  const declared = contentBytes(fields.subarray(sizeAt));
  // Roughly. A single segment's window is its content.
  const windowBytes = single ? (declared ?? 0) : 2 ** (10 + (fields[0] >> 3));
  if (windowBytes > MOST_WINDOW_BYTES)
    throw new Error('a frame asks for too much memory, as with --long above 27');
  return {
    header: Buffer.concat([Buffer.of(flags), fields]),
    hasChecksum: (flags & HAS_CHECKSUM) !== 0,
    declared,
  };
}

/** A frame's header need not have this field. One of two bytes counts from 256. */
function contentBytes(field: Buffer): number | undefined {
  if (field.length === 0) return undefined;
  return field.reduceRight((size, byte) => size * 256 + byte, 0) + (field.length === 2 ? 256 : 0);
}
