import type { Writable } from 'node:stream';
import { DataxError } from '../errors.js';

const CLOSED = ['EPIPE', 'ECONNRESET'];

/** Resolves once the system has the bytes, or rejects when `signal` aborts. A closed stdout ends the job quietly. */
export function writeToStream(
  stream: Writable,
  name: string,
  bytes: Buffer,
  signal: AbortSignal,
): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const stop = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', stop);
    stream.write(bytes, (error) => {
      signal.removeEventListener('abort', stop);
      if (error) reject(writeFailure(stream, name, error));
      else resolve();
    });
  });
}

/** If the stream is stdout and its reader has gone, this error ends the job quietly. */
export function writeFailure(stream: Writable, name: string, error: NodeJS.ErrnoException): DataxError {
  const isQuiet = stream === process.stdout && CLOSED.includes(error.code ?? '');
  return new DataxError(isQuiet ? 'BROKEN_PIPE' : 'IO', `${name}: ${error.message}`);
}
