import type { ReadContext, Reject, RowDecoder, TextWindow } from '../../plugin/format.js';
import type { Batch, Rejection, Schema } from '../../plugin/index.js';
import { CONSTANT, type Layout } from '../read/layout.js';
import { RecordRuns, type Judgement } from './record-runs.js';
import { STRAY_QUOTE, type RecordScanner } from './scanner.js';

interface RowShape {
  /** The fields of a sound record. With any other number, some values may stand in the wrong columns. */
  width: number;
  /** The most that it may have, counting empty ones at its end. */
  paddedWidth: number;
  skipBlank: boolean;
  meansEmptyFields: boolean;
}

/** Turns delimited records into rows. */
export class DelimitedDecoder implements RowDecoder {
  readonly schema: Schema;
  private readonly runs: RecordRuns;
  private readonly takesEmptyRow: boolean;
  private warnedOfEmptyRow = false;

  constructor(
    private readonly scanner: RecordScanner,
    layout: Layout,
    private readonly context: ReadContext,
    private readonly shape: RowShape,
  ) {
    const { nullFormat, csvReaderConfig, allowRaggedRows } = context.options;
    this.schema = layout.schema;
    const rules = {
      ...shape,
      width: allowRaggedRows ? undefined : shape.width,
      nullText: nullFormat === undefined ? undefined : Buffer.from(nullFormat),
      trims: csvReaderConfig?.trimWhitespace,
    };
    this.runs = new RecordRuns(scanner, layout, rules, (text) => this.judge(text));
    this.takesEmptyRow =
      shape.meansEmptyFields ||
      layout.takesAnyText.every((any, column) => any || layout.sources[column] === CONSTANT);
  }

  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined {
    return this.runs.decode(text, reject, maxRows);
  }

  private judge(text: TextWindow): Judgement | undefined {
    const { scanner } = this;
    if (this.shape.skipBlank && scanner.isBlank && this.skipsBlank(text)) return undefined;
    return { flaw: scanner.badBytes(text, this.context.options) ?? scanner.withRaw(this.shapeFlaw(), text) };
  }

  /** Delimiters alone are a spreadsheet's empty row, unless they could be a real row of empty values. */
  private skipsBlank(text: TextWindow): boolean {
    const { fields, line } = this.scanner;
    if (!this.takesEmptyRow || !this.hasRightWidth()) return true;
    if (fields.count > 1 && !this.warnedOfEmptyRow) {
      this.warnedOfEmptyRow = true;
      this.context.log.warn(
        `${text.file}, line ${line} has only delimiters. It is read as a row of empty fields.`,
      );
    }
    return false;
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
  const advice = 'Quote values that hold the delimiter or a line break, and pass titles with skipLines';
  return `${problem}. ${advice}. To drop extra fields and make missing ones NULL, set "allowRaggedRows": true`;
}
