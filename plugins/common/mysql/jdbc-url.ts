import { DataxError, type Logger } from 'datax-ts/plugin';
import { readOptionFile, readTlsOptions, type TlsSettings } from './tls-options.js';
import { percentDecode, refuseOption, UrlOptions } from './url-options.js';

export interface Login {
  username?: string;
  password?: string;
}

/** One server and how to talk to it. */
export interface Endpoint {
  host: string;
  port: number;
  /** `host:port`, for messages. */
  address: string;
  database?: string;
  user: string;
  password: string;
  tls?: TlsSettings;
  allowPublicKeyRetrieval: boolean;
  serverPublicKey?: Buffer;
  connectTimeoutMs: number;
  /** The longest silence while an answer is due. Zero leaves it to the watchdog. */
  socketTimeoutMs: number;
  /** How long the server waits for us while a slow writer holds the reader back. */
  netWriteTimeoutSec: number;
  keepAlive: boolean;
  multipleStatements: boolean;
  allowLoadData: boolean;
  zeroDatesAsNull: boolean;
  collation?: string;
  sessionVariables?: string;
}

const JDBC_URL =
  /^jdbc:(?:mysql|mariadb)(?::(?:loadbalance|replication|sequential|failover))?:\/\/(?:([^/?]*)@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/is;
const HOST = /^(?:\[([\da-f:.]+)\]|([\w.-]*))(?::(\d{1,5}))?$/i;
const SECURITY_OPTION =
  /ssl|tls|cert|cipher|store|auth|kerberos|gss|fips|socks|proxy|socketFactory|rsa|paranoid|secur|crypt|credential|password/i;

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
  ...[
    'rewriteBatchedStatements',
    'useCursorFetch',
    'defaultFetchSize',
    'useServerPrepStmts',
    'cachePrepStmts',
  ],
  ...['prepStmtCacheSize', 'prepStmtCacheSqlLimit', 'useOldAliasMetadataBehavior', 'nullCatalogMeansCurrent'],
];

/** The servers that a URL names, in the order to try them. */
export function parseJdbcUrl(url: string, login: Login, log: Logger): Endpoint[] {
  const [, userInfo, hosts, database, query = ''] =
    JDBC_URL.exec(url.trim()) ?? refuseUrl(url, 'it must look like jdbc:mysql://host:3306/database');
  const options = new UrlOptions(query);
  const [urlUser, ...urlPassword] = userInfo?.split(':').map(percentDecode) ?? [];
  const [optionUser, optionPassword] = [options.text('user'), options.text('password')];
  const user = login.username ?? optionUser ?? urlUser;
  if (user === undefined) throw new DataxError('CONFIG', 'username is missing or blank');

  const shared = {
    database: database ? percentDecode(database) : undefined,
    user,
    password: login.password || (optionPassword ?? urlPassword.join(':')),
    tls: readTlsOptions(options),
    allowPublicKeyRetrieval: options.flag('allowPublicKeyRetrieval') ?? false,
    serverPublicKey: readOptionFile(options, 'serverRSAPublicKeyFile'),
    connectTimeoutMs: options.count('connectTimeout') || options.count('socketTimeout') || 15_000,
    socketTimeoutMs: options.count('socketTimeout') ?? 0,
    netWriteTimeoutSec: options.count('netTimeoutForStreamingResults') || 48 * 3600,
    keepAlive: options.flag('tcpKeepAlive') ?? true,
    multipleStatements: options.flag('allowMultiQueries') ?? false,
    allowLoadData: [options.flag('allowLoadLocalInfile'), options.flag('allowLocalInfile')].every(
      (flag) => flag !== false,
    ),
    zeroDatesAsNull: /^convert_?to_?null$/i.test(options.text('zeroDateTimeBehavior') ?? ''),
    collation: /^utf8mb4_\w+$/i.exec(options.text('connectionCollation') ?? '')?.[0],
    sessionVariables: options.text('sessionVariables'),
  };
  options.text(...NEEDLESS_OPTIONS);
  for (const { name } of options.unused()) {
    if (SECURITY_OPTION.test(name))
      refuseOption(name, 'concerns security and is not supported. Remove it to connect without it');
    log.warn(`The jdbcUrl option ${name} is not supported and is ignored.`);
  }

  return hosts.split(',').map((entry) => {
    const [, ipv6, name, digits = '3306'] =
      HOST.exec(entry.trim()) ?? refuseUrl(url, 'its host or port is not valid');
    const port =
      Number(digits) > 0 && Number(digits) < 65536 ? Number(digits) : refuseUrl(url, 'its port is not valid');
    const host = ipv6 ?? (name || 'localhost');
    return { ...shared, host, port, address: `${ipv6 ? `[${host}]` : host}:${port}` };
  });
}

/** A URL that cannot be connected to, which does not rule out the alternatives beside it. */
function refuseUrl(url: string, problem: string): never {
  // A URL that cannot be parsed may hold a password anywhere, so only its harmless start is shown.
  const shown = url.includes('@') ? '' : ` ${url.split(/[?;&]/)[0]}`;
  throw new DataxError('CONNECT', `cannot use the jdbcUrl${shown}: ${problem}`);
}
