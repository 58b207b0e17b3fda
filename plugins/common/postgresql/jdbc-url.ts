import type { ConnectionOptions } from 'node:tls';
import type { Logger } from 'datax-ts/plugin';
import type { Login } from '../rdbms/jdbc-url.js';
import type { Timeouts } from '../rdbms/network/protocol.js';
import { parseServerUrl, type ServerAddress } from '../rdbms/network/server-url.js';
import { refuseOption, type UrlOptions } from '../rdbms/url-options.js';

/** One server and how to talk to it. */
export type Endpoint = ServerAddress & Settings;

interface Settings extends Timeouts {
  /** The ways to connect, in the order to try them. `false` is without TLS. */
  tls: (ConnectionOptions | false)[];
  keepAlive: boolean;
  applicationName: string;
  searchPath?: string;
  /** Passed to the server at login, as `-c name=value`. */
  startupOptions?: string;
}

const SCHEME = { prefix: /^jdbc:postgresql$/i, name: 'postgresql', defaultPort: 5432 };
const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const PEM = '-----BEGIN ';
const LONGEST_TIMEOUT_SEC = 2_000_000;

// Their purpose is met without them: we always stream, use COPY and UTF-8, and leave types to the server.
const NEEDLESS_OPTIONS = [
  ...['stringtype', 'reWriteBatchedInserts', 'prepareThreshold', 'defaultRowFetchSize', 'preferQueryMode'],
  ...['binaryTransfer', 'useUnicode', 'characterEncoding', 'charSet', 'serverTimezone', 'autosave'],
];

/** The servers that a URL names, in the order to try them. */
export function parseJdbcUrl(url: string, login: Login, log: Logger): Endpoint[] {
  // jdbc:postgresql:shop is short for a database on this machine.
  const full = url.trim().replace(/^(jdbc:postgresql:)(?!\/\/)\/?/i, '$1///');
  return parseServerUrl(full, SCHEME, login, (options) => readSettings(options, log));
}

function readSettings(options: UrlOptions, log: Logger): Settings {
  const milliseconds = (name: string): number =>
    Math.min(options.count(name) ?? 0, LONGEST_TIMEOUT_SEC) * 1000;
  const [connect, login, socket] = ['connectTimeout', 'loginTimeout', 'socketTimeout'].map(milliseconds);
  const settings = {
    tls: readTls(options),
    connectTimeoutMs: login || connect || socket || 15_000,
    socketTimeoutMs: socket,
    keepAlive: options.flag('tcpKeepAlive') ?? true,
    applicationName: options.text('ApplicationName') ?? 'datax',
    searchPath: options.text('currentSchema'),
    startupOptions: options.text('options'),
  };
  options.text(...NEEDLESS_OPTIONS);
  options.reportUnused(log);
  return settings;
}

function readTls(options: UrlOptions): Settings['tls'] {
  const ca = options.file('sslrootcert');
  const mode = readMode(options);
  // As in libpq, a root certificate makes "require" check the chain.
  const verifies = mode.startsWith('verify') || (mode === 'require' && ca !== undefined);
  const tls: ConnectionOptions = {
    ...readClientCertificate(options),
    ca: verifies ? ca : [],
    rejectUnauthorized: verifies,
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
  const ways: Record<string, Settings['tls']> = {
    disable: [false],
    allow: [false, tls],
    prefer: [tls, false],
  };
  return ways[mode] ?? [tls];
}

function readMode(options: UrlOptions): string {
  const [ssl, useSsl] = [options.flag('ssl'), options.flag('useSSL')];
  const factory = options.text('sslfactory');
  const trustsAny = factory?.endsWith('.NonValidatingFactory');
  if (factory !== undefined && !trustsAny && !/\.(DefaultJavaSSL|LibPQ)Factory$/.test(factory))
    refuseOption('sslfactory', 'names a Java class. Use sslmode and sslrootcert instead');
  const given =
    options.text('sslmode')?.toLowerCase() ?? (ssl ? 'verify-full' : useSsl ? 'require' : 'prefer');
  if (!MODES.includes(given)) refuseOption('sslmode', `must be one of ${MODES.join(', ')}`);
  return trustsAny && given.startsWith('verify') ? 'require' : given;
}

function readClientCertificate(options: UrlOptions): ConnectionOptions {
  const [cert, key, passphrase] = [
    options.file('sslcert'),
    options.file('sslkey'),
    options.text('sslpassword'),
  ];
  if (key === undefined || key.includes(PEM)) return { cert, key, passphrase };
  if (/\.(p12|pfx)$/i.test(options.text('sslkey') ?? '')) return { pfx: key, passphrase };
  return refuseOption(
    'sslkey',
    'must name a PEM or .p12 file. Convert a DER key with: openssl pkey -inform DER',
  );
}
