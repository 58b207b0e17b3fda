import type { Pairing, WriteMode } from 'datax-ts/sql';
import { quoteName } from '../syntax.js';

/** No expression can raise an error of its own, but the error for a bad JSON path quotes it. */
export const OTHER_ROW = 'datax_other_row';

/**
 * The statement that inserts a range of rowids from a staging table.
 * OR ABORT overrides the table's own ON CONFLICT clauses, which could drop or replace rows in silence.
 */
export function insertStatement(
  { table, targets, key }: Pairing,
  verb: WriteMode['verb'],
): (staged: string) => string {
  const quoted = (columns: { name: string }[]): string[] => columns.map(({ name }) => quoteName(name));
  const written = targets.filter(({ generated }) => !generated);
  // OR REPLACE deletes whatever rows are in its way, so it serves only where they can be no other than the row's own.
  const replaces = verb === 'replace' && !key.needsGuard;
  const updated = table.columns.filter(
    (column) =>
      written.includes(column) || (verb === 'replace' && !column.generated && !column.autoIncrement),
  );
  const isOwnRow = quoted(key.loose).map((name) => `${name} = excluded.${name} COLLATE BINARY`);
  const update = [
    `ON CONFLICT ${key.columns.length > 0 ? `(${quoted(key.columns).join(', ')})` : ''}`,
    `DO UPDATE SET ${quoted(updated)
      .map((name) => `${name} = excluded.${name}`)
      .join(', ')}`,
    isOwnRow.length > 0 ? `WHERE json_extract('1', iif(${isOwnRow.join(' AND ')}, '$', '${OTHER_ROW}'))` : '',
  ].join(' ');
  const tail = { insert: '', replace: replaces ? '' : update, ignore: 'ON CONFLICT DO NOTHING', update }[
    verb
  ];
  const head = `INSERT OR ${replaces ? 'REPLACE' : 'ABORT'} INTO ${table.name.sql} (${quoted(written).join(', ')})`;
  const list = written.map((_, index) => `c${index}`).join(', ');
  return (staged) =>
    `${head} SELECT ${list} FROM ${staged} WHERE rowid BETWEEN ? AND ? ORDER BY rowid ${tail}`;
}
