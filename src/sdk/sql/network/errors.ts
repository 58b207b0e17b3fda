import { DataxError } from '../../plugin/index.js';

// The last is mysql2's own.
const OVERRUN = /^(ERR_OUT_OF_RANGE|ERR_BUFFER_OUT_OF_BOUNDS|Should not reach here)/;

export function cannotConnect(address: string, cause: string, transient = false): DataxError {
  const outage = /\b(connectTimeout|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|ENOTFOUND)\b/.test(cause);
  return new DataxError('CONNECT', `cannot connect to ${address}: ${cause}`, { transient, outage });
}

/** Whether a socket error may pass, as when the server is restarting. */
export function mayPass(code: string | undefined): boolean {
  return /^(ECONN|EPIPE|EAI_AGAIN)/.test(code ?? '');
}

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

export function recordTooLarge(address: string): DataxError {
  return new DataxError('RECORD_SIZE', `a record from ${address} is larger than the limit of 512 MiB`);
}
