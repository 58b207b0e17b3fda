import type { RowKey } from 'datax-ts/sql';
import { quoteName } from '../syntax.js';
import type { TargetColumn, TargetTable } from './target-table.js';

const OUT_OF_RANGE = 1690;
const OTHER_ROW = 'datax_other_row';
const OTHER_ROW_WARNING = new RegExp(`^Truncated incorrect \\w+ value: '${OTHER_ROW}-(.*)'$`, 's');

/** Gives the SQL for a column's value in the row that is written. */
type NewValue = (name: string) => string;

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
 */
export function onDuplicate(upsert: Upsert, newValue: NewValue): string {
  return clauseOf(upsert, newValue, (value, _, isFirst) =>
    isFirst ? `IF(~0 + (NOT (${isOwnRow(upsert, newValue)})), ${value}, NULL)` : value,
  );
}

/** For INSERT IGNORE, which an overflow would end. A row of another key stays as it is, and a warning quotes the new key. */
export function onDuplicateWithWarning(upsert: Upsert, newValue: NewValue): string {
  const keyText = upsert.key.columns.map(({ name }) => newValue(quoteName(name))).join(', ');
  const warn = ` OR CAST(CONCAT_WS('-', '${OTHER_ROW}', ${keyText}) AS SIGNED)`;
  return clauseOf(
    upsert,
    newValue,
    (value, old, isFirst) => `IF(${isOwnRow(upsert, newValue)}${isFirst ? warn : ''}, ${value}, ${old})`,
  );
}

/** Whether the server's complaint comes from the guard of one of these clauses. */
export function metOtherRow(code: number, message: string): boolean {
  return code === OUT_OF_RANGE ? /~\(?0\)? \+ /.test(message) : quotedOtherKey(message) !== undefined;
}

/** The key in the warning of `onDuplicateWithWarning`, with "-" between its parts. */
export function quotedOtherKey(message: string): string | undefined {
  return OTHER_ROW_WARNING.exec(message)?.[1];
}

function clauseOf(
  { table, written, key, resetsOthers }: Upsert,
  newValue: NewValue,
  guard: (value: string, old: string, isFirst: boolean) => string,
): string {
  const isReset = ({ generated, autoIncrement, nullable, hasDefault }: TargetColumn): boolean =>
    resetsOthers && !generated && !autoIncrement && (nullable || hasDefault);
  const others = table.columns.filter((column) => !written.includes(column) && isReset(column));
  const assignments = written.map((column, index) => {
    const name = quoteName(column.name);
    return `${name} = ${key.needsGuard ? guard(newValue(name), `${table.name.sql}.${name}`, index === 0) : newValue(name)}`;
  });
  const resets = others.map(({ name }) => `${quoteName(name)} = DEFAULT`);
  return ` ON DUPLICATE KEY UPDATE ${[...assignments, ...resets].join(', ')}`;
}

function isOwnRow({ table, key }: Upsert, newValue: NewValue): string {
  const comparisons = key.columns.map((column) => {
    const name = quoteName(column.name);
    const sides = [`${table.name.sql}.${name}`, newValue(name)];
    return sides.map((side) => (key.loose.includes(column) ? `CAST(${side} AS BINARY)` : side)).join(' <=> ');
  });
  return comparisons.join(' AND ');
}
