import { DataxError } from 'datax-ts/plugin';
import type { Login } from '../../common/mysql/jdbc-url.js';

export interface Options extends Login {
  connection: { jdbcUrl: string; table: string[] }[];
  column: string[];
  writeMode: string;
  preSql: string[];
  postSql: string[];
  session: string[];
  batchSize?: number;
  batchByteSize: number;
  emptyAsNull: boolean;
  strict: boolean;
}

export type WriteMode = 'insert' | 'ignore' | 'replace' | 'update';

/** DataX goes by the first word and pastes the rest into its SQL. The priority words it lets through change no row. */
export function parseWriteMode(text: string): WriteMode {
  const mode = text.trim().toLowerCase();
  if (/^update\s*(\(.*\))?$/.test(mode)) return 'update';
  const [, verb, ignore] =
    /^(insert|replace)(?:\s+(?:low_priority|high_priority|delayed))?(\s+ignore)?$/.exec(mode) ?? [];
  if (verb === 'insert') return ignore ? 'ignore' : 'insert';
  if (verb === 'replace' && !ignore) return 'replace';
  throw new DataxError('CONFIG', `writeMode must be insert, insert ignore, replace or update, not "${text}"`);
}
