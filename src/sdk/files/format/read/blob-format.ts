import { DataxError, type Batch, type Schema } from '../../../plugin/index.js';
import { linesDialect } from '../text/dialect.js';
import type { TextWindow } from '../text/window.js';
import { isChosenByName, type ColumnSpec } from './column-specs.js';
import { Fields, QUOTED } from './fields.js';
import type { InputFormat, Reject, RowDecoder } from './format.js';
import { placeColumns } from './header.js';
import { Layout } from './layout.js';
import type { ReadContext } from './options.js';
import { RowCollector } from './row-collector.js';
import { RecordScanner } from './scanner.js';

/** Each file is one row with one field, its bytes. */
export class BlobFormat implements InputFormat, RowDecoder {
  readonly isBinary = true;
  readonly scanner: RecordScanner;
  readonly schema: Schema;
  private readonly layout: Layout;
  private readonly isText: boolean;

  constructor(
    private readonly context: ReadContext,
    specs: ColumnSpec[] = [{ type: { type: 'bytes' }, index: 0 }],
  ) {
    const refusal = new DataxError(
      'CONFIG',
      'a blob has one field, so "column" can have only {"index": 0}, values and metas',
    );
    if (specs.some((spec) => isChosenByName(spec) || spec.index)) throw refusal;
    this.scanner = new RecordScanner(linesDialect(), {
      skipEmpty: false,
      maxRecordBytes: context.options.maxRecordBytes,
    });
    this.layout = new Layout(
      placeColumns(specs, ['body'], () => refusal),
      context,
    );
    this.schema = this.layout.schema;
    this.isText = specs.some(({ index, type }) => index === 0 && type.type !== 'bytes');
  }

  open(): Promise<RowDecoder> {
    return Promise.resolve(this);
  }

  decode(text: TextWindow, reject: Reject): Batch | undefined {
    const { maxRecordBytes } = this.context.options;
    const { at: start, end } = text;
    if (end - start > maxRecordBytes)
      throw text.problem(
        1,
        `the file is larger than maxRecordBytes (${maxRecordBytes}). Raise it to read on`,
        'RECORD_SIZE',
      );
    if (!text.ended || start === end) return undefined;
    if (this.isText && !text.isUtf8(start, end))
      throw text.problem(1, 'the file is not UTF-8 text. Give its column the type bytes');
    const fields = new Fields();
    fields.set(fields.count++, start, end, QUOTED);
    const rows = new RowCollector(this.layout, text, start);
    rows.add(fields, { line: 1, start });
    text.at = end;
    return rows.finish(reject);
  }
}
