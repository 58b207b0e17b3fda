import { DataxError } from 'datax-ts/plugin';
import { cannotConnect, connectionLost, recordTooLarge, StatementError } from 'datax-ts/sql';

export const ER = {
  UNKNOWN_COMMAND: 1047,
  BAD_NULL: 1048,
  UNKNOWN_TABLE: 1051,
  BAD_FIELD: 1054,
  DUPLICATE_ENTRY: 1062,
  PARSE: 1064,
  UNKNOWN_CHARACTER_SET: 1115,
  ROW_TOO_LARGE: 1118,
  TABLE_ACCESS_DENIED: 1142,
  NO_SUCH_TABLE: 1146,
  ROLLBACK_INCOMPLETE: 1196,
  UNKNOWN_COLLATION: 1273,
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

const TRUST_ADVICE =
  "Name the server's authority in jdbcUrl with trustCertificateKeyStoreUrl=file:ca.pem, or do without the check by sslMode=REQUIRED";

// OpenSSL's words for a server with only TLS 1.1 or older, or with small keys, as those built with yaSSL are.
const OLD_TLS = /unsupported protocol|unsafe legacy renegotiation|dh key too small/;
const OLD_TLS_ADVICE =
  'Upgrade the server, or add to jdbcUrl either tlsVersions=TLSv1.1,TLSv1.2 to allow weak TLS, or sslMode=DISABLED to use none';

/** What mysql2 gives us. Only an error that the server sent has `sqlState`. */
export interface DriverError extends Error {
  code?: string;
  errno?: number;
  sqlState?: string;
}

export class ServerError extends StatementError {
  constructor(
    readonly errno: number,
    readonly sqlState: string,
    readonly serverMessage: string,
    sql?: string,
  ) {
    const table =
      errno === ER.NO_SUCH_TABLE ? (/'[^.']*\.([^']*)'/.exec(serverMessage)?.[1] ?? '') : undefined;
    super(`${serverMessage} (error ${errno})`, {
      sql,
      transient: LOCK_ERRORS.has(errno),
      missing: table !== undefined || errno === ER.BAD_FIELD ? { table } : undefined,
      isSyntax: errno === ER.PARSE,
      isDuplicate: errno === ER.DUPLICATE_ENTRY,
    });
  }
}

export function isServerError(error: unknown, ...errnos: number[]): error is ServerError {
  return error instanceof ServerError && (errnos.length === 0 || errnos.includes(error.errno));
}

export function statementError(error: DriverError, address: string, sql?: string): DataxError {
  const { errno = 0, sqlState, code, message } = error;
  if (sqlState !== undefined && !DISCONNECT_ERRORS.has(errno))
    return new ServerError(errno, sqlState, message, sql);
  if (code === 'ER_NET_PACKET_TOO_LARGE') return recordTooLarge(address);
  if (message.includes('streamFactory')) {
    return new DataxError(
      'SQL',
      'LOAD DATA LOCAL is not allowed in a job: the server never gets a file of this machine',
    );
  }
  return connectionLost(address, message);
}

export function connectError(error: DriverError, address: string, timeoutMs: number): DataxError {
  const fail = (cause: string): DataxError => cannotConnect(address, cause);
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
      if (OLD_TLS.test(error.message))
        return fail(`the server's TLS is too old (${OLD_TLS.exec(error.message)?.[0]}). ${OLD_TLS_ADVICE}`);
      return fail(`TLS failed: ${message}${/certificate/i.test(String(message)) ? `. ${TRUST_ADVICE}` : ''}`);
    case 'PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED':
      return fail(
        "without TLS this account needs the server's RSA key. Allow TLS, or add serverRSAPublicKeyFile=FILE or allowPublicKeyRetrieval=true to jdbcUrl",
      );
    default: {
      const transient =
        code === 'PROTOCOL_CONNECTION_LOST' ||
        TOO_MANY_CONNECTIONS.has(errno) ||
        DISCONNECT_ERRORS.has(errno);
      return cannotConnect(address, String(message), { transient, code });
    }
  }
}
