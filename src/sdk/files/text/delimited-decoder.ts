import type { ReadContext, Reject, RowDecoder, TextWindow } from '../../plugin/format.js';
import type { Batch, Rejection, Schema } from '../../plugin/index.js';
import { CONSTANT, type Layout } from '../read/layout.js';
import { RecordRuns } from './record-runs.js';
import { RowCollector } from './row-collector.js';
import { STRAY_QUOTE, type RecordScanner } from './scanner.js';
import { trimFields, unescapeFields } from './unescape.js';

interface RowShape {
  /** The fields of a sound record. With any other number, some values may stand in the wrong columns. */
  width: number;
  /** The most that it may have, counting empty ones at its end. */
  paddedWidth: number;
  skipBlank: boolean;
  meansEmptyFields: boolean;
}

/** Turns delimited records into rows, most of them in the WebAssembly kernel. */
export class DelimitedDecoder implements RowDecoder {
  readonly schema: Schema;
  private readonly nullText?: Buffer;
  private readonly trims: boolean;
  private readonly takesEmptyRow: boolean;
  private warnedOfEmptyRow = false;

  constructor(
    private readonly scanner: RecordScanner,
    private readonly layout: Layout,
    private readonly context: ReadContext,
    private readonly shape: RowShape,
  ) {
    const { nullFormat, csvReaderConfig } = context.options;
    this.schema = layout.schema;
    this.nullText = nullFormat === undefined ? undefined : Buffer.from(nullFormat);
    this.trims = csvReaderConfig?.trimWhitespace ?? false;
    this.takesEmptyRow =
      shape.meansEmptyFields ||
      layout.takesAnyText.every((any, column) => any || layout.sources[column] === CONSTANT);
  }

  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined {
    const { scanner, nullText, trims } = this;
    if (!scanner.next(text)) return undefined;
    const rows = new RowCollector(this.layout, text, scanner.start, maxRows, nullText);
    const [fewestFields, mostFields] = this.context.options.allowRaggedRows
      ? [this.layout.width, Infinity]
      : [this.shape.width, this.shape.width];
    const runs = RecordRuns.forRows(scanner, text, rows, { fewestFields, mostFields, trims, nullText });
    do {
      this.addScanned(text, rows);
      runs?.collect(rows);
    } while (!rows.full && scanner.next(text));
    return rows.finish(reject);
  }

  private addScanned(text: TextWindow, rows: RowCollector): void {
    const { scanner } = this;
    const { fields } = scanner;
    if (scanner.isOverlong) return rows.addOverlong(scanner);
    if (this.shape.skipBlank && scanner.isBlank(text.bytes) && this.skipsBlank(text)) return;
    const flaw = scanner.badBytes(text, this.context.options) ?? scanner.withRaw(this.shapeFlaw(), text);
    if (scanner.hasEscapes) unescapeFields(text.bytes, fields, scanner.dialect, this.nullText);
    if (this.trims) trimFields(text.bytes, fields);
    if (flaw) rows.addFlawed(fields, scanner, flaw);
    else rows.add(fields, scanner);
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
