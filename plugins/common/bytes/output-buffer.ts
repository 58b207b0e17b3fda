import { viewOf } from './words.js';

// Cells are copied four bytes at a time, which may run past the last one.
const SLACK = 4;
const LARGEST_KEPT = 1 << 23;

/** The memory that an encoder reuses from batch to batch. It shrinks again after a huge row. */
export class OutputBuffer {
  bytes = Buffer.alloc(0);
  view = viewOf(this.bytes);

  /** Makes room for this many bytes. What the buffer held is lost. */
  reserve(count: number): Buffer {
    const needed = count + SLACK;
    if (needed > this.bytes.length || this.bytes.length > Math.max(needed * 2, LARGEST_KEPT)) {
      this.bytes = Buffer.allocUnsafeSlow(needed > LARGEST_KEPT ? needed : 2 ** Math.ceil(Math.log2(needed)));
      this.view = viewOf(this.bytes);
    }
    return this.bytes;
  }
}

const outputs = new WeakMap<object, OutputBuffer>();

/** The buffer of a connection, which outlives the tasks that use it. */
export function outputOf(owner: object): OutputBuffer {
  const output = outputs.get(owner) ?? new OutputBuffer();
  outputs.set(owner, output);
  return output;
}

/** Writes `token` at `at`, and returns where it ends. */
export function put(token: Buffer, out: Buffer, at: number): number {
  for (let i = 0; i < token.length; i++) out[at + i] = token[i];
  return at + token.length;
}
