import { GrowingBuffer } from 'datax-ts/files';

/** The texts of consecutive values, without NULLs. */
export class Cells {
  readonly text = new GrowingBuffer();
  /** The start and end in `text` of each. */
  spans = new Int32Array(0);
  /** Why no cell can hold a value, by its index. Its span is that of NULL. */
  readonly flaws = new Map<number, string>();

  clear(count: number): void {
    if (this.spans.length < count * 2) this.spans = new Int32Array(count * 2);
    this.text.length = 0;
    this.flaws.clear();
  }

  reject(index: number, reason: string): void {
    this.spans[index * 2] = this.spans[index * 2 + 1] = -1;
    this.flaws.set(index, reason);
  }
}

/** The values of one page. */
export interface Values {
  /** About the most that a cell takes. */
  readonly cellBytes: number;
  /** Replaces what `cells` holds with the next values. */
  take(count: number, cells: Cells): void;
}
