import { messageOf } from '../../../errors.js';
import { explainStartFailure } from '../../../kernel/kernel.js';
import type { Chunks } from '../../plugin/index.js';
import { loadXxhash } from '../text/checksum.js';
import { ByteReader } from './byte-reader.js';

const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const HAS_CHECKSUM = 0x04;
const SINGLE_SEGMENT = 0x20;
const REPEATED_BYTE_BLOCK = 1;
const FRAME_BYTES = 1 << 20;
// The most that the zstd program accepts unless it is told otherwise.
const MOST_WINDOW_BYTES = 128 << 20;

/** The library's own access to its memory. */
interface Heap {
  heapView(span: unknown): Uint8Array;
  heapToUint8Array(span: unknown): Uint8Array;
}

export async function loadZstd(): Promise<import('@hpcc-js/wasm-zstd').Zstd> {
  const zstd = await (await import('@hpcc-js/wasm-zstd')).Zstd.load().catch(explainStartFailure);
  // The library, which is pinned, copies each result by way of an array of numbers. A page of 100 MB ends the process.
  const heap = Reflect.get(zstd, '_mainModule') as Heap;
  heap.heapToUint8Array = (span): Uint8Array => heap.heapView(span).slice();
  return zstd;
}

/** One frame for each megabyte, which needs no state between calls. */
export async function* zstdFrames(input: Chunks): Chunks {
  const zstd = await loadZstd();
  const bytes = new ByteReader(input);
  do yield Buffer.from(zstd.compress(await bytes.upTo(FRAME_BYTES)));
  while (await bytes.hasMore());
}

/**
 * The other library keeps one stream for a whole thread, and tasks read side by side. fzstd checks no checksum or size,
 * and decodes all it is given at once, so it gets one block at a time.
 */
export async function* unzstd(input: Chunks): Chunks {
  const { Decompress } = await import('fzstd');
  const xxhash = await loadXxhash();
  const bytes = new ByteReader(input);
  while (await bytes.hasMore()) {
    const magic = await bytes.exactly(4);
    if (magic.readUInt32LE() >>> 4 === SKIPPABLE_MAGIC) {
      await bytes.exactly((await bytes.exactly(4)).readUInt32LE());
      continue;
    }
    if (magic.readUInt32LE() !== FRAME_MAGIC) throw new Error('no frame starts here');
    const { header, hasChecksum, declared } = await readHeader(bytes);

    const hash = xxhash.create64();
    let size = 0;
    const plain: Uint8Array[] = [];
    const frame = new Decompress((block) => plain.push(block));
    frame.push(Buffer.concat([magic, header]));
    for (let isLast = false; !isLast;) {
      const head = await bytes.exactly(3);
      const word = head.readUIntLE(0, 3);
      isLast = (word & 1) === 1;
      const body = await bytes.exactly(((word >> 1) & 3) === REPEATED_BYTE_BLOCK ? 1 : word >> 3);
      const checksum = await bytes.exactly(isLast && hasChecksum ? 4 : 0);
      try {
        frame.push(Buffer.concat([head, body, checksum]), isLast);
      } catch (error) {
        throw /out of bounds/.test(messageOf(error))
          ? new Error('a block is longer than its frame allows')
          : error;
      }
      for (const block of plain) {
        hash.update(block);
        size += block.length;
      }
      if (isLast && declared !== undefined && size !== declared)
        throw new Error(`a frame of ${declared} bytes holds ${size}`);
      if (checksum.length > 0 && BigInt(checksum.readUInt32LE()) !== BigInt.asUintN(32, hash.digest()))
        throw new Error('wrong checksum');
      for (const block of plain.splice(0)) if (block.length > 0) yield Buffer.from(block);
    }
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
