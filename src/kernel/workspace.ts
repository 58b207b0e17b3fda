import { DataxError } from '../errors.js';
import { createKernel, type Kernel, type PlacedRows, type Span } from './kernel.js';
import { DECLINED, OUTPUT_FULL, REFUSALS_FULL } from './wasm/codes.js';

/** A cell's start and end. */
export const CELL_BYTES = 8;
const PAGE_BYTES = 1 << 16;
// The kernel reads up to 64 bytes at once, which may run past what it was given.
const SLACK = 64;
// These bytes follow each reservation. They are no UTF-8 and no likely offset, so a stray write would change them.
const GUARD = 0xfdc1_fec0 | 0;
const GUARD_BYTES = 16;
// An encoder wants a block to spare, and its own sum may be a little above its caller's.
const SPARE_OUTPUT = 256;
const NO_BYTES = Buffer.alloc(0);

/** Returns where its output ends, or one of the codes for that. */
type Encoder = (kernel: Kernel, output: Span) => number;

/** What the kernel needs of a batch. */
interface Rows {
  bytes: Buffer;
  memory: { used: number };
  offsets: Int32Array;
  rowCount: number;
  schema: { length: number };
}

let idle: Workspace | undefined;

/** The memory of the WebAssembly kernel. A thread has one, so what is placed in it lasts until the next `open`. */
export class Workspace {
  /** It changes at each `open`, so that a caller can tell whether what it has placed is still there. */
  static turn = 0;
  private readonly kernel = createKernel();
  bytes = Buffer.from(this.kernel.memory.buffer);
  view = new DataView(this.bytes.buffer);
  /** The lowest places are codes, and then come the kernel's tables. */
  private readonly firstFree = Math.ceil(this.kernel.tablesEnd.value / SLACK) * SLACK;
  private used = 0;
  /** Where each reservation ends. */
  private guards: number[] = [];

  /** The thread's own as it is, for a call that places nothing. */
  static current(): Workspace {
    return (idle ??= new Workspace());
  }

  static open(): Workspace {
    const workspace = Workspace.current();
    workspace.used = workspace.firstFree;
    workspace.guards = [];
    Workspace.turn++;
    return workspace;
  }

  /** Whether it has grown for a huge row. WebAssembly's memory cannot shrink, so it is not opened again. */
  get isSpent(): boolean {
    return this !== idle;
  }

  /** So many free bytes. Earlier views of the memory may be void afterwards. */
  reserve(count: number): Span {
    const start = this.used;
    const end = start + count;
    this.used += Math.ceil(count / SLACK + 1) * SLACK;
    if (this.used > this.bytes.length) this.grow();
    for (let at = end; at < end + GUARD_BYTES; at += 4) this.view.setInt32(at, GUARD, true);
    // As integers. One span of floating-point numbers would have V8 compile all that use spans a second time.
    const span: Span = [start >>> 0, end >>> 0];
    this.guards.push(span[1]);
    return span;
  }

  /** The only way to the kernel. Nothing that it made is used if it wrote past a reservation. */
  run<Result>(work: (kernel: Kernel) => Result): Result {
    const result = work(this.kernel);
    const { view } = this;
    for (const end of this.guards)
      for (let at = end; at < end + GUARD_BYTES; at += 4)
        if (view.getInt32(at, true) !== GUARD) throw new Error('the kernel wrote past its reserved memory');
    return result;
  }

  /**
   * The whole output of an encoder between `head` and `tail`, or nothing if it declines the rows. `expectedBytes` only
   * saves time: an encoder that runs out of room starts again with more.
   */
  encode(
    expectedBytes: number,
    encoder: Encoder,
    head: Buffer = NO_BYTES,
    tail: Buffer = NO_BYTES,
  ): Buffer | undefined {
    const start = this.used;
    for (let room = expectedBytes + SPARE_OUTPUT; ; room *= 2) {
      this.reserve(head.length + room + tail.length);
      const to = start + head.copy(this.bytes, start);
      const end = this.run((kernel) => encoder(kernel, [to, to + room])) >>> 0;
      if (end === DECLINED) return undefined;
      if (end === REFUSALS_FULL) throw new Error('the kernel had no room to list the rows that it refused');
      if (end !== OUTPUT_FULL) return this.bytes.subarray(start, end + tail.copy(this.bytes, end));
      this.used = start;
      this.guards.pop();
    }
  }

  put(array: Uint8Array | Int32Array): number {
    const [start] = this.reserve(array.byteLength);
    this.bytes.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), start);
    return start;
  }

  putNumbers(numbers: readonly number[]): number {
    return this.put(Int32Array.from(numbers));
  }

  putToken(text: Uint8Array | undefined): number {
    if (!text) return 0;
    const [start] = this.reserve(4 + text.length);
    this.bytes.set(text, this.bytes.writeUInt32LE(text.length, start));
    return start;
  }

  /** Copies a batch in. `size` is the sum of its cells' lengths. */
  putBatch({ bytes, memory, offsets, rowCount, schema }: Rows): { rows: PlacedRows; size: number } {
    const count = rowCount * schema.length;
    const [cells] = this.reserve((count + 1) * CELL_BYTES);
    const table = this.numbersAt(cells, (count + 1) * 2);
    table.set(offsets.subarray(0, count * 2));
    table.fill(-1, count * 2);
    const size = this.run((kernel) => kernel.measureCells(cells, count));
    const [start, end] = [this.kernel.extentStart.value, this.kernel.extentEnd.value];
    if (end > memory.used) throw new Error('a cell lies outside its batch');
    return { rows: [this.put(bytes.subarray(start, end)) - start, cells, rowCount, schema.length], size };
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
    this.view = new DataView(memory.buffer);
  }
}
