import { GrowingBuffer } from '../../../bytes/growing-buffer.js';
import { DECLINED } from '../../../kernel/wasm/codes.js';
import { MOST_ENTRIES } from '../../../kernel/wasm/plain-codes.js';
import { Workspace } from '../../../kernel/workspace.js';
import type { PlainColumn } from './store-values.js';

const DICTIONARY_BYTES = 1 << 18;

let indexes = new Uint16Array(0);

/** The distinct values of a column, while they are few. */
export class ValueDictionary {
  /** As plain values, in the order in which they were met. */
  readonly entries = new GrowingBuffer();
  count = 0;

  /**
   * The index of each of the column's values, until the next call on any dictionary. It gives nothing and stays as it was
   * if it would grow too large, or if over half of the first values that it gets are distinct.
   */
  indexesOf({ type, values, present, nulls }: PlainColumn): Uint16Array | undefined {
    const { entries } = this;
    const count = present.length - nulls;
    const mostEntries = this.count > 0 ? MOST_ENTRIES : Math.floor(count / 2);
    const workspace = Workspace.open();
    const from = workspace.put(values.content);
    const output = workspace.reserve(count * indexes.BYTES_PER_ELEMENT);
    const [first, roomEnd] = workspace.reserve(DICTIONARY_BYTES);
    const known = first + entries.content.copy(workspace.bytes, first);
    const end = workspace.run((kernel) =>
      kernel.indexValues(type.width, from, ...output, mostEntries, first, known, roomEnd),
    );
    if (end === DECLINED) return undefined;
    entries.append(workspace.bytes.subarray(known, end >>> 0));
    this.count = workspace.run((kernel) => kernel.entryCount.value);
    if (indexes.length < count) indexes = new Uint16Array(count * 2);
    indexes.set(new Uint16Array(workspace.bytes.buffer, output[0], count));
    return indexes.subarray(0, count);
  }

  clear(): void {
    this.count = this.entries.length = 0;
  }
}
