import type { ReadOptions } from '../../plugin/format-options.js';
import type { TextWindow } from '../../plugin/format.js';
import type { Rejection } from '../../plugin/index.js';
import {
  BACKSLASH,
  CR,
  isPadding,
  LF,
  linesDialect,
  NO_BYTE,
  SPACE,
  startsWith,
  type Dialect,
} from './dialect.js';
import { BARE, ESCAPED, Fields, MAX_FIELDS, QUOTED } from './fields.js';
import { SpecialBytes } from './special-bytes.js';
import { unescape } from './unescape.js';

const QUOTE_ADVICE =
  'If quotes are plain text in this file, set csvReaderConfig.useTextQualifier to false; ' +
  'if they are escaped with a backslash, set csvReaderConfig.escapeMode to 2. Also check fieldDelimiter';

export const STRAY_QUOTE = `text follows a closing quote. ${QUOTE_ADVICE}`;

/** A shorter record costs no memory worth saving. */
const SQUEEZE_FROM_BYTES = 1 << 20;
const SAMPLE_BYTES = 1 << 15;

interface ScanLimits {
  skipEmpty: boolean;
  maxRecordBytes: number;
  /** A longer record is only scanned for its end. */
  maxLineLength?: number;
}

/** Finds records and their fields in a window, without changing or copying a byte. */
export class RecordScanner {
  readonly fields = new Fields();
  /** The last record's extent without its line break, and the line it starts on. */
  start = 0;
  end = 0;
  line = 0;
  hasEscapes = false;
  hasStrayQuote = false;
  /** It is longer than `maxLineLength`, and its text may have been cut. */
  isOverlong = false;

  private innerLines = 0;
  private quotedKind = QUOTED;
  private firstEscape = 0;
  private readonly lookahead: number;
  /** A byte that is a delimiter whatever follows it. */
  private readonly sureDelimiter: number;
  private readonly bareEscape: number;
  private readonly indent: number;
  private readonly maxLineLength: number;
  private readonly inBareField: SpecialBytes;
  private readonly inQuotes: SpecialBytes;
  private readonly commentScanner?: RecordScanner;

  constructor(
    readonly dialect: Dialect,
    readonly limits: ScanLimits,
  ) {
    const { delimiter, lineBreak, quote, backslash, comment } = dialect;
    this.maxLineLength = limits.maxLineLength ?? Infinity;
    this.lookahead = Math.max(delimiter.length, lineBreak.length, '\r\n'.length);
    this.sureDelimiter = delimiter.length === 1 && delimiter[0] !== lineBreak[0] ? delimiter[0] : NO_BYTE;
    this.bareEscape = backslash && quote === NO_BYTE ? BACKSLASH : NO_BYTE;
    this.indent = delimiter[0] === SPACE || lineBreak[0] === SPACE ? NO_BYTE : SPACE;
    this.inBareField = new SpecialBytes([delimiter[0], lineBreak[0], this.bareEscape]);
    this.inQuotes = new SpecialBytes([quote, lineBreak[0], backslash ? BACKSLASH : NO_BYTE]);
    if (comment !== NO_BYTE)
      this.commentScanner = new RecordScanner(linesDialect(lineBreak.toString()), {
        ...limits,
        skipEmpty: false,
      });
  }

  /** Moves past the next record, and any comments and empty lines before it. False if no whole one is left. */
  next(text: TextWindow): boolean {
    for (;;) {
      if (this.commentScanner && text.bytes[text.at] === this.dialect.comment) {
        if (!this.commentScanner.scan(text)) return false;
      } else if (!this.scan(text)) return false;
      else if (this.end > this.start || !this.limits.skipEmpty) return true;
    }
  }

  /** Moves past one record or comment. */
  skip(text: TextWindow): boolean {
    const isComment = text.bytes[text.at] === this.dialect.comment;
    return ((isComment && this.commentScanner) || this).scan(text);
  }

