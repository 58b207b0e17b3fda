import type { Column } from 'datax-ts/plugin';
import type { Cursor, KeyType } from 'datax-ts/sql';
import { quoteText } from '../syntax.js';

const EXACT_TYPES = /^(smallint|integer|bigint|numeric|text|character|uuid|bytea|date|timestamp)\b[^[]*$/;

export function isResumableKey({ declared = '' }: Column): boolean {
  return EXACT_TYPES.test(declared);
}

/** The server reads a literal without a type as one of the column's. */
export function keyLiteral({ type, temporal }: KeyType, value: string): string {
  return quoteText(type === 'bytes' ? `\\x${value}` : temporal === 'instant' ? `${value}+00` : value);
}

export function cursorOf(key: string, column: Column): Cursor | undefined {
  if (column.temporal !== 'instant') return undefined;
  return {
    order: key,
    value: `${key} AT TIME ZONE 'UTC'`,
    compare: (comparison, mark) => `${key} ${comparison} ${keyLiteral(column, mark)}`,
  };
}
