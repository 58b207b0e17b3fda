import { TOP_BITS, viewOf, zeroBytes } from '../../../bytes/words.js';
import { malformed, RowDecoder } from './row-stream.js';

const TAB = 0x09;
const NEWLINE = 0x0a;
const BACKSLASH = 0x5c;
const LETTER_N = 0x4e;
const FOUR_TABS = 0x09090909;
const FOUR_BACKSLASHES = 0x5c5c5c5c;
/** The byte that each one stands for after a backslash. The server writes no octal or hex escapes. */
const UNESCAPED = new Uint8Array(256).map((_, byte) => byte);
for (const [letter, byte] of ['b\b', 'f\f', 'n\n', 'r\r', 't\t', 'v\v'])
  UNESCAPED[letter.charCodeAt(0)] = byte.charCodeAt(0);

/** Decodes tab-separated lines with backslash escapes, as COPY writes them. Escapes are undone where they lie, so cells only point into the kept line. */
export class TabLineDecoder extends RowDecoder {
  private viewed?: Buffer;
  private view = viewOf(Buffer.alloc(0));

  add(bytes: Buffer, start: number, end: number): void {
    if (bytes !== this.viewed) this.view = viewOf((this.viewed = bytes));
    const { builder, view } = this;
    const shift = this.keep(bytes, start, end);
    const lineEnd = end - 1;
    let at = start;
    for (let left = this.schema.length; left > 0; left--, at++) {
      if (at > lineEnd) malformed();
      const cellStart = at;
      at = findSpecial(bytes, view, at, lineEnd);
      if (bytes[at] !== BACKSLASH) builder.addSpan(cellStart + shift, at + shift);
      else if (at === cellStart && bytes[at + 1] === LETTER_N) {
        builder.addSpan(-1, -1);
        at += 2;
        if (at < lineEnd && bytes[at] !== TAB) malformed();
      } else {
        let written = at;
        while (at < lineEnd && bytes[at] !== TAB) {
          const byte = bytes[at++];
          bytes[written++] = byte === BACKSLASH ? UNESCAPED[bytes[at++]] : byte;
        }
        builder.addSpan(cellStart + shift, written + shift);
      }
    }
    if (at !== end || bytes[lineEnd] !== NEWLINE) malformed();
    builder.endRow();
  }
}

/** The first tab or backslash, or `end`. */
function findSpecial(bytes: Buffer, view: DataView, start: number, end: number): number {
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at, true);
    const hits = (zeroBytes(word ^ FOUR_TABS) | zeroBytes(word ^ FOUR_BACKSLASHES)) & TOP_BITS;
    if (hits !== 0) return at + ((31 - Math.clz32(hits & -hits)) >> 3);
  }
  while (at < end && bytes[at] !== TAB && bytes[at] !== BACKSLASH) at++;
  return at;
}
