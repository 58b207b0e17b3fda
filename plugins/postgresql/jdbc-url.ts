import type { ConnectionOptions } from 'node:tls';
import type { Logger } from 'datax-ts/plugin';
import {
  parseServerUrl,
  refuseOption,
  type Login,
  type ServerAddress,
  type Timeouts,
  type Unsupported,
  type UrlOptions,
} from 'datax-ts/sql';

/** One server and how to talk to it. */
export interface Endpoint extends ServerAddress, Settings {
  /** What the server must be, by `targetServerType`. */
  role?: Role;
}

type Role = 'primary' | 'secondary';

interface Settings extends Timeouts {
  /** The ways to connect, in the order to try them. `false` is without TLS. */
  tls: (ConnectionOptions | false)[];
  keepAlive: boolean;
  applicationName: string;
  searchPath?: string;
  /** Passed to the server at login, as `-c name=value`. */
  startupOptions?: string;
  isReadOnly: boolean;
  /** The job vouches that a pooler leaves each client its own session. */
  keepsSession: boolean;
}

const SCHEME = { prefix: /^jdbc:postgresql$/i, name: 'postgresql', defaultPort: 5432 };
const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const PEM = '-----BEGIN ';
const LONGEST_TIMEOUT_SEC = 2_000_000;

// Their purpose is met without them: we always stream, use COPY and UTF-8, and leave types to the server.
const NEEDLESS_OPTIONS = [
  ...['stringtype', 'reWriteBatchedInserts', 'prepareThreshold', 'defaultRowFetchSize', 'preferQueryMode'],
  ...['binaryTransfer', 'useUnicode', 'characterEncoding', 'charSet', 'serverTimezone', 'autosave'],
  'sslResponseTimeout',
];

const UNSUPPORTED: Unsupported[] = [
  {
    names: ['PGHOST', 'PGPORT', 'PGDBNAME', 'host', 'port', 'dbname', 'service', 'localSocketAddress'],
    affects: 'server',
  },
  {
    names: ['replication'],
    harmless: 'off',
    problem: 'opens a replication connection, which no job can use. Remove it',
  },
  {
    names: ['target_session_attrs'],
    harmless: /^any$/,
    problem: 'is not an option of JDBC. Use targetServerType',
  },
  {
    names: ['searchpath', 'search_path', 'schema'],
    harmless: /^public$/,
    problem: 'is not an option of JDBC. Use currentSchema',
  },
  {
    names: ['gssEncMode', 'channelBinding'],
    harmless: /^(disable|allow|prefer)$/i,
    affects: 'security',
  },
];
/** For each `targetServerType`, the roles to look for in turn. */
const ROLES = new Map<string, (Role | undefined)[]>([
  ['any', [undefined]],
  ['primary', ['primary']],
  ['secondary', ['secondary']],
  ['preferprimary', ['primary', undefined]],
  ['prefersecondary', ['secondary', undefined]],
]);

/** The servers that a URL names, in the order to try them. */
export function parseJdbcUrl(url: string, login: Login, log: Logger): Endpoint[] {
  // jdbc:postgresql:shop is short for a database on this machine.
  const full = url.trim().replace(/^(jdbc:postgresql:)(?!\/\/)\/?/i, '$1///');
  const servers = parseServerUrl(full, SCHEME, login, (options) => ({
    roles: readRoles(options),
    ...readSettings(options, log),
  }));
  return servers[0].roles.flatMap((role) => servers.map((server) => ({ ...server, role })));
}

function readRoles(options: UrlOptions): (Role | undefined)[] {
  const type = options.text('targetServerType')?.toLowerCase() ?? 'any';
  return (
    ROLES.get(type.replace('master', 'primary').replace('slave', 'secondary')) ??
    refuseOption('targetServerType', 'must be any, primary, secondary, preferPrimary or preferSecondary')
  );
}

