import { DataxError } from '../errors.js';

const SMALLEST_BLOCK = 1 << 16;
const LARGEST_POOLED_BLOCK = 1 << 22;
const POOL_BYTES = 1 << 25;
const SHORT_COPY = 48;
export const READ_SLACK = 8;
const LARGEST_OFFSET = 2 ** 31 - 1;

// Without reuse, dead buffers pile up between garbage collections and double the resident size.
const freeBlocks = new Map<number, ArrayBuffer[]>();
let pooledBytes = 0;

function takeBlock(bytes: number): ArrayBuffer {
  if (bytes > LARGEST_POOLED_BLOCK) return new ArrayBuffer(bytes);
  const size = Math.max(SMALLEST_BLOCK, 2 ** Math.ceil(Math.log2(bytes)));
  const block = freeBlocks.get(size)?.pop();
  if (!block) return new ArrayBuffer(size);
  pooledBytes -= size;
  return block;
}

function returnBlock(block: ArrayBuffer): void {
  const size = block.byteLength;
  if (size > LARGEST_POOLED_BLOCK || pooledBytes + size > POOL_BYTES) return;
  pooledBytes += size;
  const blocks = freeBlocks.get(size);
  if (blocks) blocks.push(block);
  else freeBlocks.set(size, [block]);
}

/** The pooled memory behind one batch and the slices and conversions made from it. */
export class BatchMemory {
  bytes: Buffer;
  used = 0;
  private readonly blocks: ArrayBuffer[] = [];
  private holders = 1;

  constructor(capacity: number) {
    this.bytes = Buffer.from(this.lease(capacity));
  }

  get recycled(): boolean {
    return this.holders === 0;
  }

  offsets(count: number): Int32Array {
    // A batch written in many small runs would otherwise hold a whole block for each.
    if (count * Int32Array.BYTES_PER_ELEMENT < SMALLEST_BLOCK / 2) return new Int32Array(count);
    const block = this.lease(count * Int32Array.BYTES_PER_ELEMENT);
    return new Int32Array(block, 0, block.byteLength / Int32Array.BYTES_PER_ELEMENT);
  }

  /** Takes back a table of offsets that no batch will use again. */
  recycleOffsets({ buffer }: Int32Array): void {
    const index = this.blocks.findIndex((block) => block === buffer);
    if (index >= 0) this.blocks.splice(index, 1).forEach(returnBlock);
  }

  appendBytes(source: Uint8Array, start: number, end: number): void {
    this.reserve(end - start);
    // Otherwise the cell would get zeros, or what an earlier batch left in the block.
    if (!(start >= 0 && start <= end && end <= source.length))
      throw new DataxError(
        'PLUGIN',
        `bytes ${start} to ${end} were added to a batch from a buffer of ${source.length}`,
      );
    const { bytes } = this;
    let at = this.used;
    if (end - start > SHORT_COPY) bytes.set(source.subarray(start, end), at);
    else for (let i = start; i < end; i++) bytes[at++] = source[i];
    this.used += end - start;
  }

  append(value: string | Uint8Array): void {
    if (typeof value !== 'string') return this.appendBytes(value, 0, value.length);
    this.reserve(value.length > SHORT_COPY ? Buffer.byteLength(value) : value.length * 3);
    const { bytes, used } = this;
    // For short ASCII, a loop is faster than a call into Node.
    let copied = 0;
    if (value.length <= SHORT_COPY)
      for (let code; copied < value.length && (code = value.charCodeAt(copied)) < 0x80; copied++)
        bytes[used + copied] = code;
    this.used += copied === value.length ? copied : bytes.write(value, used);
  }

  retain(): void {
    this.holders++;
  }

  release(): void {
    if (--this.holders === 0) this.blocks.splice(0).forEach(returnBlock);
  }

  private reserve(count: number): void {
    const needed = this.used + count + READ_SLACK;
    if (needed <= this.bytes.length) return;
    if (needed > LARGEST_OFFSET) throw new DataxError('RECORD_SIZE', 'a batch cannot hold more than 2 GiB');
    const roomy = Math.min(LARGEST_OFFSET, Math.ceil(this.bytes.length * 1.5));
    const larger = Buffer.from(this.lease(Math.max(needed, roomy)));
    this.bytes.copy(larger, 0, 0, this.used);
    this.bytes = larger;
  }

  private lease(bytes: number): ArrayBuffer {
    const block = takeBlock(bytes);
    this.blocks.push(block);
    return block;
  }
}
