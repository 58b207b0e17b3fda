import { DataxError } from 'datax-ts/plugin';
import { abbreviate } from './sql-text.js';

export const ER = {
  UNKNOWN_COMMAND: 1047,
  BAD_NULL: 1048,
  BAD_FIELD: 1054,
  DUPLICATE_ENTRY: 1062,
  PARSE: 1064,
  NO_SUCH_TABLE: 1146,
  ROLLBACK_INCOMPLETE: 1196,
  UNSUPPORTED_PREPARED: 1295,
  NO_DEFAULT: 1364,
  TOO_MANY_PREPARED: 1461,
} as const;

// Lock wait timeout, deadlock, and MariaDB's snapshot conflict.
const LOCK_ERRORS = new Set([1205, 1213, 1020]);
// Shutdown, a killed connection (MariaDB), an idle timeout (MySQL), and the server's own network errors.
const DISCONNECT_ERRORS = new Set([1053, 1927, 4031, 1158, 1159, 1160, 1161]);
const TOO_MANY_CONNECTIONS = new Set([1040, 1203, 1226]);
const ACCESS_DENIED = new Set([1045, 1698]);

/** What mysql2 gives us. Only an error that the server sent has `sqlState`. */
export interface DriverError extends Error {
  code?: string;
  errno?: number;
  sqlState?: string;
}

/** The server refused a statement, and the connection is still usable. */
export class ServerError extends DataxError {
  constructor(
    readonly errno: number,
    readonly sqlState: string,
    readonly serverMessage: string,
    sql?: string,
  ) {
    const code = errno === ER.NO_SUCH_TABLE || errno === ER.BAD_FIELD ? 'SCHEMA' : 'SQL';
    const statement = sql === undefined ? '' : `, in: ${abbreviate(sql)}`;
    super(code, `${serverMessage} (error ${errno})${statement}`, { transient: LOCK_ERRORS.has(errno) });
  }
}

export function isServerError(error: unknown, ...errnos: number[]): error is ServerError {
  return error instanceof ServerError && (errnos.length === 0 || errnos.includes(error.errno));
}

/** Marks a schema error with the tables it is about, so that the engine can wait for a `preSql` that makes them. */
export function aboutTables(error: unknown, tables: string[]): unknown {
  if (!(error instanceof DataxError && error.code === 'SCHEMA')) return error;
  const missing = isServerError(error, ER.NO_SUCH_TABLE)
    ? /'[^.']*\.([^']*)'/.exec(error.serverMessage)?.[1]
    : undefined;
  return new DataxError('SCHEMA', error.message, { tables: missing ? [missing] : tables });
}

export function statementError(error: DriverError, address: string, sql?: string): DataxError {
  const { errno = 0, sqlState, code, message } = error;
  if (sqlState !== undefined && !DISCONNECT_ERRORS.has(errno))
    return new ServerError(errno, sqlState, message, sql);
  if (code === 'ER_NET_PACKET_TOO_LARGE') {
    return new DataxError('RECORD_SIZE', `a record from ${address} is larger than the limit of 512 MiB`);
  }
  if (message.includes('streamFactory')) {
    return new DataxError(
      'SQL',
      'LOAD DATA LOCAL is not allowed in a job: the server never gets a file of this machine',
    );
  }
  return new DataxError('CONNECTION_LOST', `the connection to ${address} was lost: ${message}`, {
    transient: true,
  });
}

export function connectError(error: DriverError, address: string, timeoutMs: number): DataxError {
  const fail = (cause: string, transient = false): DataxError =>
    new DataxError('CONNECT', `cannot connect to ${address}: ${cause}`, { transient, cause: error });
  const { code, errno = 0 } = error;
  const message = error.message || code;
  if (ACCESS_DENIED.has(errno)) return fail(`${message}. Check username and password`);
  switch (code) {
    case 'ETIMEDOUT':
      return fail(`no answer within ${timeoutMs} ms (connectTimeout)`);
    case 'HANDSHAKE_NO_SSL_SUPPORT':
      return fail(
        'jdbcUrl asks for TLS, but the server has none. To connect without it, use sslMode=PREFERRED',
      );
    case 'HANDSHAKE_SSL_ERROR':
      return fail(`TLS failed: ${message}`);
    case 'PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED':
      return fail(
        "without TLS this account needs the server's RSA key. Allow TLS, or add serverRSAPublicKeyFile=FILE or allowPublicKeyRetrieval=true to jdbcUrl",
      );
    default: {
      const passing = /^(ECONN|EPIPE|EAI_AGAIN|PROTOCOL_CONNECTION_LOST)/.test(code ?? '');
      return fail(
        String(message),
        passing || TOO_MANY_CONNECTIONS.has(errno) || DISCONNECT_ERRORS.has(errno),
      );
    }
  }
}
