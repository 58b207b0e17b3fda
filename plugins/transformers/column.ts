import {
  BadValue,
  chooseCast,
  convertOrReport,
  DataxError,
  type Column,
  type ColumnRules,
  type PluginContext,
  type Rule,
  type Schema,
  type Transformer,
} from 'datax-ts/plugin';

const UNTOUCHED: ColumnRules = { rules: [] };

/** The keys of DataX's transformers. */
export interface ColumnOptions {
  columnIndex: number;
  paras: string[];
}

export function chosenColumn(schema: Schema, { columnIndex }: ColumnOptions): Column {
  if (columnIndex < schema.length) return schema[columnIndex];
  throw new DataxError(
    'SCHEMA',
    `columnIndex is ${columnIndex}, but the rows have ${schema.length} column(s), counted from 0`,
    { schemaMismatch: true },
  );
}

export function refuseParas({ paras }: ColumnOptions, expected: string): never {
  throw new DataxError('CONFIG', `paras must be ${expected}, not ${JSON.stringify(paras)}`);
}

export function countIn(text: string): number | undefined {
  return /^\s*\+?\d{1,9}\s*$/.test(text) ? Number(text) : undefined;
}

/** Java counts UTF-16 units, and would turn what is left of a character into "?". */
export function whole(text: string): string {
  if (!text.isWellFormed()) throw new BadValue('the cut falls inside a character that counts as two');
  return text;
}

export function assertStart(start: number, text: string): void {
  if (start > text.length)
    throw new BadValue(`the start ${start} lies past the end of the value, at ${text.length}`);
}

/** Replaces one column by text. With `nullIsEmpty`, the rule takes NULL as empty text. The other columns are not touched. */
export function rewriteColumn(
  { options, columnSettings }: PluginContext<ColumnOptions>,
  rule: Rule,
  nullIsEmpty = false,
): Transformer {
  const { columnIndex } = options;
  const plans = new WeakMap<Schema, { schema: Schema; columns: ColumnRules[] }>();
  function plan(input: Schema): { schema: Schema; columns: ColumnRules[] } {
    const known = plans.get(input);
    if (known) return known;
    const source = chosenColumn(input, options);
    const text: Column = { name: source.name, type: 'string', nullable: source.nullable };
    const own = {
      rules: [...chooseCast(source, text, columnSettings), rule],
      ...(nullIsEmpty && ofEmptyText(rule)),
    };
    // A key that is rewritten may no longer be unique.
    const others =
      source.keyIndex === undefined ? input : input.map((column) => ({ ...column, keyIndex: undefined }));
    const made = {
      schema: others.with(columnIndex, text),
      columns: input.map((_, column) => (column === columnIndex ? own : UNTOUCHED)),
    };
    plans.set(input, made);
    return made;
  }
  return {
    columns: (input) => plan(input).schema,
    batch(input, dirty) {
      const { schema, columns } = plan(input.schema);
      return convertOrReport(input, schema, columns, { dirty });
    },
  };
}

function ofEmptyText(rule: Rule): Pick<ColumnRules, 'ofNull' | 'onNull'> {
  try {
    return { ofNull: (rule(Buffer.alloc(0), 0, 0, 0) as string | Buffer).toString() };
  } catch (error) {
    if (error instanceof BadValue) return { onNull: error };
    throw error;
  }
}
