import { closeSync, constants, fstatSync, openSync, statSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { messageOf } from '../../../errors.js';
import { writeToStream } from '../../../storage/write-to-stream.js';
import { DataxError, type ByteSink } from '../../plugin/index.js';

const READER_POLL_MS = 20;

/** A sink for a descriptor of this process, which stays open, or else for the named pipe or device at `path`. */
export async function openOutputPipe(
  path: string,
  descriptor: number | undefined,
  signal: AbortSignal,
): Promise<ByteSink> {
  const fd = descriptor ?? (await openForReader(path, signal));
  const stream = streamOf(fd)?.on('error', () => {});
  let isOwn = descriptor === undefined;
  function release(): Promise<void> {
    if (isOwn && stream) stream.destroy();
    else if (isOwn) closeSync(fd);
    isOwn = false;
    return Promise.resolve();
  }
  async function write(bytes: Buffer): Promise<void> {
    if (bytes.length === 0) return;
    if (stream) return writeToStream(stream, path, bytes, signal);
    try {
      writeFileSync(fd, bytes);
    } catch (error) {
      throw new DataxError('IO', `${path}: ${messageOf(error)}`);
    }
  }
  return { write, close: release, abort: release };
}

/** Files and devices get none, since Node's own stream for them takes a short write for a whole one. */
function streamOf(fd: number): Writable | undefined {
  const stats = fstatSync(fd);
  const isPipe = stats.isFIFO() || stats.isSocket();
  if ((fd === 1 || fd === 2) && (isPipe || isatty(fd))) return fd === 1 ? process.stdout : process.stderr;
  return isPipe ? new Socket({ fd, readable: false }) : undefined;
}

/** A plain `open` would wait for a named pipe's reader in the thread pool, where no signal can end it. */
async function openForReader(path: string, signal: AbortSignal): Promise<number> {
  for (;;) {
    try {
      return openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENXIO' || !statSync(path).isFIFO()) throw error;
    }
    await sleep(READER_POLL_MS, undefined, { signal });
  }
}
