import { messageOf } from '../../errors.js';
import type { SeekableFile } from '../plugin/format.js';
import { DataxError } from '../plugin/index.js';

/** The bytes from `start` up to `end`, in one buffer. `target` must have exactly that size. */
export async function readRange(
  file: SeekableFile,
  start: number,
  end: number,
  target: Buffer = Buffer.allocUnsafeSlow(end - start),
): Promise<Buffer> {
  let length = 0;
  try {
    for await (const chunk of file.read(start, end)) length += chunk.copy(target, length);
  } catch (error) {
    throw asReadError(error);
  }
  if (length < target.length) throw new Error('it became shorter while it was read');
  return target;
}

/** A storage that fails may recover, unlike a file that is damaged or gone. */
export function asReadError(error: unknown): DataxError {
  if (error instanceof DataxError) return error;
  const transient = (error as NodeJS.ErrnoException).code !== 'ENOENT';
  return new DataxError('IO', messageOf(error), { transient });
}

/** The error for a part of a file that would take more memory than the job allows. Pass it to `asDamage`. */
export function tooLarge(what: string, maxRecordBytes: number): Error {
  return new Error(
    `${what} is larger than maxRecordBytes (${maxRecordBytes}). If the file is sound, raise that`,
  );
}

/** Turns a decoder's plain error into one that names the damaged file. A storage's `DataxError` passes as it is. */
export function asDamage(error: unknown, file: string, format: string): DataxError {
  if (error instanceof DataxError) return error;
  return new DataxError('IO', `${file} cannot be read as ${format}: ${messageOf(error)}`, { cause: error });
}
