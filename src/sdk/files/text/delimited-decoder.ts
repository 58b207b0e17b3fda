import type { ReadContext, Reject, RowDecoder, TextWindow } from '../../plugin/format.js';
import type { Batch, Rejection, Schema } from '../../plugin/index.js';
import type { Layout } from '../read/layout.js';
import { endOfContent, TotalWatch } from './footer.js';
import { RecordRuns, type Judgement } from './record-runs.js';
import { STRAY_QUOTE, type RecordScanner } from './scanner.js';

/**
 * What becomes of a record of the right width that has nothing but delimiters. A spreadsheet saves an empty row so, mostly
 * at the end of a file, but so is a row of empty values written.
 */
export type EmptyRows = 'skipped' | 'kept' | 'skippedAtEnd' | 'refusedAtEnd';

interface RowShape {
  /** The fields of a sound record. With any other number, some values may stand in the wrong columns. */
  width: number;
  /** The most that it may have, counting empty ones at its end. */
  paddedWidth: number;
  skipBlank: boolean;
  emptyRows: EmptyRows;
  trims?: boolean;
}

/** Turns delimited records into rows. */
export class DelimitedDecoder implements RowDecoder {
  readonly schema: Schema;
  private readonly runs: RecordRuns;
  private readonly signs: Buffer[];
  private readonly warned = new Set<string>();
  private readonly totals?: TotalWatch;
  /** Where the last value of a window ends, as of one of its fills. */
  private content?: { text: TextWindow; fills: number; end: number };

  constructor(
    private readonly scanner: RecordScanner,
    layout: Layout,
    private readonly context: ReadContext,
    private readonly shape: RowShape,
    readonly unread?: string[],
  ) {
    const { allowRaggedRows, skipFooter } = context.options;
    const { delimiter, lineBreak } = scanner.dialect;
    this.schema = layout.schema;
    this.signs = [lineBreak, delimiter];
    if (skipFooter === undefined && delimiter.length > 0) this.totals = new TotalWatch(this.signs, context);
    const rules = { ...shape, width: allowRaggedRows ? undefined : shape.width };
    this.runs = new RecordRuns(scanner, layout, rules, (text) => this.judge(text));
  }

  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined {
    this.totals?.look(text);
    return this.runs.decode(text, reject, maxRows);
  }

  private judge(text: TextWindow): Judgement | undefined {
    const { scanner } = this;
    if (this.shape.skipBlank && scanner.isBlank) return this.judgeBlank(text);
    return { flaw: scanner.badBytes(text, this.context.options) ?? scanner.withRaw(this.shapeFlaw(), text) };
  }

  private judgeBlank(text: TextWindow): Judgement | undefined {
    const { emptyRows } = this.shape;
    const { fields, line } = this.scanner;
    if (emptyRows === 'skipped' || !this.hasRightWidth()) return undefined;
    const isAtEnd = emptyRows !== 'kept' && this.mayBeAtEnd(text);
    if (isAtEnd && !text.ended) return { needsMore: true };
    const key = 'csvReaderConfig.skipEmptyRecords';
    if (isAtEnd && emptyRows === 'refusedAtEnd') {
      const problem = "the file ends in empty rows, which may be a spreadsheet's padding or rows of NULLs";
      throw text.problem(line, `${problem}. Set ${key} to true to leave them out, or to false to load them`);
    }
    if (isAtEnd) {
      this.warnOnce(
        text,
        `and all after it have only delimiters, and are left out. Set ${key} to false to load them`,
      );
      return undefined;
    }
    if (emptyRows === 'refusedAtEnd')
      this.warnOnce(text, `is read as a row of NULLs. Set ${key} to true to leave out such rows`);
    else if (fields.count > 1)
      this.warnOnce(text, 'has only delimiters. It is read as a row of empty fields');
    return {};
  }

  private mayBeAtEnd(text: TextWindow): boolean {
    const { start, limits } = this.scanner;
    const { fills } = text;
    if (this.content?.text !== text || this.content.fills !== fills)
      this.content = { text, fills, end: endOfContent(text.bytes, start, text.end, this.signs) };
    if (start < this.content.end) return false;
    // So many empty rows are not held in memory, but taken for rows.
    return text.ended ? !text.isFollowed : text.end - start <= limits.maxRecordBytes;
  }

  /** Names only the first line of a file that a remark holds for. */
  private warnOnce(text: TextWindow, remark: string): void {
    if (this.warned.has(remark)) return;
    this.warned.add(remark);
    this.context.log.warn(`${text.file}, line ${this.scanner.line} ${remark}.`);
  }

  private hasRightWidth(): boolean {
    const { fields } = this.scanner;
    const { count } = fields;
    const { width, paddedWidth } = this.shape;
    return count === width || (count > width && count <= paddedWidth && fields.filledCount <= width);
  }

  private shapeFlaw(): Rejection | undefined {
    const { fields, hasStrayQuote } = this.scanner;
    if (hasStrayQuote) return { reason: STRAY_QUOTE };
    if (this.hasRightWidth() || this.context.options.allowRaggedRows) return undefined;
    return { reason: raggedRow(fields.count, this.shape.width) };
  }
}

/** Why a record of another width is dirty. */
export function raggedRow(count: number, width: number): string {
  const problem = `the row has ${count} field(s), but ${width} are needed`;
  const advice =
    'Quote values that hold the delimiter or a line break, and pass titles with skipLines and totals with skipFooter';
  return `${problem}. ${advice}. To drop extra fields and make missing ones NULL, set "allowRaggedRows": true`;
}
