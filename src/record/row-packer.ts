import { inspect } from 'node:util';
import { DataxError } from '../errors.js';
import { BatchBuilder } from './batch-builder.js';
import { Batch, originOfKept, type Origin } from './batch.js';
import { chooseCast } from './casts.js';
import type { ColumnSettings } from './column-settings.js';
import type { Cell, Column, Schema } from './column.js';
import { BadValue, type Rejection, type Rule } from './convert.js';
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
      for (const [column, value] of assertRow(row, kinds.length).entries())
        if (value !== null && value !== undefined) kinds[column] = widened(kinds[column], kindOf(value));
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
    const builder = new BatchBuilder(schema, rows.length * schema.length * 16);
    const kept: number[] = [];
    for (const [index, row] of rows.entries()) {
      const cells: Cell[] = [];
      try {
        for (const value of assertRow(row, schema.length))
          cells.push(
            isCanonical?.(index, cells.length) ? (value as Cell) : this.cellOf(value, schema[cells.length]),
          );
        builder.addRow(cells);
        kept.push(index);
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        const rejection = { reason: error.message, column: schema[cells.length].name };
        reportRow(row, schema, rejection, dirty, origin && (() => origin(index)));
      }
    }
    const { rowCount, memory, offsets } = builder.finish();
    const noted = withZonesNoted(schema, (column) =>
      Object.values(this.casts.get(schema[column]) ?? {}).flat(),
    );
    return new Batch(noted, rowCount, memory, offsets, undefined, originOfKept(origin, kept));
  }

  private cellOf(value: Value, column: Column): Cell {
    if (value === null || value === undefined) return null;
    if (column.type !== 'double' && Number.isInteger(value) && !Number.isSafeInteger(value))
      throw new BadValue('a number this large may have lost digits. Give it as a string or a bigint');
    const kind = kindOf(value);
    let cell: Cell = textOf(value);
    if (typeof cell === 'string' && /\p{Cs}/u.test(cell))
      throw new BadValue('the text has half of a surrogate pair');
    // That is how a batch gives an instant, so it means UTC here too.
    if (column.temporal === 'instant' && typeof value === 'string' && CANONICAL_INSTANT.test(value))
      cell = `${value}Z`;
    for (const rule of this.castOf(kind, column)) {
      const bytes: Buffer = Buffer.from(cell ?? '');
      const result = rule(bytes, 0, bytes.length, 0);
      // A rule may reuse its result.
      if (result !== undefined) cell = result instanceof Uint8Array ? Buffer.from(result) : result;
    }
    return cell;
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
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'long' : 'double';
  if (typeof value === 'bigint') return 'long';
  if (typeof value === 'boolean') return 'bool';
  if (value instanceof Date) return 'instant';
  return value instanceof Uint8Array ? 'bytes' : 'string';
}

function widened(known: Kind | undefined, kind: Kind): Kind {
  if (known === undefined || known === kind) return kind;
  return [known, kind].every((one) => one === 'long' || one === 'double') ? 'double' : 'string';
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
