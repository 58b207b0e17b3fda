import { OutputBuffer } from '../../../kernel/output-buffer.js';
import { Workspace } from '../../../kernel/workspace.js';
import type { Refuse, RowEncoder } from '../../plugin/format.js';
import type { Batch } from '../../plugin/index.js';
import { CR, LF, NO_BYTE, QUOTE, SPACE, TAB, UTF8_BOM, type Dialect } from './dialect.js';
import * as code from '../../../kernel/wasm/codes.js';

const USE_CSV = 'Set "fileFormat": "csv", which quotes such values';
const USE_TEXT = 'or "text" if the file will be read without quoting';
const REFUSALS: Record<number, string> = {
  [code.IS_NULL]: 'it is NULL. Set nullFormat',
  [code.HOLDS_SEPARATOR]: `the value holds the delimiter or a line break. ${USE_CSV}`,
  [code.EQUALS_NULL_TEXT]: `the value equals nullFormat. ${USE_CSV}, or another nullFormat`,
  [code.ESCAPES_TO_NULL_TEXT]: 'the value equals nullFormat. Set "nullFormat": "\\\\N"',
  [code.EMPTY_LIKE_NULL]: `an empty string would look like NULL. ${USE_CSV}, or another nullFormat, or "emptyAsNull": true`,
  [code.STARTS_WITH_BOM]: `a reader would drop the byte-order mark that the value starts with. ${USE_CSV}`,
  [code.STARTS_WITH_QUOTE]: `a CSV reader would drop the quote that the value starts with. ${USE_CSV}, ${USE_TEXT}`,
  [code.BLANK_LINE]: `the row would be a blank line, which a CSV reader skips. ${USE_CSV}, ${USE_TEXT}`,
};
// Its row, its column and its reason.
const NUMBERS_PER_REFUSAL = 3;

/** How values are written between delimiters. */
export interface DelimitedStyle extends Dialect {
  /** Absent if NULL cannot be written. */
  nullText?: Buffer;
  alwaysQuote: boolean;
  /** Nothing is quoted, but the job does not say so, and readers take a file for CSV by default. */
  mayBeReadAsCsv: boolean;
}

/** Writes values so that a reader with the same dialect gets them back, and refuses those it would not. */
export class DelimitedEncoder implements RowEncoder {
  readonly isReusable = true;
  private readonly output = new OutputBuffer();
  /** The first bytes of cells that may need quotes although they hold no separator. */
  private readonly oddStarts = new Uint8Array(256);

  constructor(private readonly style: DelimitedStyle) {
    const { comment, nullText, alwaysQuote } = style;
    for (const byte of [SPACE, TAB, QUOTE, UTF8_BOM[0], comment, nullText?.[0] ?? TAB])
      this.oddStarts[byte] = 1;
    if (alwaysQuote) this.oddStarts.fill(1);
  }

  encode(batch: Batch, refuse: Refuse): Buffer {
    const { rowCount } = batch;
    const { delimiter, lineBreak, nullText } = this.style;
    const width = batch.schema.length;
    const workspace = Workspace.open();
    this.setStyle(workspace);
    const oddStarts = workspace.put(this.oddStarts);
    const { rows, size } = workspace.putBatch(batch);
    const perCell = Math.max(nullText?.length ?? 0, '""'.length) + delimiter.length;
    const table = workspace.reserve(rowCount * NUMBERS_PER_REFUSAL * Int32Array.BYTES_PER_ELEMENT);
    const encoded = workspace.encode(
      size * 2 + rowCount * (width * perCell + lineBreak.length),
      (kernel, to) => kernel.encodeDelimited(...rows, ...to, oddStarts, ...table),
    ) as Buffer;

    const lines = this.output.take(workspace, encoded);
    const refusalCount = workspace.run((kernel) => kernel.refusalCount.value);
    const refusals = workspace.numbersAt(table[0], refusalCount * NUMBERS_PER_REFUSAL).slice();
    for (let at = 0; at < refusals.length; at += NUMBERS_PER_REFUSAL)
      refuse(refusals[at], refusals[at + 1], REFUSALS[refusals[at + 2]]);
    return lines;
  }

  private setStyle(workspace: Workspace): void {
    const { delimiter, lineBreak, nullText, quote, comment, backslash, alwaysQuote } = this.style;
    // A job that ends its lines in another way does so to keep newlines in values.
    const newlinesMatter = quote !== NO_BYTE || lineBreak.includes(LF) || lineBreak.includes(CR);
    workspace.run((kernel) =>
      kernel.setDelimitedStyle(
        workspace.putToken(delimiter),
        workspace.putToken(lineBreak),
        workspace.putToken(nullText),
        quote,
        comment,
        backslash,
        alwaysQuote,
        newlinesMatter,
        this.style.mayBeReadAsCsv,
      ),
    );
  }
}
