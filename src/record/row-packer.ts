import { inspect } from 'node:util';
import { DataxError } from '../errors.js';
import { BatchBuilder } from './batch-builder.js';
import { Batch, type Origin } from './batch.js';
import { chooseCast } from './casts.js';
import type { ColumnSettings } from './column-settings.js';
import type { Cell, Column, Schema } from './column.js';
import { BadValue, convertBatch, type Rejection, type Rule } from './convert.js';
import { exactJson, instantText, PLAIN_TYPES } from './plain-values.js';
import { withZonesNoted } from './time/via-job-zone.js';

/** A plain value. Any other object or array becomes its JSON text. */
export type Value = string | number | bigint | boolean | Date | Uint8Array | object | null | undefined;
export type Row = readonly Value[];
export type ReportDirty = (batch: Batch, row: number, rejection: Rejection) => void;

type Kind = keyof typeof PLAIN_TYPES;

const CANONICAL_INSTANT = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$/;

/** Turns rows of plain values into batches, with the same casts as any other value gets. */
export class RowPacker {
  private kinds?: (Kind | undefined)[];
  private inferred: Schema = [];
  private readonly casts = new WeakMap<Column, Partial<Record<Kind, Rule[]>>>();

  constructor(private readonly settings: ColumnSettings) {}

  /** Columns that hold these rows and all before them. Without `names` they are numbered. */
  infer(rows: readonly Row[], names?: string[]): Schema {
    if (rows.length === 0) return this.inferred;
    const before = this.kinds && [...this.kinds];
    const kinds = (this.kinds ??= Array.from(assertRow(rows[0]), () => undefined));
    for (const row of rows) {
      assertRow(row, kinds.length);
      for (let column = 0; column < kinds.length; column++) {
        const value = row[column];
        if (value !== null && value !== undefined) kinds[column] = widened(kinds[column], kindOf(value));
      }
    }
    // A target that was made for numbers would turn the text "007" into 7.
    const changed = kinds.findIndex(
      (kind, column) => kind === 'string' && (before?.[column] ?? kind) !== kind,
    );
    if (changed >= 0)
      throw new DataxError(
        'PLUGIN',
        `column ${names?.[changed] ?? changed} had ${before?.[changed]} values, and now has others. Declare "columns"`,
      );
    if (kinds.join() !== before?.join())
      this.inferred = kinds.map((kind = 'string', column) => ({
        name: names?.[column] ?? `column${column}`,
        ...PLAIN_TYPES[kind],
      }));
    return this.inferred;
  }

  /** Makes a batch of rows. `isCanonical` tells of a value that is its column's canonical text already. */
  pack(
    schema: Schema,
    rows: readonly Row[],
    dirty: ReportDirty,
    origin?: Origin,
    isCanonical?: (row: number, column: number) => boolean,
  ): Batch {
    const kindAt = (row: number, column: number): Kind | undefined => {
      const value = rows[row][column];
      return value === null || value === undefined || isCanonical?.(row, column) ? undefined : kindOf(value);
    };
    const { texts, kinds, rejected } = this.textsOf(schema, rows, kindAt);
    const casts = kinds.map((own, column) =>
      [...own].flatMap((kind) =>
        kind ? this.castOf(kind, schema[column]).map((rule) => ({ kind, rule })) : [],
      ),
    );
    const isMixed = (column: number): boolean => kinds[column].size > 1;
    const columns = casts.map((own, column) => ({
      rules: own.map(({ kind, rule }): Rule =>
        isMixed(column)
          ? (bytes, start, end, row) =>
              kindAt(row, column) === kind ? rule(bytes, start, end, row) : undefined
          : rule,
      ),
    }));
    const converted = convertBatch(texts.finish(undefined, origin), schema, columns);
    const kept = converted.batch.filter((row) => !rejected.has(converted.sourceRow(row)));
    for (const [row, rejection] of [...new Map([...converted.rejected, ...rejected])].sort(
      ([a], [b]) => a - b,
    ))
      reportRow(rows[row], schema, rejection, dirty, origin && (() => origin(row)));
    const noted = withZonesNoted(kept.schema, (column) =>
      isMixed(column) ? casts[column].map(({ rule }) => rule) : [],
    );
    return new Batch(noted, kept.rowCount, kept.memory, kept.offsets, undefined, kept.origin);
  }