function readSettings(options: UrlOptions, log: Logger): Settings {
  const milliseconds = (name: string): number =>
    Math.min(options.count(name) ?? 0, LONGEST_TIMEOUT_SEC) * 1000;
  const [connect, login, socket] = ['connectTimeout', 'loginTimeout', 'socketTimeout'].map(milliseconds);
  const isReadOnly = options.flag('readOnly') ?? false;
  const poolMode = options.text('poolMode') ?? 'transaction';
  if (!/^(session|transaction)$/.test(poolMode)) refuseOption('poolMode', 'must be session or transaction');
  const settings = {
    tls: readTls(options),
    connectTimeoutMs: login || connect || socket || 15_000,
    socketTimeoutMs: socket,
    keepAlive: options.flag('tcpKeepAlive') ?? true,
    applicationName: options.text('ApplicationName') ?? 'datax',
    searchPath: options.text('currentSchema'),
    // Java's URL encoder writes a space as +.
    startupOptions: options.text('options')?.replace(/\+?-c\+/g, ' -c '),
    isReadOnly: options.text('readOnlyMode') !== 'ignore' && isReadOnly,
    keepsSession: poolMode === 'session',
  };
  options.text(...NEEDLESS_OPTIONS);
  options.reportUnused(log, UNSUPPORTED);
  return settings;
}

function readTls(options: UrlOptions): Settings['tls'] {
  const ca = options.file('sslrootcert');
  const mode = readMode(options, ca !== undefined);
  // As in libpq, a root certificate makes "require" check the chain.
  const verifies = mode.startsWith('verify') || (mode === 'require' && ca !== undefined);
  // Anybody can get a certificate from a public authority, so under those only the host's name proves something.
  const checksName = mode === 'verify-full' || ca === undefined;
  const tls: ConnectionOptions = {
    ...readClientCertificate(options),
    ca: verifies ? ca : [],
    rejectUnauthorized: verifies,
    ...(!checksName && { checkServerIdentity: () => undefined }),
  };
  const ways: Record<string, Settings['tls']> = {
    disable: [false],
    allow: [false, tls],
    prefer: [tls, false],
  };
  return ways[mode] ?? [tls];
}

/** A URL that asks for TLS gets the server verified, unless it says otherwise. */
function readMode(options: UrlOptions, hasRoots: boolean): string {
  const ssl = options.flag('ssl');
  const useSsl = options.flag('useSSL');
  const factory = options.text('sslfactory');
  const trustsAny = factory?.endsWith('.NonValidatingFactory');
  if (factory !== undefined && !trustsAny && !/\.(DefaultJavaSSL|LibPQ)Factory$/.test(factory))
    refuseOption('sslfactory', 'names a Java class. Use sslmode and sslrootcert instead');
  const given = options.text('sslmode')?.toLowerCase();
  if (given === undefined) {
    if (ssl || useSsl) return trustsAny ? 'require' : 'verify-full';
    return hasRoots && !trustsAny && ssl === undefined ? 'verify-ca' : 'prefer';
  }
  if (!MODES.includes(given)) refuseOption('sslmode', `must be one of ${MODES.join(', ')}`);
  if (trustsAny && given.startsWith('verify')) refuseOption('sslfactory', `contradicts sslmode=${given}`);
  // Java's own factory always checks the chain.
  return given === 'require' && factory?.endsWith('.DefaultJavaSSLFactory') ? 'verify-ca' : given;
}

function readClientCertificate(options: UrlOptions): ConnectionOptions {
  const cert = options.file('sslcert');
  const key = options.file('sslkey');
  const passphrase = options.text('sslpassword');
  if (key === undefined || key.includes(PEM)) return { cert, key, passphrase };
  if (/\.(p12|pfx)$/i.test(options.text('sslkey') ?? '')) return { pfx: key, passphrase };
  return refuseOption(
    'sslkey',
    'must name a PEM or .p12 file. Convert a DER key with: openssl pkey -inform DER',
  );
}
