import { uniqueNames } from '../../../../record/column.js';
import { DataxError, type ColumnRules, type Rule, type Schema } from '../../../plugin/index.js';
import type { ColumnSpec, Meta } from './column-specs.js';
import type { ReadContext } from './options.js';
import { accepts, valueRules, withDayAndMonthSwapped } from './value-rules.js';

export const CONSTANT = -1;

/** A column whose name is settled, and whose source is an `index`, a `value` or a `meta`. */
export type PlacedSpec = ColumnSpec & { name: string };

/** How the fields of a record become the columns of a row. */
export class Layout {
  readonly schema: Schema;
  /** The same columns as strings, before their rules have run. */
  readonly textSchema: Schema;
  readonly rules: ColumnRules[];
  /** For each column its field, or `CONSTANT`. */
  readonly sources: Int32Array;
  /** The text of each constant that is not NULL. */
  readonly constants: (Buffer | undefined)[];
  readonly metas: (Meta | undefined)[];
  /** A column holds each row's line or offset. */
  readonly numbersRows: boolean;
  /** For each column, whether any text is a value of it. Only there does quoting keep `nullFormat` a value. */
  readonly takesAnyText: boolean[];
  /** The fewest fields that a record must have. */
  readonly width: number;
  readonly mayHaveHeader: boolean;
  private readonly swappedRules: (Rule[] | undefined)[] = [];

  constructor(
    private readonly specs: PlacedSpec[],
    private readonly context: ReadContext,
  ) {
    const { options, columnSettings } = context;
    const isJson = ['jsonl', 'dirty'].includes(options.fileFormat ?? '');
    const base64 = options.byteEncoding === 'base64' || isJson;
    const isBlob = options.fileFormat === 'blob';
    this.mayHaveHeader = !isJson && !isBlob;
    const names = uniqueNames(specs.map(({ name }) => name));
    // These formats cannot tell a missing number from empty text. A dirty file holds their fields as they were.
    const blankIsNull = ['csv', 'text', 'line', 'dirty'].includes(options.fileFormat ?? '');
    this.schema = specs.map(({ type, format }, column) => ({
      name: names[column],
      ...type,
      // A writer may still have to cast such text.
      ...(type.type === 'string' && format !== undefined && { format }),
      ...(type.type === 'string' && blankIsNull && { blankIsNull }),
    }));
    this.textSchema = names.map((name) => ({ name, type: 'string' }));
    this.rules = specs.map(({ format }, column) => ({
      rules:
        isBlob && this.schema[column].type === 'bytes'
          ? []
          : valueRules(this.schema[column], columnSettings, base64, { format, blankIsNull }),
    }));
    this.metas = specs.map(({ meta }) => meta);
    this.numbersRows = this.metas.some((meta) => meta === 'line' || meta === 'offset');
    this.sources = Int32Array.from(specs, ({ index }) => index ?? CONSTANT);
    this.takesAnyText = this.schema.map(({ type }) => type === 'string' || type === 'bytes');
    this.width = this.sources.reduce((most, field) => Math.max(most, field + 1), 0);
    this.constants = specs.map(({ value }, column) => {
      if (value === undefined || value === options.nullFormat) return undefined;
      if (accepts(this.rules[column].rules, Buffer.from(value))) return Buffer.from(value);
      throw new DataxError('CONFIG', `column[${column}] has the value "${value}", which is not of its type`);
    });
  }

  /** The pattern that would read a rejected date, if the column's own has day and month the wrong way round. */
  rightDateFormat(column: number, text: Buffer): string | undefined {
    const swapped = withDayAndMonthSwapped(this.specs[column].format);
    if (swapped === undefined || this.schema[column].type !== 'date') return undefined;
    this.swappedRules[column] ??= valueRules(this.schema[column], this.context.columnSettings, false, {
      format: swapped,
    });
    return accepts(this.swappedRules[column], text) ? swapped : undefined;
  }
}

/** Gives equal columns the same `Layout`, so that writers plan once for all the files that have them. */
export class Layouts {
  private readonly known = new Map<string, Layout>();

  constructor(private readonly context: ReadContext) {}

  of(specs: PlacedSpec[]): Layout {
    const key = JSON.stringify(specs);
    const layout = this.known.get(key) ?? new Layout(specs, this.context);
    this.known.set(key, layout);
    return layout;
  }
}
