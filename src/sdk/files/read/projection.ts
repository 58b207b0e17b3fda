import { basename } from 'node:path';
import type { BlockRows, ReadContext, Reject } from '../../plugin/format.js';
import {
  BatchBuilder,
  chooseCast,
  convertBatch,
  DataxError,
  type Batch,
  type Column,
  type ColumnRules,
  type Rejection,
  type Rule,
  type Schema,
} from '../../plugin/index.js';
import { equals } from '../text/dialect.js';
import { ANY_DATE, everyField, placeColumns, type ColumnSpec, type PlacedSpec } from './column-specs.js';
import { CONSTANT, Layout, valueRules } from './layout.js';

const MOST_SHOWN = 200;

/** Consecutive rows of a batch, and where the first of them is. */
interface RowRun {
  from: number;
  to: number;
  file: string;
  line: number;
}

/** How the columns of a container become those that `column` asks for. */
export class Projection {
  readonly schema: Schema;
  readonly wanted: ReadonlySet<number>;
  /** The columns of `schema`, before their rules have run. */
  private readonly rawSchema: Schema;
  private readonly rules: ColumnRules[];
  private readonly layout: Layout;
  private readonly nullText?: Buffer;

  constructor(
    own: Schema,
    specs: ColumnSpec[] | undefined,
    private readonly context: ReadContext,
  ) {
    const { nullFormat } = context.options;
    const names = own.map(({ name }) => name);
    const placed = placeColumns(specs ?? everyField(own.length), names, mismatch, 'file');
    const layout = (this.layout = new Layout(placed, context, {}));
    if (layout.width > own.length) {
      const shown = JSON.stringify(names).slice(0, MOST_SHOWN);
      throw mismatch(`"column" has the index ${layout.width - 1}, but the file has only ${shown}`);
    }
    this.nullText = nullFormat === undefined ? undefined : Buffer.from(nullFormat);
    this.wanted = new Set(layout.sources.filter((source) => source !== CONSTANT));
    this.rawSchema = layout.textSchema.map((text, column) => {
      const source = own[layout.sources[column]] as Column | undefined;
      if (!source) return text;
      const mayBecomeNull = this.nullText && source.type === 'string';
      const format = source.type === 'string' ? layout.schema[column].format : undefined;
      return {
        ...source,
        name: text.name,
        ...(mayBecomeNull && { nullable: undefined }),
        ...(format && { format }),
      };
    });
    this.schema = this.rawSchema.map((raw, column) =>
      keepsType(raw, placed[column]) ? raw : layout.schema[column],
    );
    this.rules = this.rawSchema.map((raw, column) => ({
      rules: this.cast(raw, this.schema[column], placed[column].format),
    }));
  }

  /** The result has memory of its own. Rows that are left out are reported in order. */
  apply(block: BlockRows, run: RowRun, reject: Reject): Batch {
    const raw = this.pick(block, run);
    const flawOf = (row: number): Rejection | undefined => block.rejected?.get(run.from + row);
    const converted = convertBatch(raw, this.schema, this.rules);
    if (converted.rejected.size === 0 && !block.rejected?.size) return converted.batch;
    for (let row = 0; row < raw.rowCount; row++) {
      const rejection = flawOf(row) ?? converted.rejected.get(row);
      if (rejection) reject(raw, row, rejection);
    }
    return converted.batch.filter((row) => !flawOf(converted.sourceRow(row)));
  }

  private cast(from: Column, to: Column, format?: string): Rule[] {
    const { columnSettings, options } = this.context;
    if (from === to) return [];
    const isText = from.type === 'string' || from.type === 'bytes';
    // With a format, the digits of an integer spell a date, as in 20240229. Without, they count milliseconds.
    const spellsDate = from.type === 'long' && to.type === 'date' && format !== undefined;
    if (!isText && !spellsDate) return chooseCast(from, { ...to, format }, columnSettings);
    // Older writers do not mark their text as such.
    const toText = chooseCast(from, { name: from.name, type: 'string' }, columnSettings);
    return [
      ...toText,
      ...valueRules(to, columnSettings, options.byteEncoding === 'base64', {
        format,
        blankIsNull: from.blankIsNull,
      }),
    ];
  }

  private pick({ batch, offset }: BlockRows, { from, to, file, line }: RowRun): Batch {
    const { rawSchema, nullText } = this;
    const { sources, metas, constants } = this.layout;
    const { bytes, offsets } = batch;
    const isWhole = to - from === batch.rowCount;
    const builder = new BatchBuilder(rawSchema, isWhole ? batch.memory.used : batch.byteSize(from, to));
    if (isWhole) builder.append(bytes, 0, batch.memory.used);
    const facts = { file, basename: basename(file), offset: String(offset) };
    const fixed = metas.map((meta, column) =>
      meta && meta !== 'line' ? Buffer.from(facts[meta]) : (constants[column] ?? null),
    );
    for (let row = from; row < to; row++) {
      const cells = row * batch.schema.length * 2;
      for (let column = 0; column < sources.length; column++) {
        const source = sources[column];
        if (source === CONSTANT) {
          builder.addCell(metas[column] === 'line' ? String(line + row - from) : fixed[column]);
          continue;
        }
        const start = offsets[cells + source * 2];
        const end = offsets[cells + source * 2 + 1];
        if (
          start < 0 ||
          (nullText && rawSchema[column].type === 'string' && equals(bytes, start, end, nullText))
        )
          builder.addSpan(-1, -1);
        else if (isWhole) builder.addSpan(start, end);
        else builder.addBytes(bytes, start, end);
      }
      builder.endRow();
    }
    return builder.finish(undefined, (row) => ({ file, line: line + row }));
  }
}

const mismatch = (message: string): DataxError => new DataxError('SCHEMA', message);

/** A type that only repeats the file's own leaves it its precision, and DataX's one `date` covers every kind. */
function keepsType(own: Column, { type, index, isUntyped }: PlacedSpec): boolean {
  if (index === undefined) return false;
  if (isUntyped) return true;
  if (type.type !== own.type) return false;
  return own.type !== 'date' || type === ANY_DATE || type.temporal === (own.temporal ?? 'datetime');
}
