// Nearly every cell is spelled in one of a few ways. Matching those by words is twice as fast as scanning their tags.

import { idIn, MARKS, type XmlScanner } from './xml-scanner.js';

const QUOTE = 0x22;
const ZERO = 0x30;
const LESS = 0x3c;
const GREATER = 0x3e;
const UPPER_A = 0x41;
const UPPER_Z = 0x5a;
const MOST_LETTERS = 3;
const MOST_DIGITS = 9;

/** Four to twelve bytes, which are compared as words that may overlap. */
class Pattern {
  readonly length: number;
  private readonly first: number;
  private readonly middle: number;
  private readonly last: number;
  private readonly middleAt: number;

  constructor(text: string) {
    const bytes = Buffer.from(text);
    this.length = bytes.length;
    this.middleAt = Math.min(4, bytes.length - 4);
    this.first = bytes.readInt32LE(0);
    this.middle = bytes.readInt32LE(this.middleAt);
    this.last = bytes.readInt32LE(bytes.length - 4);
  }

  isAt(view: DataView, at: number): boolean {
    return (
      view.getInt32(at, true) === this.first &&
      view.getInt32(at + this.middleAt, true) === this.middle &&
      view.getInt32(at + this.length - 4, true) === this.last
    );
  }
}

const CELL = new Pattern('<c r="');
const STYLE = new Pattern('" s="');
const TYPE = new Pattern('" t="');
const VALUE = new Pattern('"><v>');
const VALUE_END = new Pattern('</v></c>');
const INLINE = new Pattern('"><is><t>');
const INLINE_END = new Pattern('</t></is></c');

/** A cell with a reference, perhaps a style and a type, and a value that has no escapes. */
export class PlainCell {
  column = 0;
  /** -1 if it has none. */
  style = -1;
  /** 0 if it has none. */
  type = 0;
  isInline = false;
  /** Where its value lies in the window. */
  start = 0;
  end = 0;
  private number = 0;

  /** Moves the scanner past such a cell, if one of this row comes next. */
  take(xml: XmlScanner, row: number): boolean {
    const { bytes, view, length } = xml.window;
    let { at } = xml;
    if (!CELL.isAt(view, at)) return false;
    at += CELL.length;
    let column = 0;
    for (const last = at + MOST_LETTERS; at < last && bytes[at] >= UPPER_A && bytes[at] <= UPPER_Z; at++)
      column = column * 26 + bytes[at] - UPPER_A + 1;
    this.column = column - 1;
    at = this.readNumber(bytes, at);
    if (this.number !== row) return false;
    this.style = -1;
    if (STYLE.isAt(view, at)) {
      at = this.readNumber(bytes, at + STYLE.length);
      this.style = this.number;
    }
    this.type = 0;
    if (TYPE.isAt(view, at)) {
      const start = (at += TYPE.length);
      while (at < length && bytes[at] !== QUOTE) at++;
      this.type = idIn(bytes, start, at);
    }
    this.isInline = !VALUE.isAt(view, at);
    if (this.isInline && !INLINE.isAt(view, at)) return false;
    at += this.isInline ? INLINE.length : VALUE.length;
    if (at >= length || column === 0) return false;
    this.start = at;
    let marks = 0;
    for (let byte = bytes[at]; byte !== LESS; byte = bytes[++at]) marks |= MARKS[byte];
    this.end = at;
    const isClosed = this.isInline
      ? INLINE_END.isAt(view, at) && bytes[at + INLINE_END.length] === GREATER
      : VALUE_END.isAt(view, at);
    at += this.isInline ? INLINE_END.length + 1 : VALUE_END.length;
    if (!isClosed || marks !== 0 || at > length) return false;
    xml.at = at;
    return true;
  }

  private readNumber(bytes: Buffer, at: number): number {
    let number = 0;
    for (const last = at + MOST_DIGITS; at < last && (bytes[at] ^ ZERO) < 10; at++)
      number = number * 10 + (bytes[at] ^ ZERO);
    this.number = number;
    return at;
  }
}
