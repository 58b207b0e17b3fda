import type { Batch } from 'datax-ts/plugin';
import { OutputBuffer } from '../../kernel/output-buffer.js';
import * as code from '../../kernel/wasm/codes.js';
import { Workspace } from '../../kernel/workspace.js';
import { CR, LF, NO_BYTE, QUOTE, SPACE, TAB, UTF8_BOM } from '../text/bytes.js';
import type { Dialect } from '../text/dialect.js';
import type { Refuse, RowEncoder } from './format.js';

const USE_CSV = 'Set "fileFormat": "csv", which quotes such values';
const REFUSALS: Record<number, string> = {
  [code.IS_NULL]: 'it is NULL. Set nullFormat',
  [code.HOLDS_SEPARATOR]: `the value holds the delimiter or a line break. ${USE_CSV}`,
  [code.EQUALS_NULL_TEXT]: `the value equals nullFormat. ${USE_CSV}, or another nullFormat`,
  [code.ESCAPES_TO_NULL_TEXT]: 'the value equals nullFormat. Set "nullFormat": "\\\\N"',
};
const WARNINGS = new Map([
  [
    code.EMPTY_LIKE_NULL,
    'Empty strings and NULLs look the same in the file. Set another nullFormat, or "fileFormat": "csv".',
  ],
  [
    code.STARTS_WITH_QUOTE,
    'A value starts with a quote. To read the file back, set csvReaderConfig.useTextQualifier to false.',
  ],
  [
    code.BLANK_LINE,
    'A row is a blank line. To read the file back, set csvReaderConfig.skipEmptyRecords to false.',
  ],
]);
// Its row, its column and its reason.
const NUMBERS_PER_REFUSAL = 3;

export interface DelimitedStyle extends Dialect {
  /** Absent if NULL cannot be written. */
  nullText?: Buffer;
  alwaysQuote: boolean;
  warn(message: string): void;
}

/** Writes values so that a reader with the same dialect gets them back, and refuses those it would not. */
export class DelimitedEncoder implements RowEncoder {
  private readonly output = new OutputBuffer();
  /** The first bytes of cells that may need quotes although they hold no separator. */
  private readonly oddStarts = new Uint8Array(256);
  private warned = 0;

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
    const [refusalCount, warnings] = workspace.run((kernel) => [
      kernel.refusalCount.value,
      kernel.warnings.value,
    ]);
    const refusals = workspace.numbersAt(table[0], refusalCount * NUMBERS_PER_REFUSAL).slice();
    this.warnOf(warnings);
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
      ),
    );
  }

  private warnOf(found: number): void {
    for (const [bit, message] of WARNINGS) if (found & bit & ~this.warned) this.style.warn(message);
    this.warned |= found;
  }
}
