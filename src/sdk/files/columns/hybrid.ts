// Parquet's levels and dictionary indexes: runs that repeat one number, or pack several.

import type { GrowingBuffer } from '../../../bytes/growing-buffer.js';
import { Workspace } from '../../../kernel/workspace.js';

// The places in a reader's state, which the kernel describes.
const LEFT = 0;
const REPEATED = 1;
const BIT = 2;
const USED = 3;
const MOST_PER_CALL = 1 << 16;
/** More than a run's header and one number take. */
const SPARE_BYTES = 64;

/** Reads such numbers a few at a time. */
export class HybridReader {
  private readonly state = Int32Array.of(0, 0, -1, 0);
  private at = 0;

  constructor(
    private readonly bytes: Buffer,
    private readonly width: number,
  ) {
    if (!(width <= 32)) throw new Error('a page has a wrong bit width');
  }

  /** Plain booleans are one packed run without a header. */
  static ofBits(bytes: Buffer): HybridReader {
    const reader = new HybridReader(bytes, 1);
    reader.state.set([Math.min(bytes.length * 8, 2 ** 31 - 1), 0, 0]);
    return reader;
  }

  /** Fills the start of `out`. Returns the number that all of those are, if one run has said so. */
  read(out: Uint32Array, count: number): number | undefined {
    const { state } = this;
    if (state[LEFT] === 0) this.decode(out, 0, 0);
    if (state[BIT] < 0 && state[LEFT] >= count) {
      state[LEFT] -= count;
      out.fill(state[REPEATED], 0, count);
      return state[REPEATED] >>> 0;
    }
    for (let done = 0; done < count;) {
      const found = this.decode(out, done, Math.min(count - done, MOST_PER_CALL));
      if (found === 0 && state[USED] === 0) throw new Error('a page has fewer values than it states');
      done += found;
    }
    return undefined;
  }

  /** The kernel gets about the bytes that `most` numbers take, and may find fewer in them. */
  private decode(out: Uint32Array, first: number, most: number): number {
    const { state, width, at } = this;
    const input = this.bytes.subarray(at, at + Math.ceil((most * (width + 1)) / 8) + SPARE_BYTES);
    const workspace = Workspace.open();
    const stateAt = workspace.put(state);
    const from = workspace.put(input);
    const output = workspace.reserve(most * out.BYTES_PER_ELEMENT);
    const end = workspace.run((kernel) =>
      kernel.readRuns(stateAt, width, from, from + input.length, ...output),
    );
    const count = (end - output[0]) / out.BYTES_PER_ELEMENT;
    out.set(new Uint32Array(workspace.bytes.buffer, output[0], count), first);
    state.set(workspace.numbersAt(stateAt, state.length));
    this.at += state[USED];
    return count;
  }
}

/** Appends `width` bits of each number, as in a packed run without its header. The last eight are filled up with zeros. */
export function appendBits(numbers: Uint8Array | Uint16Array, width: number, out: GrowingBuffer): void {
  const workspace = Workspace.open();
  const from = workspace.put(new Uint8Array(numbers.buffer, numbers.byteOffset, numbers.byteLength));
  const bits = workspace.encode(Math.ceil(numbers.length / 8) * width, (kernel, to) =>
    kernel.packBits(from, numbers.length, numbers.BYTES_PER_ELEMENT, width, ...to),
  );
  out.append(bits as Buffer);
}
