import type { Column } from 'datax-ts/plugin';
import type { KeyDialect } from 'datax-ts/sql';
import { quoteText } from '../syntax.js';

const EXACT_TYPES = /^(smallint|integer|bigint|numeric|text|character|uuid|bytea|date|timestamp)\b[^[]*$/;

function isResumable({ declared = '' }: Column): boolean {
  return EXACT_TYPES.test(declared);
}

/** The server reads a literal without a type as one of the column's. */
function literal({ type, temporal }: Pick<Column, 'type' | 'temporal'>, value: string): string {
  return quoteText(type === 'bytes' ? `\\x${value}` : temporal === 'instant' ? `${value}+00` : value);
}

export const keys: KeyDialect = { isResumable, literal };
