import { resolve } from 'node:path';
import type { Logger } from 'datax-ts/plugin';
import { percentDecode, refuseOption, refuseUrl, UrlOptions, type Unsupported } from 'datax-ts/sql';

export interface Endpoint {
  path: string;
  /** How long to wait for another connection's lock. */
  busyTimeoutMs: number;
  /** Statements for each connection that writes. */
  pragmas: string[];
}

const PRAGMA_VALUES = {
  journal_mode: /^(delete|truncate|persist|wal)$/i,
  synchronous: /^(off|normal|full|extra)$/i,
};

const DATES =
  'chooses how dates are stored, and is not supported: they are written as text, year first. Remove it';
const UNSUPPORTED: Unsupported[] = [
  { names: ['date_class'], harmless: /^text$/i, problem: DATES },
  { names: ['date_precision'], harmless: /^milliseconds$/i, problem: DATES },
  { names: ['date_string_format'], harmless: /^yyyy-MM-dd( HH:mm:ss(\.S+)?)?$/, problem: DATES },
  {
    names: ['case_sensitive_like', 'recursive_triggers', 'defer_foreign_keys', 'read_uncommitted'],
    harmless: 'off',
    problem: 'changes what statements do, and is not supported. Give it as a PRAGMA in session',
  },
  { names: ['key', 'hexkey', 'vfs'], problem: 'is not supported. Only a plain database file can be opened' },
];

export function parseJdbcUrl(url: string, log: Logger): Endpoint {
  const [, isUri, location, query = ''] =
    /^jdbc:sqlite:(file:(?:\/\/(?=\/))?)?([^?]+)(?:\?(.*))?$/is.exec(url.trim()) ?? [];
  if (location === undefined || location.startsWith(':'))
    refuseUrl(url, 'it must look like jdbc:sqlite:/path/to/file.db');
  const options = new UrlOptions(query);
  // This build of SQLite has foreign keys on, where SQLite itself and its JDBC driver have them off.
  const pragmas = [`foreign_keys = ${options.flag('foreign_keys') ?? false}`];
  const mode = options.text('mode');
  if (mode === 'memory') refuseOption('mode', 'names a database in memory, which no job can reach');
  // The lowest bit of open_mode is SQLITE_OPEN_READONLY.
  if (mode === 'ro' || (options.count('open_mode') ?? 0) % 2 === 1 || options.flag('query_only'))
    pragmas.push('query_only = true');
  for (const [name, allowed] of Object.entries(PRAGMA_VALUES)) {
    const value = options.text(name);
    if (value !== undefined && !allowed.test(value))
      refuseOption(name, `must be one of ${allowed.source.slice(2, -2).replaceAll('|', ', ')}`);
    if (value !== undefined) pragmas.push(`${name} = ${value}`);
  }
  const busyTimeoutMs = options.count('busy_timeout') ?? 60_000;
  options.reportUnused(log, UNSUPPORTED);
  return {
    path: resolve(isUri ? percentDecode(location) : location),
    busyTimeoutMs,
    pragmas: pragmas.map((pragma) => `PRAGMA ${pragma}`),
  };
}
