import { quoteName } from '../../common/mysql/syntax.js';
import type { RowKey } from '../../common/rdbms/writer/row-key.js';
import type { TargetColumn, TargetTable } from './target-table.js';

const OUT_OF_RANGE = 1690;

interface Upsert {
  table: TargetTable;
  written: TargetColumn[];
  key: RowKey;
  /** The columns that are not written get their defaults, as under REPLACE. */
  resetsOthers: boolean;
}

/**
 * The server updates a row that matches any unique key, by its own idea of equal. No expression can raise an error
 * of its own, so the first assignment overflows if that row has another key. That fails in every `sql_mode`.
 * `newValue` gives the SQL for a column's value in the row that is written.
 */
export function onDuplicate(
  { table, written, key, resetsOthers }: Upsert,
  newValue: (name: string) => string,
): string {
  const isOwnRow = key.columns
    .map((column) => {
      const name = quoteName(column.name);
      const sides = [`${table.name.sql}.${name}`, newValue(name)];
      return sides
        .map((side) => (key.loose.includes(column) ? `CAST(${side} AS BINARY)` : side))
        .join(' <=> ');
    })
    .join(' AND ');
  const isGuarded = key.hasRivals || key.loose.length > 0;
  const assignments = written.map((column, index) => {
    const name = quoteName(column.name);
    const value = newValue(name);
    return `${name} = ${isGuarded && index === 0 ? `IF(~0 + (NOT (${isOwnRow})), ${value}, NULL)` : value}`;
  });
  const others = table.columns.filter(
    (column) =>
      resetsOthers &&
      !written.includes(column) &&
      !column.generated &&
      (column.nullable || column.hasDefault) &&
      !column.autoIncrement,
  );
  const resets = others.map(({ name }) => `${quoteName(name)} = DEFAULT`);
  return ` ON DUPLICATE KEY UPDATE ${[...assignments, ...resets].join(', ')}`;
}

/** Whether the server's complaint comes from the guard of `onDuplicate`. */
export function metOtherRow(code: number, message: string): boolean {
  return code === OUT_OF_RANGE && /~\(?0\)? \+ /.test(message);
}