  /** Like `next`, but it skips nothing. */
  scan(text: TextWindow): boolean {
    let { at } = text;
    const { bytes, view, end, ended } = text;
    const { fields, sureDelimiter, indent, inBareField } = this;
    const { delimiter, quote } = this.dialect;
    const delimiterLength = delimiter.length;
    // Nearer the end than this, a delimiter or line break may be only partly read.
    const limit = ended ? end : end - this.lookahead;
    if (text.at >= end) return false;
    let allKinds = BARE;
    this.innerLines = 0;
    this.hasStrayQuote = false;

    for (let count = 0; ;) {
      let start = at;
      let closing = -1;
      let kind = BARE;
      // As in DataX, spaces may stand before an opening quote.
      while (bytes[at] === indent) at++;
      if (bytes[at] === quote) {
        start = at + 1;
        closing = this.closingQuote(text, start, limit);
        if (closing < 0) return this.incomplete(text);
        kind = this.quotedKind;
        at = closing + 1;
      }

      let breakLength = 0;
      for (;;) {
        at = inBareField.find(view, at);
        if (at >= limit) break;
        const byte = bytes[at];
        if (byte === sureDelimiter || (breakLength = this.breakAt(bytes, at, end)) > 0) break;
        if (delimiterLength > 0 && startsWith(bytes, at, end, delimiter)) break;
        if (byte === this.bareEscape && at + 1 < end) {
          kind = ESCAPED;
          this.countLine(bytes, ++at, end);
        }
        at++;
      }
      if (at >= limit && !ended) return this.incomplete(text);

      if (closing >= 0 && closing + 1 < at && !this.mayFollowQuote(text, start, closing, at))
        fields.set(count++, start - 1, at, QUOTED);
      else fields.set(count++, start, closing < 0 ? at : closing, kind);
      if (kind >= ESCAPED) fields.firstEscapes[count - 1] = closing < 0 ? start : this.firstEscape;
      allKinds |= kind;
      if (breakLength > 0 || at >= end) {
        fields.count = count;
        this.hasEscapes = allKinds >= ESCAPED;
        return this.accept(text, at, breakLength);
      }
      if (count === MAX_FIELDS)
        throw text.problem(text.line, `the record has more than ${MAX_FIELDS} fields`, 'RECORD_SIZE');
      at += delimiterLength;
    }
  }

  /** Describes the first records without moving past them. How the file's bytes arrive makes no difference. */
  async peek<T>(text: TextWindow, most: number, describe: () => T | undefined): Promise<T[]> {
    for (;;) {
      const { at, line } = text;
      const sample: T[] = [];
      let enough = false;
      while (!enough && this.next(text)) {
        const description = describe();
        if (description !== undefined) sample.push(description);
        enough = sample.length === most || (sample.length > 0 && text.at - at > SAMPLE_BYTES);
      }
      // What gave no description is blank or a comment, and need not pile up in memory.
      enough ||= sample.length > 0 && text.at - at > SAMPLE_BYTES;
      // An overlong record can be squeezed only once the sample no longer holds the window.
      enough ||=
        sample.length > 0 &&
        this.limits.maxLineLength !== undefined &&
        text.end - text.at > SQUEEZE_FROM_BYTES;
      if (sample.length > 0) Object.assign(text, { at, line });
      if (enough || !(await text.more())) return sample;
    }
  }

  /** Moves past one record and describes it. Undefined at the end of the file. */
  async take<T>(text: TextWindow, describe: () => T): Promise<T | undefined> {
    while (!this.scan(text)) if (!(await text.more())) return undefined;
    // Tasks share the scanner, so its state lasts only until the next await.
    return describe();
  }

  /** Why the last record is not text, if it is not. That stops the job unless it asked for dirty rows. */
  badBytes(text: TextWindow, options: ReadOptions): Rejection | undefined {
    if (this.isOverlong || text.isUtf8(this.start, this.end)) return undefined;
    const reason = `the bytes are not valid ${options.encoding}`;
    if (options.decodeErrorPolicy === 'dirty') return { reason };
    const advice =
      'Set "encoding" to the one the file has, such as GBK, windows-1252 or UTF-8. ' +
      'If only a few rows are damaged, set "decodeErrorPolicy": "dirty"';
    throw text.problem(this.line, `${reason}. ${advice}`);
  }

  /** Adds the last record's text, for the dirty file. Call it before any escape is undone. */
  withRaw(flaw: Rejection | undefined, text: TextWindow): Rejection | undefined {
    return flaw && { ...flaw, raw: text.bytes.toString('utf8', this.start, this.end) };
  }

  /** The text of one of the last record's fields, with its escapes undone. The window stays as it is. */
  fieldText(text: TextWindow, field: number): string {
    const [start, end] = this.fields.spans.subarray(field * 2);
    const bytes = Buffer.from(text.bytes.subarray(start, end));
    const hasEscapes = this.fields.kinds[field] >= ESCAPED;
    return bytes.toString('utf8', 0, hasEscapes ? unescape(bytes, 0, bytes.length, this.dialect) : undefined);
  }