  /** Each value as its own text, the kinds of value in each column, and the rows with a value that has no such text. */
  private textsOf(
    schema: Schema,
    rows: readonly Row[],
    kindAt: (row: number, column: number) => Kind | undefined,
  ): { texts: BatchBuilder; kinds: Set<Kind | undefined>[]; rejected: Map<number, Rejection> } {
    const texts = new BatchBuilder(schema, rows.length * schema.length * 16);
    const kinds = schema.map(() => new Set<Kind | undefined>());
    const lastKinds: (Kind | undefined | null)[] = schema.map(() => null);
    const rejected = new Map<number, Rejection>();
    for (let index = 0; index < rows.length; index++) {
      const row = assertRow(rows[index], schema.length);
      for (let column = 0; column < schema.length; column++) {
        const value = row[column];
        if (value === null || value === undefined) {
          texts.addCell(null);
          continue;
        }
        try {
          const kind = kindAt(index, column);
          const cell = kind ? checkedText(value, schema[column]) : (value as Cell);
          if (kind !== lastKinds[column]) {
            if (kind) this.castOf(kind, schema[column]);
            kinds[column].add(kind);
            lastKinds[column] = kind;
          }
          texts.addCell(cell);
        } catch (error) {
          if (!(error instanceof BadValue)) throw error;
          if (!rejected.has(index))
            rejected.set(index, { reason: error.message, column: schema[column].name });
          texts.addCell(null);
        }
      }
      texts.endRow();
    }
    return { texts, kinds, rejected };
  }

  private castOf(kind: Kind, column: Column): Rule[] {
    const known = this.casts.get(column) ?? {};
    this.casts.set(column, known);
    try {
      return (known[kind] ??= chooseCast({ name: column.name, ...PLAIN_TYPES[kind] }, column, this.settings));
    } catch {
      throw new BadValue(`a value of type ${kind} cannot become ${column.temporal ?? column.type}`);
    }
  }
}

/** Reports a row of plain values as dirty, each as its text. */
export function reportRow(
  row: Row,
  names: Schema | undefined,
  rejection: Rejection,
  dirty: ReportDirty,
  origin?: Origin,
): void {
  const schema = assertRow(row).map((_, column): Column => ({
    name: names?.[column]?.name ?? `column${column}`,
    type: 'string',
  }));
  const builder = new BatchBuilder(schema, 0);
  const shown = (value: Value): Cell => {
    try {
      return textOf(value);
    } catch {
      return inspect(value, { breakLength: Infinity });
    }
  };
  builder.addRow(row.map(shown));
  const batch = builder.finish(undefined, origin);
  dirty(batch, 0, rejection);
  batch.memory.release();
}

function assertRow(row: Row, width?: number): Row {
  if (!Array.isArray(row))
    throw new DataxError(
      'PLUGIN',
      `a row must be an array of values or a reader's plain object, not this ${typeof row}. Yield rows as [[1, "a"], [2, "b"]]`,
    );
  if (width === undefined || row.length === width) return row as Row;
  throw new DataxError('PLUGIN', `a row has ${row.length} value(s), but there are ${width} column(s)`);
}

function kindOf(value: NonNullable<Value>): Kind {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'long' : 'double';
  if (typeof value === 'bigint') return 'long';
  if (typeof value === 'boolean') return 'bool';
  if (value instanceof Date) return 'instant';
  return value instanceof Uint8Array ? 'bytes' : 'string';
}

function widened(known: Kind | undefined, kind: Kind): Kind {
  if (known === undefined || known === kind) return kind;
  const isNumber = (one: Kind): boolean => one === 'long' || one === 'double';
  return isNumber(known) && isNumber(kind) ? 'double' : 'string';
}

function checkedText(value: NonNullable<Value>, { type, temporal }: Column): Cell {
  if (type !== 'double' && Number.isInteger(value) && !Number.isSafeInteger(value))
    throw new BadValue('a number this large may have lost digits. Give it as a string or a bigint');
  if (typeof value === 'number') return String(value);
  const cell = typeof value === 'string' ? value : textOf(value);
  if (typeof cell === 'string' && !cell.isWellFormed())
    throw new BadValue('the text has half of a surrogate pair');
  // That is how a batch gives an instant, so it means UTC here too.
  return temporal === 'instant' && typeof value === 'string' && CANONICAL_INSTANT.test(value)
    ? `${value}Z`
    : cell;
}

function textOf(value: Value): Cell {
  if (value === null || value === undefined) return null;
  if (value instanceof Uint8Array) return value;
  if (!(value instanceof Date))
    return typeof value === 'object' || typeof value === 'function' ? exactJson(value) : String(value);
  if (!(value.getUTCFullYear() >= 0 && value.getUTCFullYear() <= 9999))
    throw new BadValue('not a date of the years 0 to 9999');
  return instantText(value);
}
