// Snappy runs in the kernel. Libraries allocate each result, and can only unpack a page whole, which may be 100 MB.

import { Workspace } from '../../../kernel/workspace.js';
import type { Chunks } from '../../plugin/index.js';
import { ByteReader } from './byte-reader.js';

// Hadoop's pieces are 256 KiB unless it is set otherwise.
const MOST_PIECE_BYTES = 64 << 20;
/** Most writers end a page just after 1 MiB. */
const WHOLE_BYTES = 9 << 17;
const STEP_BYTES = 1 << 19;
/** Nearly all compressors work on fragments of this size, so no copy reaches further back. */
const HISTORY_BYTES = 1 << 16;
const LONGEST_SIZE = 5;
/** The kernel leaves the last block of its output alone. */
const SPARE_BYTES = 16;
const NO_BYTES: Buffer = Buffer.alloc(0);

/** Unpacks raw snappy data, a step at a time if it is large. */
export class SnappyReader {
  /** The plain size that the data starts with. Check it before anything is unpacked. */
  readonly size: number;
  left: number;
  private readonly elements: Buffer;
  private at = 0;
  private history = NO_BYTES;

  constructor(packed: Buffer) {
    const last = packed.subarray(0, LONGEST_SIZE).findIndex((byte) => byte < 0x80);
    if (last < 0) throw new Error('snappy data does not start with its size');
    this.size = packed.subarray(0, last + 1).reduceRight((size, byte) => size * 128 + (byte & 0x7f), 0);
    this.left = this.size;
    this.elements = packed.subarray(last + 1);
  }

  /** The next bytes. They lie in the kernel's memory, so copy them at once. */
  next(): Buffer {
    const { size, left } = this;
    if (size > WHOLE_BYTES && left === size) this.assertSound();
    let bytes = size > WHOLE_BYTES ? this.unpack(Math.min(left, STEP_BYTES)) : NO_BYTES;
    if (bytes.length === 0) {
      // A step gives nothing if a copy reaches past the history, a literal is longer than a step, or the data is damaged.
      this.at = 0;
      this.history = NO_BYTES;
      bytes = this.unpack(size).subarray(size - left);
      if (bytes.length < left) throw new Error('snappy data is cut short or damaged');
    }
    this.left -= bytes.length;
    if (this.left > 0) this.remember(bytes);
    else if (this.at < this.elements.length) throw new Error('snappy data is longer than it states');
    return bytes;
  }

  /** All of it, in memory of its own. */
  whole(): Buffer {
    const plain = Buffer.allocUnsafe(this.size);
    let length = 0;
    do length += this.next().copy(plain, length);
    while (this.left > 0);
    return plain;
  }

  /** Damage that shows only at the end would otherwise let the first steps give wrong bytes. */
  private assertSound(): void {
    const { elements } = this;
    let at = 0;
    let size = 0;
    while (at < elements.length && size >= 0) {
      const workspace = Workspace.open();
      const from = workspace.put(elements.subarray(at, at + HISTORY_BYTES + LONGEST_SIZE));
      const end = from + Math.min(HISTORY_BYTES, elements.length - at);
      size = workspace.run((kernel) => kernel.measureSnappy(from, end, size));
      at += (workspace.run((kernel) => kernel.snappyRest.value) >>> 0) - from;
    }
    if (size !== this.size || at !== elements.length) throw new Error('snappy data is cut short or damaged');
  }

  private unpack(most: number): Buffer {
    const { at, history, size } = this;
    const input = this.elements.subarray(at, most < size ? at + most + HISTORY_BYTES : undefined);
    const workspace = Workspace.open();
    const from = workspace.put(input);
    const [first, outputEnd] = workspace.reserve(history.length + most + SPARE_BYTES);
    const to = first + history.copy(workspace.bytes, first);
    const end = workspace.run((kernel) =>
      kernel.unpackSnappy(from, from + input.length, first, to, outputEnd),
    );
    this.at += workspace.run((kernel) => kernel.snappyRest.value) - from;
    return workspace.bytes.subarray(to, end >>> 0);
  }

  /** The history lies just before the bytes that were made from it. */
  private remember(bytes: Buffer): void {
    const length = Math.min(this.size - this.left, HISTORY_BYTES);
    if (this.history.length !== length) this.history = Buffer.allocUnsafe(length);
    this.history.set(new Uint8Array(bytes.buffer, bytes.byteOffset + bytes.length - length, length));
  }
}

/** The result lies in the kernel's memory, so copy it at once. */
export function packSnappy(plain: Buffer): Buffer {
  const size = [];
  for (let rest = plain.length; size.length === 0 || rest > 0; rest >>>= 7)
    size.push((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
  const workspace = Workspace.open();
  const from = workspace.put(plain);
  return workspace.encode(
    plain.length + (plain.length >> 5),
    (kernel, to) => kernel.packSnappy(from, from + plain.length, ...to),
    Buffer.from(size),
  ) as Buffer;
}

/** Hadoop's framing: the plain size of a block, then pieces with their packed sizes until it is full. */
export async function* unsnappyBlocks(input: Chunks): Chunks {
  const bytes = new ByteReader(input);
  while (await bytes.hasMore()) {
    for (let left = (await bytes.exactly(4)).readUInt32BE(); left > 0;) {
      const length = (await bytes.exactly(4)).readUInt32BE();
      if (length > MOST_PIECE_BYTES) throw new Error(`a snappy piece states ${length} bytes`);
      const piece = new SnappyReader(await bytes.exactly(length));
      if (piece.size > Math.min(left, MOST_PIECE_BYTES))
        throw new Error('a snappy piece is larger than its block');
      left -= piece.size;
      yield piece.whole();
    }
  }
}
