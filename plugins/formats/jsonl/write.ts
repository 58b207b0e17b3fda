import {
  formatDecimal,
  parseDecimal,
  plainNumbers,
  screened,
  textRule,
  type Column,
  type Rule,
  type Schema,
  type WantedTypes,
} from 'datax-ts/plugin';
import {
  checkHeaderWidth,
  JsonLinesEncoder,
  listedNames,
  textRules,
  toBase64,
  toIsoInstant,
  toJsonList,
  type FormatWriter,
  type RowEncoder,
  type WriteContext,
} from 'datax-ts/files';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** JSON has no NaN or Infinity, so those become strings. */
const toJsonNumber: Rule = (bytes, start, end) => {
  const text = bytes.toString('latin1', start, end);
  if (JSON_NUMBER.test(text)) return undefined;
  return /^(NaN|-?Infinity)$/.test(text) ? `"${text}"` : formatDecimal(parseDecimal(text));
};

screened(toJsonNumber, plainNumbers({ takesExponents: true }));

export class JsonlWriter implements FormatWriter {
  readonly writesNames: boolean;
  readonly wantedTypes?: WantedTypes;

  constructor(private readonly context: WriteContext) {
    const { options } = context;
    this.writesNames = !listedNames(options);
    this.wantedTypes = { keeps: (options.dateFormat ?? options.format) === undefined ? 'json' : 'all' };
  }

  check(schema: Schema): void {
    checkHeaderWidth(listedNames(this.context.options), schema);
  }

  rulesFor(column: Column): Rule[] {
    const { dateFormat, format } = this.context.options;
    if (column.type === 'bytes') return [toBase64];
    if (column.meaning === 'array') return [textRule((text) => toJsonList(text, column.elements))];
    if (column.type === 'double') return [toJsonNumber];
    if (column.temporal === 'instant' && (dateFormat ?? format) === undefined) return [toIsoInstant];
    return textRules(column, this.context);
  }

  encoder(): RowEncoder {
    const { options } = this.context;
    return new JsonLinesEncoder(options.lineDelimiter, listedNames(options));
  }
}
