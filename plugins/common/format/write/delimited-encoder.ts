import type { Batch } from 'datax-ts/plugin';
import { OutputBuffer } from '../../bytes/output-buffer.js';
import { repeated, viewOf } from '../../bytes/words.js';
import { BACKSLASH, CR, equals, firstFlagged, flagSpecial, isPadding, LF, NO_BYTE } from '../text/bytes.js';
import { put, QUOTE, SPACE, startsWith, TAB, UTF8_BOM } from '../text/bytes.js';
import type { Dialect } from '../text/dialect.js';
import type { Refuse, RowEncoder } from './format.js';

const REFUSED = -1;
const USE_CSV = 'Set "fileFormat": "csv", which quotes such values';
const WARNINGS = {
  empty: 'Empty strings and NULLs look the same in the file. Set another nullFormat, or "fileFormat": "csv".',
  quote: 'A value starts with a quote. To read the file back, set csvReaderConfig.useTextQualifier to false.',
  blank: 'A row is a blank line. To read the file back, set csvReaderConfig.skipEmptyRecords to false.',
};

export interface DelimitedStyle extends Dialect {
  /** Absent if NULL cannot be written. */
  nullText?: Buffer;
  alwaysQuote: boolean;
  warn(message: string): void;
}

/** Writes values so that a reader with the same dialect gets them back, and refuses those it would not. */
export class DelimitedEncoder implements RowEncoder {
  private readonly output = new OutputBuffer();
  private readonly warned = new Set<keyof typeof WARNINGS>();
  /** The first bytes that send a cell to `putCarefully`. */
  private readonly oddStarts = new Uint8Array(256);
  private readonly delimiterWord: number;
  private readonly quoteWord: number;
  private readonly otherWord: number;
  /** The three words above are enough to find every byte that needs care. */
  private readonly wordsSuffice: boolean;
  private bytes: Buffer = Buffer.alloc(0);
  private view = viewOf(this.bytes);
  private refusal = '';

  constructor(private readonly style: DelimitedStyle) {
    const { delimiter, lineBreak, quote, backslash, comment } = style;
    const special = [...new Set([delimiter[0], quote, lineBreak[0], backslash ? BACKSLASH : LF])];
    const words = special.filter((byte) => byte > CR).map(repeated);
    [this.delimiterWord = 0, this.quoteWord = 0, this.otherWord = 0] = words;
    this.wordsSuffice = words.length <= 3;
    for (const byte of [SPACE, TAB, QUOTE, UTF8_BOM[0], comment]) this.oddStarts[byte] = 1;
  }

  encode(batch: Batch, refuse: Refuse): Buffer {
    const { bytes, offsets, rowCount } = batch;
    const { oddStarts } = this;
    const { delimiter, lineBreak, nullText, alwaysQuote } = this.style;
    const width = batch.schema.length;
    const nullLength = nullText?.length ?? 0;
    const perCell = Math.max(nullLength, '""'.length) + delimiter.length;
    const out = this.output.reserve(batch.byteSize() * 2 + rowCount * (width * perCell + lineBreak.length));
    const mayBePlain = this.wordsSuffice && !alwaysQuote;
    this.bytes = bytes;
    this.view = viewOf(bytes);

    let length = 0;
    rows: for (let row = 0; row < rowCount; row++) {
      const rowStart = length;
      for (let column = 0, at = row * width * 2; column < width; column++, at += 2) {
        if (column > 0) length = put(delimiter, out, length);
        const start = offsets[at];
        const end = offsets[at + 1];
        const isOrdinary =
          mayBePlain &&
          end > start &&
          oddStarts[bytes[start]] === 0 &&
          bytes[end - 1] !== SPACE &&
          !(end - start === nullLength && this.isNullText(start, end));
        const stop = isOrdinary ? this.copyUntilSpecial(start, end, length) : start;
        if (isOrdinary && stop === end) length += end - start;
        else if (start < 0)
          length = nullText ? put(nullText, out, length) : this.refuse('it is NULL. Set nullFormat');
        else length = this.putCarefully(start, stop, end, length, column, width);
        if (length !== REFUSED) continue;
        refuse(row, column, this.refusal);
        length = rowStart;
        continue rows;
      }
      if (length === rowStart && delimiter.length > 0) this.warnOnce('blank');
      length = put(lineBreak, out, length);
    }
    return out.subarray(0, length);
  }

  /** The hot loop. It copies a word at a time, and returns the place of the first byte that may need care. */
  private copyUntilSpecial(from: number, end: number, at: number): number {
    const { view, delimiterWord, quoteWord, otherWord } = this;
    const out = this.output.view;
    for (; from < end; from += 4, at += 4) {
      const word = view.getInt32(from, true);
      out.setInt32(at, word, true);
      const flags = flagSpecial(word, delimiterWord, quoteWord, otherWord);
      if (flags !== 0) return Math.min(end, from + firstFlagged(flags));
    }
    return end;
  }

