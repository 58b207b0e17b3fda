import * as code from '../../../kernel/wasm/codes.js';
import { Workspace } from '../../../kernel/workspace.js';
import type { ReadOptions } from '../../plugin/format-options.js';
import type { TextWindow } from '../../plugin/format.js';
import type { DataxError, Rejection } from '../../plugin/index.js';
import { BACKSLASH, CR, LF, NO_BYTE, SPACE, type Dialect } from './dialect.js';
import { Fields, MAX_FIELDS } from './fields.js';
import { TextPiece } from './text-piece.js';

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

/** Has the kernel find one record of a window at a time, and words what it meets. The window stays as it is. */
export class RecordScanner {
  readonly fields = new Fields();
  /** The last record's extent without its line break, and the line it starts on. */
  start = 0;
  end = 0;
  line = 0;
  hasStrayQuote = false;
  /** It has nothing but delimiters and padding, as a spreadsheet saves an empty row. */
  isBlank = false;
  /** It is longer than `maxLineLength`, and its text may have been cut. */
  isOverlong = false;
  /** @internal */
  readonly piece: TextPiece;
  private readonly maxLineLength: number;

  constructor(
    readonly dialect: Dialect,
    readonly limits: ScanLimits,
  ) {
    this.maxLineLength = limits.maxLineLength ?? Infinity;
    this.piece = new TextPiece(dialect);
  }

  /** Moves past the next record, and any comments and empty lines before it. False if no whole one is left. */
  next(text: TextWindow): boolean {
    while (this.scan(text, true))
      if (this.fields.count > 0 && (this.end > this.start || !this.limits.skipEmpty)) return true;
    return false;
  }

  /** A `TextReader`'s `skipTo`. */
  skipTo(text: TextWindow, offset: number): boolean {
    const { piece } = this;
    while (text.offset < offset) {
      if (!this.scan(text, true)) return false;
      if (text.at >= text.end) continue;
      const from = piece.seek(text);
      const goal = from + Math.max(0, Math.min(offset - text.offset, piece.capacity));
      piece.run((kernel) => kernel.skipRecords(from, goal, piece.fields[0], piece.fields[1], piece.found));
      text.at = piece.number(0) - piece.shift;
      text.line += piece.number(1);
    }
    return true;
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
      enough ||= sample.length > 0 && text.isQuiet;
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

  /** Adds the last record's text, for the dirty file. */
  withRaw(flaw: Rejection | undefined, text: TextWindow): Rejection | undefined {
    return flaw && { ...flaw, raw: text.bytes.toString('utf8', this.start, this.end) };
  }

  /** The text of one of the last record's fields, with its escapes undone. */
  fieldText(text: TextWindow, field: number): string {
    const bytes = text.bytes.subarray(this.fields.spans[field * 2], this.fields.spans[field * 2 + 1]);
    if (this.fields.kinds[field] < code.ESCAPED) return bytes.toString();
    const workspace = Workspace.open();
    const start = workspace.put(bytes);
    const sign = this.dialect.backslash ? BACKSLASH : this.dialect.quote;
    const end = workspace.run((kernel) => kernel.unescape(start, start + bytes.length, sign));
    return workspace.bytes.toString('utf8', start, end);
  }

  /** Moves past one record, or one comment, which has no fields. */
  private scan(text: TextWindow, mayBeComment = false): boolean {
    const { piece } = this;
    if (text.at >= text.end) return false;
    let result: number;
    do {
      const from = piece.seek(text);
      result = piece.run((kernel) =>
        kernel.describeRecord(from, mayBeComment, piece.fields[0], piece.fields[1], piece.found),
      );
    } while (result === code.INCOMPLETE && piece.extend(text));
    const innerLines = piece.number(2);
    if (result === code.INCOMPLETE) return this.incomplete(text, innerLines);
    if (result !== code.WHOLE)
      throw failure(result, text, text.line + piece.number(3), text.line + innerLines);

    const end = piece.number(0) - piece.shift;
    this.checkSize(text, end, innerLines);
    this.fields.load(piece.workspace, piece.fields[0], piece.number(4), -piece.shift);
    this.hasStrayQuote = piece.number(5) === 1;
    this.isBlank = piece.number(6) === 1;
    this.isOverlong = end - text.at + (text.at === 0 ? text.squeezedOut : 0) > this.maxLineLength;
    this.start = text.at;
    this.end = end;
    this.line = text.line;
    text.at = piece.number(1) - piece.shift;
    text.line += innerLines + 1;
    return true;
  }

  private incomplete(text: TextWindow, innerLines: number): false {
    if (text.at === 0 && text.end > Math.max(this.maxLineLength, SQUEEZE_FROM_BYTES))
      text.squeeze(this.specialBytes());
    this.checkSize(text, text.end - this.piece.lookahead, innerLines);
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

  private checkSize(text: TextWindow, end: number, innerLines: number): void {
    const { maxRecordBytes } = this.limits;
    if (end - text.at <= maxRecordBytes) return;
    const advice = innerLines > 0 ? 'Is a quote left open here? If not, raise it' : 'Raise it to read on';
    throw text.problem(
      text.line,
      `the record is longer than maxRecordBytes (${maxRecordBytes}). ${advice}`,
      'RECORD_SIZE',
    );
  }
}

function failure(result: number, text: TextWindow, lineOfQuote: number, lastLine: number): DataxError {
  if (result === code.TOO_MANY_FIELDS)
    return text.problem(text.line, `the record has more than ${MAX_FIELDS} fields`, 'RECORD_SIZE');
  const closed =
    result === code.UNCLOSED_QUOTE ? 'never closed' : `not closed before the one on line ${lastLine}`;
  return text.problem(lineOfQuote, `a quote opens here and is ${closed}. ${QUOTE_ADVICE}`);
}
