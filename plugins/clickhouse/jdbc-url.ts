import type { Logger } from 'datax-ts/plugin';
import {
  parseServerUrl,
  refuseOption,
  UrlOptions,
  type Login,
  type ServerAddress,
  type Unsupported,
} from 'datax-ts/sql';

export interface Server extends ServerAddress {
  origin: string;
  caFile?: string;
  timeoutSec: number;
  /** The server's own settings, to send with each request. */
  settings: Record<string, string>;
}

const PREFIX = /^jdbc:(clickhouse|ch)(:https?)?$/i;
const HTTP_PORT = 8123;
const HTTPS_PORT = 8443;
// A query that sorts or groups is silent until its work is done.
const USUAL_TIMEOUT_MS = 3600_000;
const WITHOUT_EFFECT = ['compress', 'decompress', 'connect_timeout', 'connection_timeout', 'client_name'];

const UNSUPPORTED: Unsupported[] = [
  {
    names: ['sslmode'],
    harmless: /^strict$/i,
    problem: 'must be strict. To trust a certificate, give it as sslrootcert',
  },
  { names: ['use_time_zone'], affects: 'values' },
  { names: ['use_server_time_zone'], harmless: /^(true|1)$/i, affects: 'values' },
  { names: ['max_result_rows'], harmless: /^0$/, affects: 'values' },
  { names: ['path'], harmless: /^\/?$/, affects: 'server' },
];

export function parseUrl(url: string, login: Login, log: Logger): Server[] {
  const given = new UrlOptions(url.trim().replace(/^[^?]*\??/, ''));
  const isSecure = /^\s*jdbc:\w+:https:/i.test(url) || given.flag('ssl') === true;
  const scheme = { prefix: PREFIX, name: 'clickhouse', defaultPort: isSecure ? HTTPS_PORT : HTTP_PORT };
  const namesUser = /\/\/[^/?]*@/.test(url) || given.text('user') !== undefined;
  const username = login.username ?? (namesUser ? undefined : 'default');
  const servers = parseServerUrl(url, scheme, { ...login, username }, (options) => {
    options.flag('ssl');
    options.text(...WITHOUT_EFFECT);
    const timeoutMs = options.count('socket_timeout') ?? options.count('socketTimeout');
    const read = {
      caFile: options.text('sslrootcert'),
      timeoutSec: (timeoutMs || USUAL_TIMEOUT_MS) / 1000,
      settings: settingsIn(options.text('custom_settings') ?? ''),
      namedDatabase: options.text('database'),
    };
    if (read.caFile !== undefined && !isSecure) refuseOption('sslrootcert', 'needs ssl=true');
    options.reportUnused(log, UNSUPPORTED);
    return read;
  });
  return servers.map(({ namedDatabase, ...server }) => ({
    ...server,
    database: server.database ?? namedDatabase,
    origin: `${isSecure ? 'https' : 'http'}://${server.address}`,
  }));
}

function settingsIn(list: string): Record<string, string> {
  const pairOf = (entry: string): string[] =>
    /^\s*(\w+)=(.*)$/s.exec(entry)?.slice(1) ??
    refuseOption('custom_settings', 'must look like name=1,other=2');
  return Object.fromEntries(list.split(',').filter(Boolean).map(pairOf)) as Record<string, string>;
}
