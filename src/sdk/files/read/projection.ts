import { basename } from 'node:path';
import { Batch } from '../../../record/batch.js';
import type { BlockRows, ContainerReader, ReadContext, Reject } from '../../plugin/format.js';
import {
  BatchBuilder,
  chooseCast,
  convertBatch,
  DataxError,
  type Column,
  type ColumnRules,
  type Rejection,
  type Rule,
  type Schema,
} from '../../plugin/index.js';
import { withDeclaredTypes } from '../infer/declared-types.js';
import { equals } from '../text/dialect.js';
import {
  ANY_DATE,
  everyField,
  isChosenByName,
  placeColumns,
  type ColumnSpec,
  type PlacedSpec,
} from './column-specs.js';
import { TYPED_BY_VALUES } from './common-types.js';
import { CONSTANT, Layout, valueRules } from './layout.js';
import { MISSING } from './union.js';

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
  /** The names of the file's columns that are not wanted. */
  readonly unread: string[];
  /** The columns of `schema`, before their rules have run. */
  private readonly rawSchema: Schema;
  private readonly rules: ColumnRules[];
  private readonly layout: Layout;

  constructor(
    own: Schema,
    specs: ColumnSpec[] | undefined,
    private readonly context: ReadContext,
    commonType?: ContainerReader['commonType'],
  ) {
    const names = own.map(({ name }) => name);
    const placed = withDeclaredTypes(
      placeColumns(specs ?? everyField(own.length), names, mismatch, 'file'),
      context,
    );
    const layout = (this.layout = new Layout(placed, context, {}));
    if (layout.width > own.length) {
      const shown = JSON.stringify(names).slice(0, MOST_SHOWN);
      throw mismatch(
        `"column" has the index ${layout.width - 1}, but the file has only ${shown}. With "optional": true in its entry, it is NULL in such a file`,
      );
    }
    this.unread = layout.unreadOf(names);
    for (const [column, spec] of placed.entries())
      if (isChosenByName(spec) && spec.isUntyped) MISSING.add(layout.schema[column]);
    this.wanted = new Set(layout.sources.filter((source) => source !== CONSTANT));
    this.rawSchema = layout.textSchema.map((text, column) => {
      const source = own[layout.sources[column]] as Column | undefined;
      if (!source) return text;
      const isText = source.type === 'string';
      const mayBecomeNull = layout.nullTexts.length > 0 && isText;
      return {
        ...source,
        name: text.name,
        ...(mayBecomeNull && { nullable: undefined }),
        ...(isText && layout.spellings[column]),
      };
    });
    this.schema = this.rawSchema.map((raw, column) =>
      keepsType(raw, placed[column]) ? raw : layout.schema[column],
    );
    for (const [column, { index, isUntyped }] of placed.entries())
      if (commonType && isUntyped && index !== undefined)
        TYPED_BY_VALUES.set(this.schema[column], commonType);
    this.rules = this.rawSchema.map((raw, column) => ({
      rules: this.cast(raw, this.schema[column], layout.spellings[column]),
    }));
  }

  /** The result is released apart from the block. Rows that are left out are reported in order. */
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

  private cast(from: Column, to: Column, { format, numberFormat }: Partial<Column>): Rule[] {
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
        numberFormat,
        blankIsNull: from.blankIsNull,
      }),
    ];
  }

  private pick(block: BlockRows, run: RowRun): Batch {
    const { rawSchema } = this;
    const { file, line } = run;
    const batch = this.rowsOf(block.batch, run);
    const { rowCount, memory, schema } = batch;
    const { sources, nullTexts } = this.layout;
    const isSame = sources.length === schema.length && sources.every((source, column) => source === column);
    const offsets = isSame && nullTexts.length === 0 ? batch.offsets : this.cellsOf(batch, run, block.offset);
    return new Batch(rawSchema, rowCount, memory, offsets, undefined, (row) => ({ file, line: line + row }));
  }

  /** All of a batch shares its memory. A part is copied, so that it does not hold the rest. */
  private rowsOf(batch: Batch, { from, to }: RowRun): Batch {
    const { schema, bytes, offsets } = batch;
    if (to - from === batch.rowCount) {
      batch.memory.retain();
      return batch;
    }
    const builder = new BatchBuilder(schema, batch.byteSize(from, to));
    for (let row = from, at = from * schema.length * 2; row < to; row++) {
      for (let column = 0; column < schema.length; column++, at += 2)
        if (offsets[at] < 0) builder.addSpan(-1, -1);
        else builder.addBytes(bytes, offsets[at], offsets[at + 1]);
      builder.endRow();
    }
    return builder.finish();
  }

  /** The offsets of the job's columns. Constants are appended to the batch's memory. */
  private cellsOf(batch: Batch, { file, line }: RowRun, offset: number): Int32Array {
    const { rowCount, memory, bytes, offsets: own } = batch;
    const { sources, metas, constants, nullTexts } = this.layout;
    const facts = { file, basename: basename(file), offset: String(offset) };
    const stride = sources.length * 2;
    const ownStride = batch.schema.length * 2;
    const offsets = memory.offsets(rowCount * stride);
    for (const [column, source] of sources.entries()) {
      const meta = metas[column];
      const mayBeNull = nullTexts.length > 0 && this.rawSchema[column].type === 'string';
      let start = -1;
      let end = -1;
      for (let row = 0, at = column * 2; row < rowCount; row++, at += stride) {
        if (source !== CONSTANT) {
          start = own[row * ownStride + source * 2];
          end = own[row * ownStride + source * 2 + 1];
          if (mayBeNull && start >= 0 && isOneOf(nullTexts, bytes, start, end)) start = end = -1;
        } else if (row === 0 || meta === 'line') {
          const value = meta === 'line' ? String(line + row) : meta ? facts[meta] : constants[column];
          if (value !== undefined) {
            start = memory.used;
            memory.append(value);
            end = memory.used;
          }
        }
        offsets[at] = start;
        offsets[at + 1] = end;
      }
    }
    return offsets;
  }
}

function isOneOf(texts: Buffer[], bytes: Buffer, start: number, end: number): boolean {
  for (const text of texts) if (equals(bytes, start, end, text)) return true;
  return false;
}

const mismatch = (message: string): DataxError => new DataxError('SCHEMA', message);

/** A type that only repeats the file's own leaves it its precision, and DataX's one `date` covers every kind. */
function keepsType(own: Column, { type, index, isUntyped }: PlacedSpec): boolean {
  if (index === undefined) return false;
  if (isUntyped) return true;
  if (type.type !== own.type) return false;
  return own.type !== 'date' || type === ANY_DATE || type.temporal === (own.temporal ?? 'datetime');
}
