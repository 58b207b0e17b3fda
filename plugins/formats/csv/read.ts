import { DataxError } from 'datax-ts/plugin';
import {
  DelimitedDecoder,
  everyField,
  headOf,
  isChosenByName,
  Layouts,
  lineBreakOf,
  linesDialect,
  NO_BYTE,
  nullTextsOf,
  parseColumnSpecs,
  RecordScanner,
  windowOver,
  type ColumnSpec,
  type Dialect,
  type EmptyRows,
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
  declaredDelimiter,
  DEFAULT_DELIMITER,
  neededWidth,
  usualWidth,
} from '../common/delimiters.js';
import { DelimiterFinder } from '../common/readings.js';
import { SampleChecks } from './checks.js';
import { hasSpacedDelimiters, startsWithHeader, type SampledRecord } from '../common/first-records.js';
import { firstRecords, signsWorthTrying, tryReading, type Header } from './sampling.js';

const SEPARATOR_LINE = /^("?)sep=([^\r\n])\1(?:\r\n?|\n|$)/i;
const SEPARATOR_LINE_BYTES = 16;

/** `csv`; `text`, which has no quotes; and `line`, which is `text` with one field. */
export class CsvReader implements TextReader {
  readonly hasLines = true;
  readonly namedBy = 'header';
  /** A scanner for each delimiter that has been tried, and the one that each open text has. */
  private readonly scanners = new Map<string, RecordScanner>();
  private readonly scannerOfText = new WeakMap<TextWindow, RecordScanner>();
  private readonly specs?: ColumnSpec[];
  private readonly layouts: Layouts;
  private readonly finder: DelimiterFinder;
  private readonly isLines: boolean;
  private readonly hasHeader: boolean;
  private readonly skipBlank: boolean;
  /** Empty fields are real values, so a record of nothing else is a row if it has the file's width. */
  private readonly meansEmptyFields: boolean;
  /** Absent if each file shows its own. */
  private readonly delimiter?: string;

  constructor(private readonly context: ReadContext) {
    this.specs = parseColumnSpecs(context.options.column, (message) => context.log.warn(message));
    const { options } = context;
    const { fileFormat, csvReaderConfig: config = {} } = options;
    this.isLines = fileFormat === 'line';
    const impliesHeader = options.isAuto === true && !this.isLines;
    this.hasHeader = (options.skipHeader ?? impliesHeader) || (this.specs?.some(isChosenByName) ?? false);
    this.skipBlank = config.skipEmptyRecords ?? !this.isLines;
    this.meansEmptyFields = fileFormat === 'text' || nullTextsOf(options).includes('');
    this.delimiter = this.isLines ? '' : declaredDelimiter(options);
    this.layouts = new Layouts(context, { blankIsNull: true, mayHaveHeader: true });
    this.finder = new DelimiterFinder(context, this.specs);
    // Made at once, so that a wrong dialect is refused even if there is no file.
    this.scannerFor(this.delimiter ?? DEFAULT_DELIMITER);
  }

  skipTo(text: TextWindow, offset: number): boolean {
    const scanner = this.scannerOfText.get(text) ?? this.scannerFor(this.delimiter ?? DEFAULT_DELIMITER);
    if (!scanner.skipTo(text, offset)) return false;
    // Only the last part can tell that empty rows end the file, so no other part may end in one.
    while (scanner.next(text)) if (!scanner.isBlank) return true;
    return false;
  }

  async openText(text: TextWindow): Promise<RowDecoder | undefined> {
    const { context, specs, hasHeader, skipBlank } = this;
    const { options } = context;
    const stated = options.fileFormat === 'csv' ? await this.takeSeparatorLine(text) : undefined;
    const scanner = this.scannerFor(this.delimiter ?? stated ?? (await this.findDelimiter(text)));
    const checks = new SampleChecks(context, specs, scanner, text);
    this.scannerOfText.set(text, scanner);
    const check = (): void => checks.checkRecord();
    const found = await firstRecords(scanner, text, { specs, hasHeader, skipBlank, check });
    const { titles, top, anyRecords, records } = found;
    const first = top ?? records.at(0) ?? anyRecords.at(0);
    if (!first) return specs && this.withoutRecords(specs, text);

    const sample = top ? [top, ...records] : records;
    if (!this.isLines && sample.length > 0) {
      if (this.delimiter !== undefined) checks.checkDelimiter(sample);
      checks.checkQuotes(sample, hasHeader);
    }
    if (top && !specs && options.skipHeader === undefined) checks.checkImpliedHeader(top, records);
    if (titles) checks.checkTitles(titles, sample);
    const header = top && !checks.isMereTitle(top, records) ? top : undefined;
    const widths = records.filter(({ isOverlong }) => !isOverlong).map(({ width }) => width);
    const usual = usualWidth(widths, header?.width ?? (specs ? neededWidth(specs) : first.width));
    // The header alone may end in a delimiter, and so may the rows alone.
    const saved = header && (usual > header.width || usual < header.filledWidth) ? header.width : usual;
    const width = specs ? saved : this.withoutPadding(text, saved, header, records);
    const names = header?.names ?? (this.isLines ? ['line'] : []);
    const layout = this.layouts.forHeader(specs ?? everyField(width), names, (message) =>
      text.problem(first.line, message),
    );
    if (!options.allowRaggedRows && widths.length > 0 && Math.max(...widths) < layout.width) {
      const problem = specs
        ? `"column" needs ${layout.width}. Check fieldDelimiter, and that "index" counts from 0`
        : `the header has ${layout.width}. Check fieldDelimiter and skipLines, or set "allowRaggedRows": true`;
      throw text.problem(records[0].line, `the rows have ${usual} field(s), but ${problem}`);
    }
    checks.checkPoints(records, layout);
    const isSpaced =
      options.isAuto && header && hasSpacedDelimiters(sample, scanner.dialect.delimiter.toString());
    const trims = options.csvReaderConfig?.trimWhitespace ?? (isSpaced ? true : undefined);
    if (!this.isLines && trims === undefined) checks.notePadding(records, layout);

    const shape = {
      width: Math.max(width, layout.width),
      paddedWidth: Math.max(usual, header?.width ?? 0),
      skipBlank,
      emptyRows: this.emptyRowsOf(layout),
      trims,
    };
    return new DelimitedDecoder(scanner, layout, context, shape, header && layout.unreadOf(header.names));
  }

  private scannerFor(delimiter: string): RecordScanner {
    const { options } = this.context;
    const { maxRecordBytes, maxLineLength, csvReaderConfig: config = {} } = options;
    const skipEmpty = config.skipEmptyRecords ?? (this.skipBlank && !this.meansEmptyFields);
    const scanner =
      this.scanners.get(delimiter) ??
      new RecordScanner(dialectOf(options, delimiter), { skipEmpty, maxRecordBytes, maxLineLength });
    this.scanners.set(delimiter, scanner);
    return scanner;
  }

  private async findDelimiter(text: TextWindow): Promise<string> {
    const { specs, hasHeader, skipBlank } = this;
    const bytes = await headOf(text, hasHeader ? 2 : 1);
    const others = signsWorthTrying(bytes).filter((sign) => this.canBeDelimiter(sign));
    if (others.length === 0) return DEFAULT_DELIMITER;
    const head = await windowOver(bytes, text.file);
    const readings = [];
    for (const sign of [DEFAULT_DELIMITER, ...others])
      readings.push(await tryReading(this.scannerFor(sign), head, { specs, hasHeader, skipBlank }));
    return this.finder.choose(readings, (message) => text.problem(text.line, message));
  }

  /** The job may use a usual delimiter as its quote, or to end its lines. */
  private canBeDelimiter(sign: string): boolean {
    try {
      return this.scannerFor(sign) !== undefined;
    } catch (error) {
      if (error instanceof DataxError) return false;
      throw error;
    }
  }

  /** The width without the last columns that have neither a name nor a value, which a spreadsheet may save. */
  private withoutPadding(
    text: TextWindow,
    width: number,
    header: Header | undefined,
    records: SampledRecord[],
  ): number {
    const names = header ?? records.at(0);
    if (!names || names.filledWidth >= width) return width;
    if (!header && (this.meansEmptyFields || !startsWithHeader(records))) return width;
    const filled = Math.max(names.filledWidth, ...records.map(({ filledWidth }) => filledWidth));
    if (filled >= width) return width;
    const problem = `the last ${width - filled} column(s) have no name and no values, and are left out`;
    this.context.log.warn(
      `${text.problem(names.line, problem).message}. List the columns by "index" to keep them.`,
    );
    return filled;
  }

  private emptyRowsOf({ takesAnyText, sources }: Layout): EmptyRows {
    const { isAuto, fileFormat, csvReaderConfig } = this.context.options;
    if (isAuto && fileFormat === 'csv') return csvReaderConfig?.skipEmptyRecords ? 'skipped' : 'refusedAtEnd';
    if (this.meansEmptyFields) return 'kept';
    return takesAnyText.every((any, column) => any || sources[column] < 0) ? 'skippedAtEnd' : 'skipped';
  }

  /** An empty file still has the job's columns, from which a writer may create a table. */
  private withoutRecords(specs: ColumnSpec[], text: TextWindow): RowDecoder {
    const names = [...new Set(specs.filter(isChosenByName).map(({ name }) => name))];
    const placed = specs.map((spec, column) => ({ ...spec, name: spec.name ?? `column${column}` }));
    const { schema } = this.layouts.forHeader(placed, names, (message) => text.problem(1, message));
    return { schema, decode: () => undefined };
  }

  /** Excel takes a first line such as `sep=;` for the delimiter. */
  private async takeSeparatorLine(text: TextWindow): Promise<string | undefined> {
    if (text.end - text.at < SEPARATOR_LINE_BYTES) await text.more();
    const head = text.bytes.toString('utf8', text.at, Math.min(text.end, text.at + SEPARATOR_LINE_BYTES));
    const match = SEPARATOR_LINE.exec(head);
    if (!match) return undefined;
    const [line, , stated] = match;
    if (stated !== (this.delimiter ?? stated)) {
      const shown = JSON.stringify(stated);
      throw text.problem(text.line, `the file states the delimiter ${shown}. Set "fieldDelimiter": ${shown}`);
    }
    text.at += Buffer.byteLength(line);
    text.line++;
    return stated;
  }
}

function dialectOf(options: ReadOptions, fieldDelimiter: string): Dialect {
  const { fileFormat, csvReaderConfig: config = {} } = options;
  const { useTextQualifier = fileFormat === 'csv' || config.textQualifier !== undefined } = config;
  const lineBreak = lineBreakOf(options);
  const dialect =
    fileFormat === 'line'
      ? linesDialect(lineBreak)
      : csvDialect({ ...config, useTextQualifier }, fieldDelimiter, lineBreak);
  return { ...dialect, comment: config.useComments ? commentOf(config) : NO_BYTE };
}
