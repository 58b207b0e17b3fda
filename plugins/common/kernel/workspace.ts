import { DataxError, type Batch } from 'datax-ts/plugin';
import { createKernel } from './kernel.js';

const PAGE_BYTES = 1 << 16;
// The kernel reads and writes blocks of 16 bytes, which may run past what it was given.
const SLACK = 32;

let idle: Workspace | undefined;

/** The memory of the WebAssembly kernel. A thread has one, so what is placed in it lasts until the next `open`. */
export class Workspace {
  readonly kernel = createKernel();
  bytes = Buffer.from(this.kernel.memory.buffer);
  private used = 0;

  static open(): Workspace {
    const workspace = (idle ??= new Workspace());
    // No place is 0, which means none.
    workspace.used = SLACK;
    return workspace;
  }

  /** Whether it has grown for a huge row. WebAssembly's memory cannot shrink, so it is not opened again. */
  get isSpent(): boolean {
    return this !== idle;
  }

  /** Returns the place of so many free bytes. Earlier views of the memory may be void afterwards. */
  reserve(count: number): number {
    const start = this.used;
    this.used += Math.ceil(count / SLACK + 1) * SLACK;
    if (this.used > this.bytes.length) this.grow();
    return start;
  }

  put(array: Uint8Array | Int32Array): number {
    const start = this.reserve(array.byteLength);
    this.bytes.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), start);
    return start;
  }

  putNumbers(numbers: readonly number[]): number {
    return this.put(Int32Array.from(numbers));
  }

  putToken(text: Uint8Array | undefined): number {
    if (!text) return 0;
    const start = this.reserve(4 + text.length);
    this.bytes.set(text, this.bytes.writeUInt32LE(text.length, start));
    return start;
  }

  /** Copies a batch in. `size` is the sum of its cells' lengths. */
  putBatch({ bytes, offsets, rowCount, schema }: Batch): { bytes: number; cells: number; size: number } {
    const { kernel } = this;
    const cells = this.put(offsets.subarray(0, rowCount * schema.length * 2));
    const size = kernel.measureCells(cells, rowCount * schema.length);
    const start = kernel.extentStart.value;
    return { bytes: this.put(bytes.subarray(start, kernel.extentEnd.value)) - start, cells, size };
  }

  numbersAt(start: number, count: number): Int32Array {
    return new Int32Array(this.bytes.buffer, start, count);
  }

  private grow(): void {
    const { memory } = this.kernel;
    if (!this.isSpent) idle = undefined;
    try {
      memory.grow(Math.ceil((this.used - memory.buffer.byteLength) / PAGE_BYTES));
    } catch {
      throw new DataxError(
        'RECORD_SIZE',
        `there is no room for the ${this.used} bytes that these rows may take`,
      );
    }
    this.bytes = Buffer.from(memory.buffer);
  }
}
