import { DataxError } from '../../plugin/index.js';

// The last is mysql2's own.
const OVERRUN = /^(ERR_OUT_OF_RANGE|ERR_BUFFER_OUT_OF_BOUNDS|Should not reach here)/;

// A socket gives these while its server restarts.
const RETRYABLE_CODE = /^(ECONN|EPIPE|EAI_AGAIN)/;

/** The error for a failed login. It is retried if `transient` is set, or if the socket's error `code` is one that passes. */
export function cannotConnect(
  address: string,
  cause: string,
  { transient = false, code = '' }: { transient?: boolean; code?: string } = {},
): DataxError {
  return new DataxError('CONNECT', `cannot connect to ${address}: ${cause}`, {
    transient: transient || RETRYABLE_CODE.test(code),
    outage: /\b(connectTimeout|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|ENOTFOUND)\b/.test(cause),
  });
}

/** The error for a connection that broke after its login. It is retried where that cannot repeat a row. */
export function connectionLost(address: string, cause: string): DataxError {
  return new DataxError('CONNECTION_LOST', `the connection to ${address} was lost: ${cause}`, {
    transient: true,
  });
}

/** For a library's parser, which reads past the end of a damaged message and throws what the runtime makes of that. */
export function explainingDamage<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (!OVERRUN.test(code ?? message)) throw error;
    throw new DataxError('CONNECTION_LOST', 'the server sent a damaged message');
  }
}

/** The error for a row that is too large to hold. */
export function recordTooLarge(address: string): DataxError {
  return new DataxError('RECORD_SIZE', `a record from ${address} is larger than the limit of 512 MiB`);
}
