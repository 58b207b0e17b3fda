import {
  DelimitedDecoder,
  everyField,
  isChosenByName,
  Layouts,
  lineBreakOf,
  linesDialect,
  NO_BYTE,
  parseColumnSpecs,
  RecordScanner,
  type ColumnSpec,
  type Dialect,
  type Layout,
  type ReadContext,
  type ReadOptions,
  type RowDecoder,
  type TextReader,
  type TextWindow,
} from 'datax-ts/files';
import {
  commentOf,
  csvDialect,
  DEFAULT_DELIMITER,
  isDelimiterConfirmed,
  likelierDelimiter,
  neededWidth,
  SAMPLED_LENGTH,
  usualWidth,
} from '../common/delimiters.js';
import {
  isPaddedTitle,
  isTooNarrow,
  mayBeTitle,
  startsWithHeader,
  type SampledRecord,
} from './first-records.js';

const SAMPLE_RECORDS = 20;
const SAMPLED_CELL_BYTES = 64;
const SEPARATOR_LINE = /^("?)sep=([^\r\n])\1(?:\r\n?|\n|$)/i;
const SEPARATOR_LINE_BYTES = 16;

type Header = SampledRecord & { names: string[] };

/** `csv`; `text`, which has no quotes; and `line`, which is `text` with one field. */
export class CsvReader implements TextReader {
  readonly hasLines = true;
  readonly namedBy = 'header';
  private readonly scanner: RecordScanner;
  private readonly specs?: ColumnSpec[];
  private readonly layouts: Layouts;
  private readonly isLines: boolean;
  private readonly hasHeader: boolean;
  private readonly skipBlank: boolean;
  /** Empty fields are real values, so a record of nothing else is a row if it has the file's width. */
  private readonly meansEmptyFields: boolean;

  constructor(private readonly context: ReadContext) {
    this.specs = parseColumnSpecs(context.options.column, (message) => context.log.warn(message));
    const { options } = context;
    const { fileFormat, maxRecordBytes, maxLineLength, csvReaderConfig: config = {} } = options;
    this.isLines = fileFormat === 'line';
    this.hasHeader = options.skipHeader || (this.specs?.some(isChosenByName) ?? false);
    this.skipBlank = config.skipEmptyRecords ?? !this.isLines;
    this.meansEmptyFields = fileFormat === 'text' || options.nullFormat === '';
    const skipEmpty = config.skipEmptyRecords ?? (this.skipBlank && !this.meansEmptyFields);
    this.scanner = new RecordScanner(dialectOf(options), { skipEmpty, maxRecordBytes, maxLineLength });
    this.layouts = new Layouts(context, { blankIsNull: true, mayHaveHeader: true });
  }

  skipTo(text: TextWindow, offset: number): boolean {
    return this.scanner.skipTo(text, offset);
  }

  async openText(text: TextWindow): Promise<RowDecoder | undefined> {
    const { scanner, context, specs } = this;
    if (context.options.fileFormat === 'csv') await this.skipSeparatorLine(text);
    const top = this.hasHeader ? await this.takeHeader(text) : undefined;
    const anyRecords = await scanner.peek(text, SAMPLE_RECORDS, () =>
      this.skipBlank && scanner.start === scanner.end
        ? undefined
        : this.describe(text, mayBeTitle(top, scanner.fields.count)),
    );
    const records = anyRecords.filter((record) => record.filledWidth > 0);
    const first = top ?? records.at(0) ?? anyRecords.at(0);
    if (!first) return specs && this.withoutRecords(specs, text);

    const sample = top ? [top, ...records] : records;
    if (!this.isLines && sample.length > 0) {
      this.checkDelimiter(text, sample);
      this.checkQuotes(text, sample);
    }
    const header = top && !this.isMereTitle(text, top, records) ? top : undefined;
    const widths = records.filter(({ isOverlong }) => !isOverlong).map(({ width }) => width);
    const usual = usualWidth(widths, header?.width ?? (specs ? neededWidth(specs) : first.width));
    // The header alone may end in a delimiter, and so may the rows alone.
    const width = header && (usual > header.width || usual < header.filledWidth) ? header.width : usual;
    const names = header?.names ?? (this.isLines ? ['line'] : []);
    const layout = this.layouts.forHeader(specs ?? everyField(width), names, (message) =>
      text.problem(first.line, message),
    );
    if (!context.options.allowRaggedRows && widths.length > 0 && Math.max(...widths) < layout.width) {
      const problem = specs
        ? `"column" needs ${layout.width}. Check fieldDelimiter, and that "index" counts from 0`
        : `the header has ${layout.width}. Check fieldDelimiter and skipLines, or set "allowRaggedRows": true`;
      throw text.problem(records[0].line, `the rows have ${usual} field(s), but ${problem}`);
    }
    if (!this.isLines) this.notePadding(records, layout);

    return new DelimitedDecoder(scanner, layout, context, {
      width: Math.max(width, layout.width),
      paddedWidth: Math.max(usual, header?.width ?? 0),
      skipBlank: this.skipBlank,
      meansEmptyFields: this.meansEmptyFields,
    });
  }

  /** An empty file still has the job's columns, from which a writer may create a table. */
  private withoutRecords(specs: ColumnSpec[], text: TextWindow): RowDecoder {
    const names = [...new Set(specs.filter(isChosenByName).map(({ name }) => name))];
    const placed = specs.map((spec, column) => ({ ...spec, name: spec.name ?? `column${column}` }));
    const { schema } = this.layouts.forHeader(placed, names, (message) => text.problem(1, message));
    return { schema, decode: () => undefined };
  }

  /** Excel takes a first line such as `sep=;` for the delimiter. */
  private async skipSeparatorLine(text: TextWindow): Promise<void> {
    if (text.end - text.at < SEPARATOR_LINE_BYTES) await text.more();
    const head = text.bytes.toString('utf8', text.at, Math.min(text.end, text.at + SEPARATOR_LINE_BYTES));
    const match = SEPARATOR_LINE.exec(head);
    if (!match) return;
    const [line, , stated] = match;
    if (stated !== this.scanner.dialect.delimiter.toString()) {
      const shown = JSON.stringify(stated);
      throw text.problem(text.line, `the file states the delimiter ${shown}. Set "fieldDelimiter": ${shown}`);
    }
    text.at += Buffer.byteLength(line);
    text.line++;
  }

  private describe(text: TextWindow, withCells: boolean): SampledRecord {
    const { scanner } = this;
    const { line, start, end, fields } = scanner;
    // The encoding comes first: in the wrong one, all else may look wrong too.
    scanner.badBytes(text, this.context.options);
    this.checkLineBreak(text);
    const cellAt = (field: number): string => {
      const from = fields.spans[field * 2];
      const to = fields.spans[field * 2 + 1];
      return text.bytes.toString('utf8', from, Math.min(to, from + SAMPLED_CELL_BYTES)).trim();
    };
    return {
      line,
      text: text.bytes.toString('utf8', start, Math.min(end, start + SAMPLED_LENGTH)),
      width: fields.count,
      filledWidth: scanner.isBlank ? 0 : Math.max(1, fields.filledCount),
      cells: Array.from({ length: withCells ? fields.count : 0 }, (_, field) => cellAt(field)),
      isOverlong: scanner.isOverlong,
      padded: fields.padded(text.bytes),
    };
  }

  /** The first record that is not blank. As in DataX, it may start like a comment. */
  private async takeHeader(text: TextWindow): Promise<Header | undefined> {
    const { fields } = this.scanner;
    const nameAt = (field: number): string =>
      text.isUtf8(fields.spans[field * 2], fields.spans[field * 2 + 1])
        ? this.scanner.fieldText(text, field)
        : '';
    for (;;) {
      const header = await this.scanner.take(text, () => ({
        ...this.describe(text, true),
        names: Array.from({ length: fields.count }, (_, field) => nameAt(field)),
      }));
      if (header?.filledWidth !== 0) return header;
    }
  }

  /** DataX jobs also use skipHeader to pass a title. It is refused wherever it could be mistaken for the header. */
  private isMereTitle(text: TextWindow, top: Header, records: SampledRecord[]): boolean {
    const { specs } = this;
    if (specs?.some(isChosenByName)) return false;
    const isNarrow = isTooNarrow(top, records);
    if (!isNarrow && !isPaddedTitle(top, records)) return false;
    if (specs && !startsWithHeader(records)) {
      if (!isNarrow) return false;
      if (neededWidth(specs) > top.width || this.context.options.allowRaggedRows) return true;
    }
    const widest = Math.max(...records.map((record) => record.filledWidth));
    const problem = `the header names ${top.cells.filter(Boolean).length} field(s), but the rows have ${widest}`;
    const otherwise = specs ? '' : '. Otherwise list the columns by "index"';
    throw text.problem(top.line, `${problem}. If it is a title, set skipLines${otherwise}`);
  }

  /** Under a line delimiter that it lacks, a whole file would be one record. */
  private checkLineBreak(text: TextWindow): void {
    const { dialect, line, start, end } = this.scanner;
    if (dialect.lineBreak.length === 0 || line > 1 || !text.ended || text.at < text.end) return;
    const record = text.bytes.subarray(start, text.at);
    if (record.includes(dialect.lineBreak) || !record.subarray(0, end - start).includes('\n')) return;
    const shown = JSON.stringify(dialect.lineBreak.toString());
    const advice = 'Correct or remove lineDelimiter or csvReaderConfig.recordDelimiter';
    throw text.problem(line, `the file has several lines, but no ${shown}. ${advice}`);
  }

  private checkDelimiter(text: TextWindow, sample: SampledRecord[]): void {
    const { specs } = this;
    const { dialect } = this.scanner;
    const { options, log } = this.context;
    const other = likelierDelimiter(sample, dialect);
    if (!other) return;
    const [{ line, width }] = sample;
    const [shown, declared] = [other, dialect.delimiter.toString()].map((sign) => JSON.stringify(sign));
    const problem = `the fields seem to be separated by ${shown}, not ${declared}. Set "fieldDelimiter": ${shown}`;
    const mismatches = specs
      ? specs.some((spec) => (isChosenByName(spec) ? width === 1 : (spec.index ?? 0) >= width))
      : width === 1 || sample.some((record) => record.width !== width);
    if (mismatches)
      throw text.problem(line, specs ? problem : `${problem}, or list the columns if they are not`);
    if (!isDelimiterConfirmed(options, specs))
      throw text.problem(line, `${problem}, or ${declared} if that is right`);
    const wanted = width === 1 ? 'whole lines are wanted' : `${shown} is part of the values`;
    log.warn(`${text.problem(line, problem).message} unless ${wanted}.`);
  }

  /** DataX reads `text` like CSV, so a job may say `text` of a file that quotes every field. */
  private checkQuotes(text: TextWindow, [first, ...rest]: SampledRecord[]): void {
    const { quote, delimiter } = this.scanner.dialect;
    if (quote !== NO_BYTE || this.context.options.csvReaderConfig?.useTextQualifier !== undefined) return;
    const isQuoted = (record: SampledRecord): boolean =>
      record.width > 1 && record.text.split(delimiter.toString()).every((field) => /^".*"$/s.test(field));
    if (!isQuoted(first) || !(this.hasHeader || (rest.length > 0 && rest.every(isQuoted)))) return;
    const advice = 'Read it as csv, or set csvReaderConfig.useTextQualifier to false to keep them';
    throw text.problem(
      first.line,
      `every field is in quotes, which are plain text in this format. ${advice}`,
    );
  }

  private notePadding(records: SampledRecord[], { sources, takesAnyText }: Layout): void {
    const { options, log } = this.context;
    if (options.csvReaderConfig?.trimWhitespace !== undefined) return;
    const padded = new Set(records.flatMap((record) => record.padded));
    if (!sources.some((field, column) => takesAnyText[column] && padded.has(field))) return;
    log.warn(
      'Spaces around unquoted values are kept, where DataX removes them. Set csvReaderConfig.trimWhitespace to choose.',
    );
  }
}

function dialectOf(options: ReadOptions): Dialect {
  const { fileFormat, fieldDelimiter = DEFAULT_DELIMITER, csvReaderConfig: config = {} } = options;
  const { useTextQualifier = fileFormat === 'csv' || config.textQualifier !== undefined } = config;
  const lineBreak = lineBreakOf(options);
  const dialect =
    fileFormat === 'line'
      ? linesDialect(lineBreak)
      : csvDialect({ ...config, useTextQualifier }, fieldDelimiter, lineBreak);
  return { ...dialect, comment: config.useComments ? commentOf(config) : NO_BYTE };
}
