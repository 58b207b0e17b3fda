import type { Column } from 'datax-ts/plugin';
import type { KeyDialect } from 'datax-ts/sql';
import { quoteText } from '../syntax.js';

// The server sorts longer values by their start alone.
const LONGEST_TEXT = 255;
// In some other character sets, two characters share one in Unicode.
const EXACT_TEXT = /^(var)?char\(\d+\) COLLATE (utf8|ascii|latin1)/;

/** A TIMESTAMP compares in the session's zone, where an hour may come twice. */
function isResumable({ type, declared = '' }: Column): boolean {
  if (type === 'bool') return false;
  if (/^((tiny|small|medium|big)?int|decimal|date|datetime)\b/.test(declared)) return true;
  return (
    (EXACT_TEXT.test(declared) || /^(var)?binary\(/.test(declared)) &&
    Number(/\d+/.exec(declared)) <= LONGEST_TEXT
  );
}

function literal({ type }: Pick<Column, 'type'>, value: string): string {
  if (type === 'string') return quoteText(value);
  if (type === 'bytes') return `X'${value}'`;
  return type === 'date' ? `'${value}'` : value;
}

export const keys: KeyDialect = { isResumable, literal, areClustered: true };
