import { DataxError, defineFormat, type Batch, type Schema } from 'datax-ts/plugin';
import {
  isChosenByName,
  Layouts,
  parseColumnSpecs,
  RowCollector,
  type Layout,
  type ReadContext,
  type Reject,
  type RowDecoder,
  type TextReader,
  type TextWindow,
} from 'datax-ts/files';

export default defineFormat(() => ({ reader: (context) => new BlobReader(context) }));

/** Each file is one row with one field, its bytes. */
class BlobReader implements TextReader, RowDecoder {
  readonly isBinary = true;
  readonly keepsCompressed = true;
  readonly schema: Schema;
  private readonly layout: Layout;
  private readonly isText: boolean;

  constructor(private readonly context: ReadContext) {
    const specs = parseColumnSpecs(
      context.options.column,
      (message) => context.log.warn(message),
      'bytes',
    ) ?? [{ type: { type: 'bytes' }, index: 0 }];
    const refusal = new DataxError(
      'CONFIG',
      'a blob has one field, so "column" can have only {"index": 0}, values and metas',
    );
    if (specs.some((spec) => isChosenByName(spec) || spec.index)) throw refusal;
    this.layout = new Layouts(context, { bytes: 'raw' }).forHeader(specs, ['body'], () => refusal);
    this.schema = this.layout.schema;
    this.isText = specs.some(({ index, type }) => index === 0 && type.type !== 'bytes');
  }

  openText(): Promise<RowDecoder> {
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
    const rows = new RowCollector(this.layout, text, end - start);
    rows.add([text.bytes.subarray(start, end)], { line: 1, start });
    text.at = end;
    return rows.finish(reject);
  }
}
