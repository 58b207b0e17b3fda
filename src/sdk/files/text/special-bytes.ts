import { repeated } from '../../../bytes/words.js';
import { CR } from './dialect.js';

/**
 * Finds the bytes that may mean something in a dialect, four at a time.
 * Control characters up to CR always count, and so may other bytes, so callers look at what they find.
 */
export class SpecialBytes {
  private readonly first: number;
  private readonly second: number;
  /** All ones if the bytes are not two ASCII characters or fewer, which is all that the quick test can do. */
  private readonly everything: number;

  constructor(bytes: number[]) {
    const wanted = [...new Set(bytes.filter((byte) => byte > CR))];
    this.first = repeated(wanted[0] ?? 0);
    this.second = repeated(wanted[1] ?? 0);
    this.everything = wanted.length > 2 || wanted.some((byte) => byte > 0x7f) ? -1 : 0;
  }

  /** The place of the next one. There must be one, such as a line feed after the text. */
  find(source: DataView, at: number): number {
    const { first, second, everything } = this;
    // Here and below, `| 0` spares V8 an overflow check on each step.
    for (; ; at = (at + 4) | 0) {
      const flags = flag(source.getInt32(at, true), first, second) | everything;
      if (flags !== 0) return at + firstFlagged(flags);
    }
  }
}

/** Sets the top bit of the first special byte of a word, and perhaps of later ones. */
function flag(word: number, first: number, second: number): number {
  const borrows = (word - 0x0e0e0e0e) | ((word ^ first) - 0x01010101) | ((word ^ second) - 0x01010101);
  return borrows & ~word & 0x80808080;
}

function firstFlagged(flags: number): number {
  return (31 - Math.clz32(flags & -flags)) >> 3;
}
