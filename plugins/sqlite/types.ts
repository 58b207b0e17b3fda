import type { Column } from 'datax-ts/plugin';

export const DIALECT = 'sqlite';

/** What SQLite turns a value into when it can. */
export type Affinity = 'integer' | 'text' | 'none' | 'real' | 'numeric';

/** SQLite's own rules, in their order. */
export function affinityOf(declared: string): Affinity {
  if (/INT/i.test(declared)) return 'integer';
  if (/CHAR|CLOB|TEXT/i.test(declared)) return 'text';
  if (/BLOB|^(ANY)?$/i.test(declared)) return 'none';
  return /REAL|FLOA|DOUB/i.test(declared) ? 'real' : 'numeric';
}

/** The type that a declaration suggests, if it suggests one. SQLite holds no column to it. */
export function suggestedType(declared: string): Omit<Column, 'name'> | undefined {
  const name = declared.toUpperCase().trim();
  if (/^(DECIMAL|NUMERIC)/.test(name)) return { type: 'double' };
  if (/^(BOOL|BOOLEAN)$/.test(name)) return { type: 'bool' };
  if (/^(TIMESTAMPTZ|TIMESTAMP.* WITH TIME ZONE)/.test(name)) return { type: 'date', temporal: 'instant' };
  if (/^(DATETIME|TIMESTAMP)\b/.test(name)) return { type: 'date', temporal: 'datetime' };
  if (/^DATE$/.test(name)) return { type: 'date', temporal: 'date' };
  if (/^TIME\b/.test(name)) return { type: 'date', temporal: 'time' };
  if (/BLOB|BINARY|BYTEA/.test(name)) return { type: 'bytes' };
  if (/^(TINY|SMALL|MEDIUM|BIG|UNSIGNED BIG )?INT(EGER|\d)?\b/.test(name)) return { type: 'long', bits: 64 };
  const affinity = affinityOf(name);
  return affinity === 'text'
    ? { type: 'string' }
    : affinity === 'real'
      ? { type: 'double', float: 64 }
      : undefined;
}
