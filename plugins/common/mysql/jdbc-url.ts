import type { Logger } from 'datax-ts/plugin';
import type { Login } from '../rdbms/jdbc-url.js';
import type { Timeouts } from '../rdbms/network/protocol.js';
import { parseServerUrl, type ServerAddress } from '../rdbms/network/server-url.js';
import type { UrlOptions } from '../rdbms/url-options.js';
import { readTlsOptions, type TlsSettings } from './tls-options.js';

/** One server and how to talk to it. */
export type Endpoint = ServerAddress & Settings;

interface Settings extends Timeouts {
  tls?: TlsSettings;
  allowPublicKeyRetrieval: boolean;
  serverPublicKey?: Buffer;
  /** How long the server waits for us while a slow writer holds the reader back. */
  netWriteTimeoutSec: number;
  keepAlive: boolean;
  multipleStatements: boolean;
  allowLoadData: boolean;
  allowBulk: boolean;
  /** Absent if it is left to the distance of the server. */
  usePrepared?: boolean;
  zeroDatesAsNull: boolean;
  collation?: string;
  sessionVariables?: string;
}

const SCHEME = {
  prefix: /^jdbc:(?:mysql|mariadb)(?::(?:loadbalance|replication|sequential|failover))?$/i,
  name: 'mysql',
  defaultPort: 3306,
};

// Their purpose is met without them: we always stream, batch, use utf8mb4 and ask the server for its zone.
const NEEDLESS_OPTIONS = [
  ...['useUnicode', 'characterEncoding', 'characterSetResults', 'serverTimezone', 'connectionTimeZone'],
  ...[
    'useLegacyDatetimeCode',
    'useJDBCCompliantTimezoneShift',
    'useTimezone',
    'yearIsDateType',
    'tinyInt1isBit',
  ],
  ...['rewriteBatchedStatements', 'useCursorFetch', 'defaultFetchSize', 'cachePrepStmts'],
  ...['prepStmtCacheSize', 'prepStmtCacheSqlLimit', 'useOldAliasMetadataBehavior', 'nullCatalogMeansCurrent'],
];

/** The servers that a URL names, in the order to try them. */
export function parseJdbcUrl(url: string, login: Login, log: Logger): Endpoint[] {
  return parseServerUrl(url, SCHEME, login, (options) => readSettings(options, log));
}

function readSettings(options: UrlOptions, log: Logger): Settings {
  const settings = {
    tls: readTlsOptions(options),
    allowPublicKeyRetrieval: options.flag('allowPublicKeyRetrieval') ?? false,
    serverPublicKey: options.file('serverRSAPublicKeyFile'),
    connectTimeoutMs: options.count('connectTimeout') || options.count('socketTimeout') || 15_000,
    socketTimeoutMs: options.count('socketTimeout') ?? 0,
    netWriteTimeoutSec: options.count('netTimeoutForStreamingResults') || 48 * 3600,
    keepAlive: options.flag('tcpKeepAlive') ?? true,
    multipleStatements: options.flag('allowMultiQueries') ?? false,
    allowLoadData: [options.flag('allowLoadLocalInfile'), options.flag('allowLocalInfile')].every(
      (flag) => flag !== false,
    ),
    allowBulk: options.flag('useBulkStmts') ?? true,
    usePrepared: options.flag('useServerPrepStmts'),
    zeroDatesAsNull: /^convert_?to_?null$/i.test(options.text('zeroDateTimeBehavior') ?? ''),
    collation: /^utf8mb4_\w+$/i.exec(options.text('connectionCollation') ?? '')?.[0],
    sessionVariables: options.text('sessionVariables'),
  };
  options.text(...NEEDLESS_OPTIONS);
  options.reportUnused(log);
  return settings;
}
