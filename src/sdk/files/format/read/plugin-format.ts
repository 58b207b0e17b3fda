import { basename } from 'node:path';
import {
  BatchBuilder,
  convertBatch,
  DataxError,
  type Batch,
  type Cell,
  type Format,
  type FormatParser,
  type Schema,
} from '../../../plugin/index.js';
import { linesDialect } from '../text/dialect.js';
import type { TextWindow } from '../text/window.js';
import type { ColumnSpec } from './column-specs.js';
import type { InputFormat, Reject, RowDecoder } from './format.js';
import { placeColumns } from './header.js';
import { CONSTANT, Layouts, type Layout } from './layout.js';
import type { ReadContext } from './options.js';
import { RecordScanner } from './scanner.js';

/** Reads files with a format plugin's parser. A record's number serves as its line. */
export class PluginFormat implements InputFormat {
  readonly isBinary?: boolean;
  /** Only for `skipLines`. */
  readonly scanner: RecordScanner;
  private readonly layouts: Layouts;

  constructor(
    private readonly context: ReadContext,
    private readonly format: Format,
    private readonly specs?: ColumnSpec[],
  ) {
    const { fileFormat, maxRecordBytes } = context.options;
    if (!format.parser)
      throw new DataxError('CONFIG', `the format ${fileFormat} cannot be read: it has no "parser"`);
    this.isBinary = format.isBinary;
    this.scanner = new RecordScanner(linesDialect(), { skipEmpty: false, maxRecordBytes });
    this.layouts = new Layouts(context);
  }

  async open(text: TextWindow): Promise<RowDecoder | undefined> {
    const parser = this.format.parser?.() as FormatParser;
    let { columns } = this.format;
    while (parser.header) {
      const header =
        text.at < text.end ? parser.header(text.bytes.subarray(text.at, text.end), text.ended) : undefined;
      if (header) {
        [columns, text.at] = [header.columns, text.at + header.length];
        text.line++;
        break;
      }
      assertMayGoOn(text, this.context);
      if (!(await text.more())) return undefined;
    }
    if (!columns)
      throw new DataxError(
        'PLUGIN',
        `the format ${this.context.options.fileFormat} must have "columns", or parse a header`,
      );
    const specs =
      this.specs ?? columns.map(({ type, temporal }, index) => ({ type: { type, temporal }, index }));
    const names = columns.map(({ name }) => name);
    const layout = this.layouts.of(placeColumns(specs, names, (message) => text.problem(1, message)));
    if (layout.width > columns.length)
      throw text.problem(1, `"column" needs ${layout.width} fields, but there are ${columns.length}`);
    return new PluginDecoder(parser, layout, columns.length, this.context);
  }
}

class PluginDecoder implements RowDecoder {
  readonly schema: Schema;

  constructor(
    private readonly parser: FormatParser,
    private readonly layout: Layout,
    private readonly width: number,
    private readonly context: ReadContext,
  ) {
    this.schema = layout.schema;
  }

  decode(text: TextWindow, reject: Reject, maxRows = Infinity): Batch | undefined {
    const { layout, width } = this;
    const { fileFormat } = this.context.options;
    const [bytes, first] = [text.bytes.subarray(0, text.end), text.at];
    const builder = new BatchBuilder(layout.textSchema, text.end - first);
    const [lines, errors] = [[] as number[], new Map<number, string>()];
    for (; text.at < text.end && !builder.full && lines.length < maxRows; text.line++) {
      const record = this.parser.record(bytes, text.at, text.ended);
      if (!record) break;
      const { end, fields, error } = record;
      if (!(end > text.at && end <= text.end))
        throw new DataxError(
          'PLUGIN',
          `${fileFormat}, record: the end ${end} does not lie after the start, within the bytes`,
        );
      if (fields && fields.length !== width && error === undefined)
        throw new DataxError(
          'PLUGIN',
          `${fileFormat}, record: it has ${fields.length} field(s), but there are ${width} column(s)`,
        );
      const flaw =
        error ??
        (this.context.format?.isBinary || text.isUtf8(text.at, end)
          ? undefined
          : `the bytes are not valid ${this.context.options.encoding}`);
      if (flaw !== undefined) errors.set(lines.length, flaw);
      if (fields ?? flaw !== undefined) {
        builder.addRow(
          Array.from(layout.sources, (source, column) =>
            source === CONSTANT ? constantOf(layout, column, text) : (fields?.[source] ?? null),
          ),
        );
        lines.push(text.line);
      }
      text.at = end;
    }
    const texts = builder.finish(undefined, (row) => ({ file: text.file, line: lines[row] }));
    if (text.at === first) {
      texts.memory.release();
      return void assertMayGoOn(text, this.context);
    }
    for (const [row, reason] of errors) reject(texts, row, { reason });
    const sound = texts.filter((row) => !errors.has(row));
    const { batch, rejected } = convertBatch(sound, layout.schema, layout.rules);
    for (const [row, rejection] of rejected) reject(sound, row, rejection);
    return batch;
  }
}

function constantOf({ metas, constants }: Layout, column: number, text: TextWindow): Cell {
  const meta = metas[column];
  if (!meta) return constants[column] ?? null;
  return String(
    { file: text.path, basename: basename(text.path), line: text.line, offset: text.offset }[meta],
  );
}

/** For when the parser has asked for more bytes. */
function assertMayGoOn(text: TextWindow, { options }: ReadContext): void {
  if (text.ended && text.at < text.end)
    throw text.problem(text.line, `the file ends within a record of the format ${options.fileFormat}`);
  if (text.end - text.at > options.maxRecordBytes)
    throw text.problem(
      text.line,
      `a record is longer than maxRecordBytes (${options.maxRecordBytes})`,
      'RECORD_SIZE',
    );
}
