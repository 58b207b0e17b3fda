import { DataxError, type Column } from '../../../plugin/index.js';
import type { Session } from '../../session.js';
import { isNullSql, keysOf, type Cursor, type WithIncrements } from '../dialect.js';
import type { IncrementalOptions } from '../options.js';
import type { TableQuery } from '../table-query.js';

const NUMBER = /^-?\d+(\.\d+)?$/;
const MOMENT = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([ T]([01]\d|2[0-3])(:[0-5]\d){1,2}(\.\d+)?)?$/;

/** The column that an incremental job follows in one table. */
export interface CursorColumn extends Cursor {
  column: Column;
  isNumber: boolean;
  /** Matches the rows that have no value, if there can be any. */
  nulls?: string;
  /** Matches the rows that the job ever reads. */
  fromStart: string;
}

export async function describeCursor<S extends Session>(
  dialect: WithIncrements<S>,
  session: S,
  query: TableQuery,
  { column: name, start }: IncrementalOptions,
): Promise<CursorColumn> {
  const { sql: key, nullable, facts } = query.keyColumn(name, 'incremental.column');
  const [described] = (await dialect.describeQuery(session, query.select(undefined, key), true)) ?? [];
  const column = { ...described, ...facts };
  const keys = keysOf(dialect);
  const plain: Cursor = {
    order: key,
    value: key,
    compare: (comparison, watermark) => `${key} ${comparison} ${keys.literal(column, watermark)}`,
  };
  const cursor =
    dialect.incremental.cursorOf?.(key, column) ?? (keys.isResumable(column) ? plain : undefined);
  if (!cursor && !facts)
    throw new DataxError(
      'SCHEMA',
      `incremental cannot follow "${name}" of "${query.table}", since an alias, a join or a subquery does not tell how that column is declared. Give the name of a table, or of a view that stands for this SQL`,
    );
  if (!cursor || column.type === 'bytes') {
    const problem = `incremental.column "${name}" of ${query.table} is ${column.declared || column.type}`;
    throw new DataxError(
      'SCHEMA',
      `${problem}. It must hold integers, decimals, dates, timestamps or short text`,
    );
  }
  const isNumber = column.type === 'long' || column.type === 'double';
  // MySQL would compare with 0, or with a zero date.
  if (start !== undefined && column.type !== 'string' && !(isNumber ? NUMBER : MOMENT).test(start)) {
    const form = isNumber ? 'a number' : 'like 2025-01-31 or 2025-01-31 06:00:00';
    throw new DataxError(
      'CONFIG',
      `incremental.start must be ${form} for "${name}" of ${query.table}, not "${start}"`,
    );
  }
  const isNull = isNullSql(dialect, key);
  return {
    ...cursor,
    column,
    isNumber,
    nulls: nullable ? isNull : undefined,
    fromStart:
      start === undefined
        ? `NOT (${isNull})`
        : (cursor.from?.(start) ?? `${key} >= ${isNumber ? start : dialect.syntax.quoteText(start)}`),
  };
}
