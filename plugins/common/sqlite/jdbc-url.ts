import { resolve } from 'node:path';
import type { Logger } from 'datax-ts/plugin';
import { refuseUrl } from '../rdbms/jdbc-url.js';
import { percentDecode, refuseOption, UrlOptions } from '../rdbms/url-options.js';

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

export function parseJdbcUrl(url: string, log: Logger): Endpoint {
  const [, isUri, location, query = ''] =
    /^jdbc:sqlite:(file:(?:\/\/(?=\/))?)?([^?]+)(?:\?(.*))?$/is.exec(url.trim()) ?? [];
  if (location === undefined || location.startsWith(':'))
    refuseUrl(url, 'it must look like jdbc:sqlite:/path/to/file.db');
  const options = new UrlOptions(query);
  // This build of SQLite has foreign keys on, where SQLite itself and its JDBC driver have them off.
  const pragmas = [`foreign_keys = ${/^(on|true|yes|1)$/i.test(options.text('foreign_keys') ?? '')}`];
  for (const [name, allowed] of Object.entries(PRAGMA_VALUES)) {
    const value = options.text(name);
    if (value !== undefined && !allowed.test(value))
      refuseOption(name, `must be one of ${allowed.source.slice(2, -2).replaceAll('|', ', ')}`);
    if (value !== undefined) pragmas.push(`${name} = ${value}`);
  }
  const busyTimeoutMs = options.count('busy_timeout') ?? 60_000;
  options.reportUnused(log);
  return {
    path: resolve(isUri ? percentDecode(location) : location),
    busyTimeoutMs,
    pragmas: pragmas.map((pragma) => `PRAGMA ${pragma}`),
  };
}
