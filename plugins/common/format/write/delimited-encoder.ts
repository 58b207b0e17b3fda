import type { Batch } from 'datax-ts/plugin';
import { OutputBuffer, put } from '../../bytes/output-buffer.js';
import { viewOf } from '../../bytes/words.js';
import { BACKSLASH, CR, equals, isPadding, LF, NO_BYTE } from '../text/bytes.js';
import { QUOTE, SPACE, startsWith, TAB, UTF8_BOM } from '../text/bytes.js';
import type { Dialect } from '../text/dialect.js';
import { SpecialBytes } from '../text/special-bytes.js';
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
  private readonly inBareField: SpecialBytes;
  private readonly inQuotes: SpecialBytes;

  private readonly newlinesMatter: boolean;
  private bytes: Buffer = Buffer.alloc(0);
  private view = viewOf(this.bytes);
  private refusal = '';
  private refusedColumn = 0;

  constructor(private readonly style: DelimitedStyle) {
    const { delimiter, lineBreak, quote, backslash, comment, nullText, alwaysQuote } = style;
    const escape = backslash ? BACKSLASH : NO_BYTE;
    this.inBareField = new SpecialBytes([delimiter[0], lineBreak[0], quote, escape]);
    this.inQuotes = new SpecialBytes([quote, escape]);
    for (const byte of [SPACE, TAB, QUOTE, UTF8_BOM[0], comment, nullText?.[0] ?? TAB])
      this.oddStarts[byte] = 1;
    if (alwaysQuote) this.oddStarts.fill(1);
    // A job that ends its lines in another way does so to keep newlines in values.
    this.newlinesMatter = quote !== NO_BYTE || lineBreak.includes(LF) || lineBreak.includes(CR);
  }

  encode(batch: Batch, refuse: Refuse): Buffer {
    const { bytes, offsets, rowCount } = batch;
    const { delimiter, lineBreak, nullText } = this.style;
    const width = batch.schema.length;
    const perCell = Math.max(nullText?.length ?? 0, '""'.length) + delimiter.length;
    const out = this.output.reserve(batch.byteSize() * 2 + rowCount * (width * perCell + lineBreak.length));
    this.bytes = bytes;
    this.view = viewOf(bytes);
    let length = 0;
    for (let row = 0; row < rowCount; row++) {
      const end = this.putRow(offsets, row * width * 2, width, length);
      if (end === length && delimiter.length > 0) this.warnOnce('blank');
      if (end === REFUSED) refuse(row, this.refusedColumn, this.refusal);
      else length = put(lineBreak, out, end);
    }
    return out.subarray(0, length);
  }

  /** Returns where the output ends, or `REFUSED`. */
  private putRow(offsets: Int32Array, cell: number, width: number, at: number): number {
    const { bytes, view, oddStarts, inBareField } = this;
    const { bytes: out, view: outView } = this.output;
    const { delimiter } = this.style;
    const shortDelimiter = delimiter.length === 1 ? delimiter[0] : NO_BYTE;
    for (let column = 0; ; cell += 2) {
      const start = offsets[cell];
      const end = offsets[cell + 1];
      const isOrdinary = end > start && oddStarts[bytes[start]] === 0 && bytes[end - 1] !== SPACE;
      const stop = isOrdinary ? inBareField.copyUntil(view, start, end, outView, at) : start;
      if (isOrdinary && stop === end) at += end - start;
      else if ((at = this.putCarefully(start, stop, end, at, column, width)) === REFUSED) {
        this.refusedColumn = column;
        return REFUSED;
      }
      if (++column === width) return at;
      if (shortDelimiter === NO_BYTE) at = put(delimiter, out, at);
      else out[at++] = shortDelimiter;
    }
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
    const { quote, backslash, alwaysQuote, comment, nullText } = this.style;
    if (start < 0)
      return nullText ? put(nullText, this.output.bytes, at) : this.refuse('it is NULL. Set nullFormat');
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
      return mustQuote ? this.putQuoted(start, from, end, at) : this.putBare(start, end, at);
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
    const firstOfDelimiter = delimiter.length > 0 ? delimiter[0] : NO_BYTE;
    const firstOfBreak = lineBreak[0];
    const following = isLast ? lineBreak : delimiter;

    for (let at = from; at < end; at++) {
      const byte = bytes[at];
      if (byte === quote || (backslash && byte === BACKSLASH)) return true;
      if ((byte === LF || byte === CR) && this.newlinesMatter) return true;
      if (byte === firstOfDelimiter && this.spells(delimiter, at, end, following)) return true;
      if (byte === firstOfBreak && this.spells(lineBreak, at, end, following)) return true;
    }
    return false;
  }

  private spells(sign: Buffer, at: number, end: number, following: Buffer): boolean {
    for (let i = 0; i < sign.length; i++, at++)
      if (sign[i] !== (at < end ? this.bytes[at] : following[at - end])) return false;
    return true;
  }

  private putBare(start: number, end: number, at: number): number {
    const { bytes } = this;
    const out = this.output.bytes;
    for (let from = start; from < end; from++) out[at++] = bytes[from];
    return at;
  }

  private putQuoted(start: number, from: number, end: number, at: number): number {
    const { bytes, view } = this;
    const { quote, backslash } = this.style;
    const { bytes: out, view: outView } = this.output;
    const escape = backslash ? BACKSLASH : quote;

    out[at++] = quote;
    for (let i = 0; i < from - start; i += 4) outView.setInt32(at + i, view.getInt32(start + i, true), true);
    for (at += from - start; from < end; from++) {
      const stop = this.inQuotes.copyUntil(view, from, end, outView, at);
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
