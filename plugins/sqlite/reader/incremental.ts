import type { Column } from 'datax-ts/plugin';
import type { Clock, Cursor, IncrementalDialect } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { quoteText } from '../syntax.js';
import { affinityOf } from '../types.js';

export const incremental: IncrementalDialect<Connection> = {
  identitySql,
  clock,
  openTransactions: null,
  cursorOf,
};

/** A watermark is the value as it is stored, since that is what SQLite compares. */
function cursorOf(key: string, { type, temporal, declared = '' }: Column): Cursor | undefined {
  const isNumber = type === 'long' || type === 'double';
  // Decimals that are stored as text do not sort as numbers.
  if (type === 'bool' || (type === 'double' && affinityOf(declared) === 'text')) return undefined;
  // With its Z, a whole second would sort after its own fractions.
  const [order, sortable] =
    temporal === 'instant'
      ? [`rtrim(${key}, 'Z')`, (watermark: string): string => watermark.replace(/Z$/, '')]
      : [key, (watermark: string): string => watermark];
  return {
    order,
    value: `iif(typeof(${key}) = 'real', quote(${key}), ${key})`,
    compare: (comparison, watermark) =>
      `${order} ${comparison} ${isNumber && Number.isFinite(Number(watermark)) ? watermark : quoteText(sortable(watermark))}`,
    // As text, a start with a T would come after the whole of its day.
    from:
      type === 'date'
        ? (start) =>
            `coalesce(julianday(${key}) >= julianday(${quoteText(start)}), ${key} >= ${quoteText(start)})`
        : undefined,
  };
}

/** SQLite's own times are in UTC. */
function clock(): Promise<Clock> {
  const utc = new Date().toISOString().replace('T', ' ').replace('Z', '999');
  return Promise.resolve({ utc, wall: utc });
}

/** `quote` would cut text at a NUL, and `hex` round a real. */
function identitySql(columns: string[]): string {
  const parts = columns.map(
    (column) => `iif(typeof(${column}) = 'text', 't' || hex(${column}), quote(${column}))`,
  );
  return joinedByCommas(parts);
}

/** In halves, since SQLite limits how deep an expression may be. */
function joinedByCommas(parts: string[]): string {
  if (parts.length === 1) return parts[0];
  const middle = parts.length >> 1;
  return `(${joinedByCommas(parts.slice(0, middle))} || ',' || ${joinedByCommas(parts.slice(middle))})`;
}