  /** The bytes before `from` are known to be plain. Returns where the output ends, or `REFUSED`. */
  private putCarefully(
    start: number,
    from: number,
    end: number,
    at: number,
    column: number,
    width: number,
  ): number {
    const { bytes } = this;
    const { quote, backslash, alwaysQuote, comment } = this.style;
    const isLast = column === width - 1;
    const startsOddly =
      column === 0 && (start === end || bytes[start] === comment || startsWith(bytes, start, end, UTF8_BOM));
    if (quote !== NO_BYTE) {
      const mustQuote =
        alwaysQuote ||
        startsOddly ||
        this.holdsSeparator(from, end, isLast) ||
        this.isNullText(start, end) ||
        // DataX's reader would trim it.
        (end > start && (isPadding(bytes[start]) || isPadding(bytes[end - 1])));
      return mustQuote ? this.putQuoted(start, end, at) : this.putBare(start, end, at);
    }
    if (backslash) return this.putBackslashed(start, end, at, startsOddly);

    if (this.holdsSeparator(from, end, isLast))
      return this.refuse(`the value holds the delimiter or a line break. ${USE_CSV}`);
    if (this.isNullText(start, end)) {
      if (end > start) return this.refuse(`the value equals nullFormat. ${USE_CSV}, or another nullFormat`);
      this.warnOnce('empty');
    }
    let first = start;
    while (first < end && bytes[first] === SPACE) first++;
    if (first < end && bytes[first] === QUOTE && this.style.delimiter.length > 0) this.warnOnce('quote');
    return this.putBare(start, end, at);
  }

  /** Whether a reader would see anything but text here, also where a long delimiter follows part of itself. */
  private holdsSeparator(from: number, end: number, isLast: boolean): boolean {
    const { bytes } = this;
    const { delimiter, lineBreak, quote, backslash } = this.style;
    // A job that ends its lines in another way does so to keep newlines in values.
    const newlinesMatter = quote !== NO_BYTE || lineBreak.includes(LF) || lineBreak.includes(CR);
    const following = isLast ? lineBreak : delimiter;
    const isAt = (at: number, sign: Buffer): boolean =>
      sign.every((byte, i) => byte === (at + i < end ? bytes[at + i] : following[at + i - end]));
    for (let at = from; at < end; at++) {
      const byte = bytes[at];
      if (byte === quote || (backslash && byte === BACKSLASH)) return true;
      if ((byte === LF || byte === CR) && newlinesMatter) return true;
      if ((byte === delimiter[0] && isAt(at, delimiter)) || (byte === lineBreak[0] && isAt(at, lineBreak)))
        return true;
    }
    return false;
  }

  private putBare(start: number, end: number, at: number): number {
    const { bytes } = this;
    const out = this.output.bytes;
    for (let from = start; from < end; from++) out[at++] = bytes[from];
    return at;
  }

  private putQuoted(start: number, end: number, at: number): number {
    const { bytes, wordsSuffice } = this;
    const { quote, backslash } = this.style;
    const out = this.output.bytes;
    const escape = backslash ? BACKSLASH : quote;
    out[at++] = quote;
    for (let from = start; from < end; from++) {
      const stop = wordsSuffice && quote > CR ? this.copyUntilSpecial(from, end, at) : from;
      at += stop - from;
      if ((from = stop) === end) break;
      if (bytes[from] === quote || bytes[from] === escape) out[at++] = escape;
      out[at++] = bytes[from];
    }
    out[at++] = quote;
    return at;
  }

  private putBackslashed(start: number, end: number, at: number, startsOddly: boolean): number {
    const { bytes } = this;
    const { delimiter, lineBreak, nullText } = this.style;
    const out = this.output.bytes;
    const outStart = at;
    for (let from = start; from < end; from++) {
      const byte = bytes[from];
      const isSeparator = byte === delimiter[0] || byte === lineBreak[0] || byte === LF || byte === CR;
      if (isSeparator || byte === BACKSLASH || (startsOddly && from === start)) out[at++] = BACKSLASH;
      out[at++] = byte;
    }
    if (!nullText || !equals(out, outStart, at, nullText)) return at;
    if (end > start) return this.refuse('the value equals nullFormat. Set "nullFormat": "\\\\N"');
    this.warnOnce('empty');
    return at;
  }

  private isNullText(start: number, end: number): boolean {
    const { nullText } = this.style;
    return nullText !== undefined && equals(this.bytes, start, end, nullText);
  }

  private refuse(reason: string): number {
    this.refusal = reason;
    return REFUSED;
  }

  private warnOnce(kind: keyof typeof WARNINGS): void {
    if (!this.warned.has(kind)) this.style.warn(WARNINGS[kind]);
    this.warned.add(kind);
  }
}
