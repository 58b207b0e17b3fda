import { DataxError } from '../errors.js';
import type { Schema } from './column.js';
import { reportRow, type ReportDirty, type Row, type Value } from './row-packer.js';

type PlainObject = Record<string, Value>;

/** Turns the objects that one reader yields into rows, so that all its tasks put a key in the same place. */
export class ObjectRows {
  /** The keys of the first rows, if those were objects and the reader declares no columns. */
  names?: string[];
  private hasBegun = false;

  /** An object with a value that no declared column takes is dirty. */
  toRows(rows: readonly object[], columns: Schema | undefined, dirty: ReportDirty): readonly Row[] {
    const isFirst = !this.hasBegun;
    this.hasBegun ||= rows.length > 0;
    if (!rows.some(isPlain)) return rows as readonly Row[];
    if (isFirst && !columns) this.names = [...new Set(rows.filter(isPlain).flatMap(Object.keys))];
    const names = columns?.map(({ name }) => name) ?? this.names ?? [];
    const known = new Set(names);
    const arrays: Row[] = [];
    for (const row of rows) {
      if (!isPlain(row)) {
        arrays.push(row as Row);
        continue;
      }
      const keys = Object.keys(row);
      if (keys.length === names.length && keys.every((key, index) => key === names[index])) {
        arrays.push(Object.values(row));
        continue;
      }
      const stray = keys.find((key) => !known.has(key) && (row[key] ?? null) !== null);
      if (stray === undefined)
        arrays.push(names.map((name) => (Object.hasOwn(row, name) ? row[name] : null)));
      else if (columns)
        reportAnyRow(row, columns, `the key "${stray}" is not among the reader's columns`, dirty);
      else throw new DataxError('PLUGIN', `the key "${stray}" was not in the first rows. Declare "columns"`);
    }
    return arrays;
  }
}

/** Reports an array or an object as dirty. An object's values come in the order of the columns, and then its others. */
export function reportAnyRow(
  row: object,
  columns: Schema | undefined,
  reason: string,
  dirty: ReportDirty,
): void {
  if (!isPlain(row)) return reportRow(row as Row, columns, { reason }, dirty);
  const values = new Map<string, Value>([
    ...(columns ?? []).map(({ name }) => [name, null] as const),
    ...Object.entries(row),
  ]);
  const named = [...values.keys()].map((name) => ({ name, type: 'string' }) as const);
  reportRow([...values.values()], named, { reason }, dirty);
}

/** An instance of a class may keep its values where `Object.keys` does not see them. */
function isPlain(row: object): row is PlainObject {
  if (Array.isArray(row) || typeof row !== 'object' || row === null) return false;
  const prototype: unknown = Object.getPrototypeOf(row);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
