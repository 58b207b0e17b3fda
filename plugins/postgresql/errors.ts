import type { DataxError } from 'datax-ts/plugin';
import { cannotConnect, connectionLost, StatementError } from 'datax-ts/sql';

/** What pg gives us. Only an error that the server sent has `severity`, and then `code` is its SQLSTATE. */
export interface DriverError extends Error {
  code?: string;
  severity?: string;
  detail?: string;
  /** What the server was doing, such as "COPY t, line 3, column c". */
  where?: string;
  column?: string;
  constraint?: string;
  /** The server's function that raised it. Unlike the message, it is never translated. */
  routine?: string;
}

export const NO_TLS = 'The server does not support SSL connections';
const UNDEFINED_TABLE = '42P01';
const UNDEFINED_COLUMN = '42703';
const UNDEFINED_SCHEMA = '3F000';
const SYNTAX_ERROR = '42601';
const NO_PRIVILEGE = '42501';
const UNIQUE_VIOLATION = '23505';
// Serialization failure, deadlock, lock timeout.
const LOCK_ERRORS = new Set(['40001', '40P01', '55P03']);
// The server is shutting down, was told to end this session, or ended it for being idle.
const DISCONNECT = /^(57P0|25P0[34]|08)/;
// Too many connections, and starting up or shutting down.
const REFUSED_FOR_NOW = new Set(['53300', '57P03']);

export class ServerError extends StatementError {
  constructor(
    readonly fields: DriverError,
    sql?: string,
  ) {
    const { code = '', message } = fields;
    const isMissing = code === UNDEFINED_TABLE || code === UNDEFINED_SCHEMA;
    const table = isMissing ? (/"(?:[^"]*\.)?([^"]*)"/.exec(message)?.[1] ?? '') : undefined;
    super(`${message} (SQLSTATE ${code})`, {
      sql,
      transient: LOCK_ERRORS.has(code),
      missing: isMissing || code === UNDEFINED_COLUMN ? { table } : undefined,
      isSyntax: code === SYNTAX_ERROR,
      isDuplicate: code === UNIQUE_VIOLATION,
    });
  }
}

export function isDenied(error: unknown): error is ServerError {
  return error instanceof ServerError && error.fields.code === NO_PRIVILEGE;
}

export function statementError(error: DriverError, address: string, sql?: string): DataxError {
  const isFatal =
    error.severity === undefined || error.severity === 'FATAL' || DISCONNECT.test(error.code ?? '');
  return isFatal ? connectionLost(address, error.message) : new ServerError(error, sql);
}

export function connectError(
  { code, message, severity }: DriverError,
  address: string,
  timeoutMs: number,
): DataxError {
  if (code === '28P01' || message.startsWith('SASL'))
    return cannotConnect(address, `${message}. Check username and password`);
  if (message === 'timeout expired')
    return cannotConnect(address, `no answer within ${timeoutMs} ms (connectTimeout)`);
  if (message === NO_TLS)
    return cannotConnect(
      address,
      'jdbcUrl asks for TLS, but the server has none. To connect without it, use sslmode=prefer',
    );
  if (/certificate/i.test(message) && severity === undefined)
    return cannotConnect(
      address,
      `TLS failed: ${message}. Name the server's authority in jdbcUrl with sslrootcert=ca.pem, or do without the check by sslmode=require`,
    );
  const transient = REFUSED_FOR_NOW.has(code ?? '') || message.startsWith('Connection terminated');
  return cannotConnect(address, message || String(code), { transient, code });
}
