import type { Logger } from '../../plugin/index.js';
import type { Session } from '../session.js';
import type { ReadDialect } from './dialect.js';
import { splitByKey } from './key-splits.js';
import type { ReaderOptions } from './options.js';
import type { TableQuery } from './table-query.js';

/** Some rows of a table. */
export type Part = {
  condition?: string;
  label?: string;
  estimatedRows?: number;
};

/** Cuts a query of about `rows` rows into about `count` key ranges. */
export async function divide<S extends Session>(
  { dialect, options, log }: { dialect: ReadDialect<S>; options: ReaderOptions; log: Logger },
  session: S,
  query: TableQuery,
  rows: number | undefined,
  count: number,
): Promise<Part[]> {
  const { table, primaryKey } = query;
  const whole = [{ label: table, estimatedRows: rows }];
  if (count < 2) return whole;
  const automatic =
    options.autoPk && primaryKey !== undefined ? dialect.syntax.quoteName(primaryKey) : undefined;
  const key = options.splitPk ?? automatic;
  if (key === undefined) {
    const remedy =
      primaryKey === undefined
        ? 'It has no primary key for autoPk. Set "splitPk" to an indexed column'
        : `Set "autoPk": true or "splitPk": "${primaryKey}" to divide it`;
    log.info(`Extra channels will be idle, since one task reads all of ${table}. ${remedy}.`);
    return whole;
  }

  const split = await splitByKey(dialect, session, query, key, { count, rows });
  if (!split)
    log.warn(
      `${table} is read by one channel, since a column of ${dialect.syntax.unquoteName(key)}'s type cannot be divided into ranges.`,
    );
  if (!split || split.ranges.length < 2) return whole;
  const part = (condition: string, estimatedRows?: number): Part => ({
    condition,
    label: `${table} where ${condition}`,
    estimatedRows,
  });
  const share = rows && Math.ceil(rows / split.ranges.length);
  return [...split.ranges.map((range) => part(range, share)), ...(split.nulls ? [part(split.nulls, 0)] : [])];
}
