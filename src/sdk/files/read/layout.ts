import { uniqueNames } from '../../../record/column.js';
import { NumberFormat } from '../../../record/number-format.js';
import type { ReadContext } from '../../plugin/format.js';
import {
  BadValue,
  chooseCast,
  DataxError,
  type Column,
  type ColumnRules,
  type ColumnSettings,
  type Rule,
  type Schema,
} from '../../plugin/index.js';
import { withDeclaredTypes } from '../infer/declared-types.js';
import { placeColumns, type ColumnSpec, type Meta, type PlacedSpec } from './column-specs.js';
import { nullTextsOf } from './row-files.js';

export const CONSTANT = -1;

/** How a format spells its values. */
interface Spelling {
  /** How `bytes` are stored, if `byteEncoding` does not decide. */
  bytes?: 'base64' | 'raw';
  /** It cannot tell a missing number from empty text. */
  blankIsNull?: boolean;
  /** A first row that is dirty may be a header. */
  mayHaveHeader?: boolean;
}

type TextSpelling = Pick<Column, 'format' | 'numberFormat' | 'blankIsNull' | 'byteEncoding'>;

/** How the fields of a record become the columns of a row. */
export class Layout {
  readonly schema: Schema;
  /** The columns of `schema` as strings, before their rules have run. */
  readonly textSchema: Schema;
  readonly rules: ColumnRules[];
  /** For each column its field, or `CONSTANT`. */
  readonly sources: Int32Array;
  /** The text of each constant that is not NULL. */
  readonly constants: (Buffer | undefined)[];
  readonly metas: (Meta | undefined)[];
  readonly nullTexts: Buffer[];
  /** @internal For each column, how its text spells a value. */
  readonly spellings: TextSpelling[];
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
    /** @internal */
    readonly context: ReadContext,
    { bytes, blankIsNull = false, mayHaveHeader = false }: Spelling,
  ) {
    const { options, columnSettings } = context;
    const base64 = options.byteEncoding === 'base64' || bytes === 'base64';
    // A job that neither lists types nor asks for them takes JSON's strings as they are.
    const mayBeBase64 = options.byteEncoding === 'base64' || (base64 && options.isAuto === true);
    this.mayHaveHeader = mayHaveHeader;
    const names = namesOf(specs, context);
    const nullTexts = nullTextsOf(options);
    this.nullTexts = nullTexts.map((text) => Buffer.from(text));
    this.spellings = specs.map(({ format, index, numberFormat: own }) => {
      const numberFormat = own ?? (index === undefined ? undefined : options.numberFormat);
      return {
        ...(format !== undefined && { format }),
        ...(numberFormat !== undefined && { numberFormat: NumberFormat.of(numberFormat).example }),
        ...(blankIsNull && { blankIsNull }),
        ...(mayBeBase64 && index !== undefined && { byteEncoding: 'base64' as const }),
      };
    });
    this.schema = specs.map(({ type }, column) => ({
      name: names[column],
      ...type,
      // A writer may still have to cast such text.
      ...(type.type === 'string' && this.spellings[column]),
    }));
    this.textSchema = names.map((name) => ({ name, type: 'string' }));
    this.rules = this.schema.map((column, index) => ({
      rules:
        bytes === 'raw' && column.type === 'bytes'
          ? []
          : valueRules(column, columnSettings, base64, this.spellings[index]),
    }));
    this.metas = specs.map(({ meta }) => meta);
    this.numbersRows = this.metas.some((meta) => meta === 'line' || meta === 'offset');
    this.sources = Int32Array.from(specs, ({ index }) => index ?? CONSTANT);
    this.takesAnyText = this.schema.map(({ type }) => type === 'string' || type === 'bytes');
    this.width = this.sources.reduce((most, field) => Math.max(most, field + 1), 0);
    this.constants = specs.map(({ value }, column) => {
      if (value === undefined || nullTexts.includes(value)) return undefined;
      if (accepts(this.rules[column].rules, Buffer.from(value))) return Buffer.from(value);
      throw new DataxError('CONFIG', `column[${column}] has the value "${value}", which is not of its type`);
    });
  }

  /** Whether a field's text is NULL or a value of this column. */
  takes(column: number, text: string): boolean {
    const bytes = Buffer.from(text);
    return this.nullTexts.some((one) => one.equals(bytes)) || accepts(this.rules[column].rules, bytes);
  }

  hasNumberFormat(column: number): boolean {
    return this.spellings[column].numberFormat !== undefined;
  }

  /** The names of a header that no column reads. */
  unreadOf(header: string[]): string[] {
    const read = new Set(this.sources);
    return header.filter((name, field) => !read.has(field) && name.trim() !== '');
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

  constructor(
    private readonly context: ReadContext,
    private readonly spelling: Spelling,
  ) {}

  /** The layout for a file with this header, which is empty if it has none. `problem` makes the error for a missing name. */
  forHeader(specs: ColumnSpec[], header: string[], problem: (message: string) => DataxError): Layout {
    return this.of(withDeclaredTypes(placeColumns(specs, header, problem), this.context));
  }

  of(specs: PlacedSpec[]): Layout {
    const key = JSON.stringify(specs);
    const layout = this.known.get(key) ?? new Layout(specs, this.context, this.spelling);
    this.known.set(key, layout);
    return layout;
  }
}

/** Most targets take names in any case for one. JSON that is copied as it stands keeps its keys. */
function namesOf(specs: PlacedSpec[], { options, log }: ReadContext): string[] {
  const given = specs.map(({ name }) => name);
  const names = uniqueNames(given, { byCase: specs.every(({ type }) => type.meaning === 'json') });
  for (const [column, name] of given.entries())
    if (options.isAuto && name !== names[column])
      log.warn(`The column "${name}" is read as "${names[column]}", since an earlier one has such a name.`);
  return names;
}

/** The rules that turn a field's text into a value of `column`. */
export function valueRules(
  column: Column,
  settings: ColumnSettings,
  base64: boolean,
  text: TextSpelling,
): Rule[] {
  const byteEncoding = base64 ? 'base64' : undefined;
  return chooseCast({ name: column.name, type: 'string', byteEncoding, ...text }, column, settings);
}

/** `MM/dd/yyyy` for `dd/MM/yyyy` and the reverse. Undefined for a pattern that nobody gets the wrong way round. */
function withDayAndMonthSwapped(format = ''): string | undefined {
  const swapped = format.replace(/^(dd?|MM?)([^A-Za-z']*)(dd?|MM?)(?![dM])/, '$3$2$1');
  return swapped === format ? undefined : swapped;
}

export function accepts(rules: Rule[], bytes: Buffer): boolean {
  try {
    for (const rule of rules) {
      const cell = rule(bytes, 0, bytes.length, 0);
      if (cell === null) break;
      if (cell !== undefined) bytes = Buffer.from(cell);
    }
    return true;
  } catch (error) {
    if (error instanceof BadValue) return false;
    throw error;
  }
}