  /** Whether the last record has nothing but delimiters and padding, as a spreadsheet saves an empty row. */
  isBlank(bytes: Buffer): boolean {
    const { count, spans, kinds } = this.fields;
    for (let field = 0; field < count; field++) {
      for (let at = spans[field * 2]; at < spans[field * 2 + 1]; at++)
        if (!isPadding(bytes[at])) return false;
      if (kinds[field] !== BARE) return false;
    }
    return true;
  }

  /** The place of the quote that ends a field, or -1 if the window ends first. */
  private closingQuote(text: TextWindow, start: number, limit: number): number {
    const { bytes, view, end } = text;

    const { quote, backslash } = this.dialect;
    const linesBefore = this.innerLines;
    this.quotedKind = QUOTED;
    for (let at = start; at < limit; at++) {
      at = this.inQuotes.find(view, at);
      if (at >= limit) break;
      const byte = bytes[at];
      if (backslash ? byte === BACKSLASH : byte === quote && bytes[at + 1] === quote) {
        if (this.quotedKind === QUOTED) this.firstEscape = at;
        this.quotedKind = QUOTED | ESCAPED;
        if (bytes[++at] === quote) continue;
      } else if (byte === quote) return at;
      this.countLine(bytes, at, end);
    }
    if (!text.ended) return -1;
    throw text.problem(text.line + linesBefore, `a quote opens here and is never closed. ${QUOTE_ADVICE}`);
  }

  /** Only padding may. Other text spoils one record, unless the quotes have swallowed the lines between them. */
  private mayFollowQuote(text: TextWindow, start: number, closing: number, end: number): boolean {
    if (text.bytes.subarray(closing + 1, end).every(isPadding)) return true;
    const lastLine = text.line + this.innerLines;
    for (let at = start; at < closing; at++) this.countLine(text.bytes, at, text.end);
    const swallowed = text.line + this.innerLines - lastLine;
    if (swallowed > 0) {
      const problem = `a quote opens here and is not closed before the one on line ${lastLine}`;
      throw text.problem(lastLine - swallowed, `${problem}. ${QUOTE_ADVICE}`);
    }
    this.hasStrayQuote = true;
    return false;
  }

  /** The length of the line break at a place, or 0. */
  private breakAt(bytes: Buffer, at: number, end: number): number {
    const { lineBreak } = this.dialect;
    if (lineBreak.length > 0 && startsWith(bytes, at, end, lineBreak)) return lineBreak.length;
    const byte = bytes[at];
    const length = byte === LF ? 1 : byte !== CR ? 0 : at + 1 < end && bytes[at + 1] === LF ? 2 : 1;
    if (lineBreak.length === 0) return length;
    // Whatever else ends its records, an editor ends a file with a newline.
    return at + length === end && bytes[end - 1] === LF && lineBreak[0] !== LF ? length : 0;
  }

  /** Counts a line break inside a field. CRLF counts at its LF. */
  private countLine(bytes: Buffer, at: number, end: number): void {
    const length = this.breakAt(bytes, at, end);
    if (length === (this.dialect.lineBreak.length || 1)) this.innerLines++;
  }

  private accept(text: TextWindow, end: number, breakLength: number): true {
    this.checkSize(text, end);
    this.isOverlong = end - text.at + (text.at === 0 ? text.squeezedOut : 0) > this.maxLineLength;
    this.start = text.at;
    this.end = end;
    this.line = text.line;
    text.at = end + breakLength;
    text.line += this.innerLines + 1;
    return true;
  }

  private incomplete(text: TextWindow): false {
    if (text.at === 0 && text.end > Math.max(this.maxLineLength, SQUEEZE_FROM_BYTES))
      text.squeeze(this.specialBytes());
    this.checkSize(text, text.end - this.lookahead);
    return false;
  }

  private specialBytes(): Uint8Array {
    const { delimiter, lineBreak, quote, backslash } = this.dialect;
    const table = new Uint8Array(256);
    const inFields = quote === NO_BYTE ? [] : [quote, SPACE];
    for (const byte of [...delimiter, ...lineBreak, CR, LF, ...inFields, ...(backslash ? [BACKSLASH] : [])])
      table[byte] = 1;
    return table;
  }

  private checkSize(text: TextWindow, end: number): void {
    const { maxRecordBytes } = this.limits;
    if (end - text.at <= maxRecordBytes) return;
    const advice =
      this.innerLines > 0 ? 'Is a quote left open here? If not, raise it' : 'Raise it to read on';
    throw text.problem(
      text.line,
      `the record is longer than maxRecordBytes (${maxRecordBytes}). ${advice}`,
      'RECORD_SIZE',
    );
  }
}
