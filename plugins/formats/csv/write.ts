import {
  BatchBuilder,
  DataxError,
  screened,
  shortTexts,
  type Cell,
  type Column,
  type Rule,
  type Schema,
  type WantedTypes,
} from 'datax-ts/plugin';
import {
  checkHeaderWidth,
  DelimitedEncoder,
  linesDialect,
  listedNames,
  NO_BYTE,
  plainScale,
  textRules,
  toIsoInstant,
  type DelimitedStyle,
  type Dialect,
  type FormatWriter,
  type RowEncoder,
  type WriteContext,
  type WriteOptions,
} from 'datax-ts/files';
import { csvDialect } from '../common/delimiters.js';

export interface CsvKeys {
  emptyAsNull?: boolean;
  escapeFormulas: boolean;
  utcInstants?: boolean;
}

const FORMULA_STARTS = Buffer.from('=+-@\t\r');

const escapeFormula: Rule = (bytes, start, end) =>
  end > start && FORMULA_STARTS.includes(bytes[start]) && plainScale(bytes, start, end) < 0
    ? `'${bytes.toString('utf8', start, end)}`
    : undefined;

const emptyToNull: Rule = (_bytes, start, end) => (end === start ? null : undefined);
screened(emptyToNull, shortTexts(Infinity, { emptyIsNull: true }));

/** `csv`, which quotes; `text`, which does not; and `line`, which is `text` with one column. */
export class CsvWriter implements FormatWriter {
  readonly head?: Buffer;
  readonly headerOf?: (schema: Schema) => Buffer;
  readonly wantedTypes?: WantedTypes;
  private readonly style: DelimitedStyle;

  constructor(private readonly context: WriteContext<CsvKeys>) {
    const { options } = context;
    // Only a pattern for dates makes a value's text depend on its type.
    if ((options.dateFormat ?? options.format) === undefined) this.wantedTypes = { keeps: 'none' };
    const isLines = options.fileFormat === 'line';
    const nullFormat = options.nullFormat ?? (isLines ? undefined : 'null');
    this.style = {
      ...dialectOf(options),
      nullText: nullFormat === undefined ? undefined : Buffer.from(nullFormat),
      alwaysQuote: options.csvWriterConfig?.forceQualifier ?? false,
      mayBeReadAsCsv: options.fileFormat === undefined,
    };
    const { delimiter, lineBreak, quote, nullText } = this.style;
    const cutsNull = (sign: Buffer): boolean =>
      nullText !== undefined &&
      sign.length > 0 &&
      Buffer.concat([nullText, sign]).indexOf(sign) < nullText.length;
    if ([delimiter, lineBreak].some(cutsNull) || nullText?.[0] === quote)
      throw new DataxError(
        'CONFIG',
        'nullFormat must not hold a delimiter or start with the quote character',
      );
    const names = listedNames(options);
    if (names) this.head = this.headerLine(names);
    if (options.header === true) this.headerOf = (schema) => this.encodedLine(schema.map(({ name }) => name));
  }

  check(schema: Schema): void {
    const { options } = this.context;
    if (options.fileFormat === 'line' && schema.length !== 1)
      throw new DataxError('SCHEMA', `the line format takes one column, but the rows have ${schema.length}`);
    const names = listedNames(options);
    checkHeaderWidth(names && this.fieldsOf(names), schema);
  }

  rulesFor(column: Column): Rule[] {
    const { escapeFormulas, emptyAsNull, utcInstants, dateFormat, format } = this.context.options;
    if (column.temporal === 'instant' && utcInstants && (dateFormat ?? format) === undefined)
      return [toIsoInstant];
    const rules =
      escapeFormulas && column.type === 'string' ? [escapeFormula] : textRules(column, this.context);
    const mayBeEmpty = column.type === 'string' || column.type === 'bytes';
    return emptyAsNull && mayBeEmpty ? [emptyToNull, ...rules] : rules;
  }

  encoder(): RowEncoder {
    return new DelimitedEncoder(this.style);
  }

  /** Some DataX jobs give the whole line as one name, which holds where nothing is quoted. */
  private fieldsOf(names: string[]): string[] {
    const delimiter = this.style.delimiter.toString();
    return this.style.quote === NO_BYTE && delimiter ? names.join(delimiter).split(delimiter) : names;
  }

  /** Without quoting, the job's own names are written as they are. */
  private headerLine(names: string[]): Buffer {
    const { delimiter, lineBreak, quote } = this.style;
    if (quote !== NO_BYTE) return this.encodedLine(names);
    if (names.some((name) => name.includes(lineBreak.toString())))
      throw new DataxError('CONFIG', 'header must be one line, but a name holds the line delimiter');
    return Buffer.from(this.withoutFormulas(names).join(delimiter.toString()) + lineBreak.toString());
  }

  private encodedLine(names: string[]): Buffer {
    const builder = new BatchBuilder(names.map((name) => ({ name, type: 'string' })));
    builder.addRow(this.withoutFormulas(names));
    return new DelimitedEncoder(this.style).encode(builder.finish(), (_row, column, reason) => {
      throw new DataxError(
        'CONFIG',
        `header cannot hold the name ${JSON.stringify(names[column])}: ${reason}`,
      );
    });
  }

  private withoutFormulas(names: string[]): Cell[] {
    return names.map((name) => {
      const bytes = Buffer.from(name);
      return (this.context.options.escapeFormulas && escapeFormula(bytes, 0, bytes.length, 0)) || name;
    });
  }
}

function dialectOf({
  fileFormat,
  fieldDelimiter = ',',
  lineDelimiter,
  csvWriterConfig = {},
}: WriteOptions): Dialect {
  if (!(csvWriterConfig.recordDelimiter ?? lineDelimiter))
    throw new DataxError('CONFIG', 'lineDelimiter is empty');
  if (fileFormat === 'line') return linesDialect(lineDelimiter);
  return csvDialect(
    fileFormat === 'csv' ? csvWriterConfig : { useTextQualifier: false },
    fieldDelimiter,
    lineDelimiter,
  );
}
