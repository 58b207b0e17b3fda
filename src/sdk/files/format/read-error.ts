import { messageOf } from '../../../errors.js';
import { DataxError } from '../../plugin/index.js';

/** A storage that fails may recover, unlike a file that is damaged or gone. */
export function asReadError(error: unknown): DataxError {
  if (error instanceof DataxError) return error;
  const transient = (error as NodeJS.ErrnoException).code !== 'ENOENT';
  return new DataxError('IO', messageOf(error), { transient });
}

export function tooLarge(what: string, maxRecordBytes: number): Error {
  return new Error(
    `${what} is larger than maxRecordBytes (${maxRecordBytes}). If the file is sound, raise that`,
  );
}

/** Our decoders and the libraries throw plain errors at bytes that make no sense. The storage's pass as they are. */
export function asDamage(error: unknown, file: string, format: string): DataxError {
  if (error instanceof DataxError) return error;
  return new DataxError('IO', `${file} cannot be read as ${format}: ${messageOf(error)}`, { cause: error });
}
