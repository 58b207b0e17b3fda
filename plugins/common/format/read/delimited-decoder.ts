import type { Batch, Rejection, Schema } from 'datax-ts/plugin';
import type { TextWindow } from '../text/window.js';
import type { Fields } from './fields.js';
import { badBytes, withRaw, type Reject, type RowDecoder } from './format.js';
import { CONSTANT, type Layout } from './layout.js';
import type { ReadContext } from './options.js';
import { RecordRuns } from './record-runs.js';
import { RowCollector } from './row-collector.js';
import { STRAY_QUOTE, type RecordScanner } from './scanner.js';
import { trimFields, unescapeFields } from './unescape.js';

export interface RowShape {
  /** The most fields that a record may fill. */
  width: number;
  /** The most that it may have, counting empty ones at its end. */
  paddedWidth: number;
  skipBlank: boolean;
}

export function filledWidth({ count, spans }: Fields): number {
  while (count > 0 && spans[count * 2 - 2] === spans[count * 2 - 1]) count--;
  return count;
}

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
      nullFormat === '' ||
      layout.takesAnyText.every((any, column) => any || layout.sources[column] === CONSTANT);
  }

  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined {
    const { scanner, nullText, trims } = this;
    if (!scanner.next(text)) return undefined;
    const rows = new RowCollector(this.layout, text, scanner.start, maxRows, nullText);
    const runs = RecordRuns.forRows(scanner, text, rows, { mostFields: this.shape.width, trims, nullText });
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
    const flaw = badBytes(text, scanner, this.context.options) ?? withRaw(this.shapeFlaw(), text, scanner);
    if (scanner.hasEscapes) unescapeFields(text.bytes, fields, scanner.dialect, this.nullText);
    if (this.trims) trimFields(text.bytes, fields);
    if (flaw) rows.addFlawed(fields, scanner, flaw);
    else rows.add(fields, scanner);
  }

  /** Delimiters alone are a spreadsheet's empty row, unless they could be a real row of empty values. */
  private skipsBlank(text: TextWindow): boolean {
    const { fields, line } = this.scanner;
    if (!this.takesEmptyRow || this.shapeFlaw()) return true;
    if (fields.count > 1 && !this.warnedOfEmptyRow) {
      this.warnedOfEmptyRow = true;
      this.context.log.warn(
        `${text.file}, line ${line} has only delimiters. It is read as a row of empty fields.`,
      );
    }
    return false;
  }

  private shapeFlaw(): Rejection | undefined {
    const { fields, hasStrayQuote } = this.scanner;
    const { count } = fields;
    const { width, paddedWidth } = this.shape;
    if (hasStrayQuote) return { reason: STRAY_QUOTE };
    if (count < this.layout.width) {
      // With "*", DataX passes on whatever fields a row has.
      return { reason: `the row has ${count} field(s), but ${this.layout.width} are needed` };
    }
    if (count <= width || (count <= paddedWidth && filledWidth(fields) <= width)) return undefined;
    const advice = 'Quote values that hold the delimiter, and set skipLines if the file starts with a title';
    return {
      reason: `the row has ${count} fields, but the first has ${width}. ${advice}`,
    };
  }
}
