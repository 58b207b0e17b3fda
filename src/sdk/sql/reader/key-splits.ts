import type { Session } from '../session.js';
import type { ReadDialect } from './dialect.js';
import { cutIntegers } from './integer-keys.js';
import { rangeConditions } from './key-ranges.js';
import type { TableQuery } from './table-query.js';

const SAMPLES_PER_RANGE = 100;

interface KeySplit {
  ranges: string[];
  /** The condition for the rows without a key, if there can be any. */
  nulls?: string;
}

/** Conditions that together match each row once, or `undefined` for a key type that cannot be divided. */
export async function splitByKey<S extends Session>(
  dialect: ReadDialect<S>,
  session: S,
  query: TableQuery,
  keyName: string,
  size: { count: number; rows?: number },
): Promise<KeySplit | undefined> {
  const { sql: key, nullable } = query.keyColumn(keyName);
  const [column] = (await dialect.describeQuery(session, query.select(undefined, key), true)) ?? [];
  const boundaries = column.bits
    ? await cutIntegers(dialect, session, query, key, size)
    : await dialect.findBoundaries?.(session, query, key, column, size.count);
  if (!boundaries) return undefined;
  const nulls = nullable && boundaries.length > 0 ? dialect.isNullSql(key) : undefined;
  return { ranges: rangeConditions(key, boundaries), nulls };
}

/** The share of keys to sample for `count` even ranges. Only the server knows its collation, so it sorts them. */
export async function sampleShare(
  session: Session,
  query: TableQuery,
  key: string,
  count: number,
): Promise<number> {
  const [{ total }] = await session.query(query.select(undefined, `COUNT(${key}) AS total`));
  return (count * SAMPLES_PER_RANGE) / Math.max(1, Number(total));
}
