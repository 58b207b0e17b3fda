import type { Chunks } from '../../plugin/index.js';
import { asReadError } from './read-error.js';

/** A file that is read by ranges. */
export interface RangedFile {
  /** For messages. */
  name: string;
  size: number;
  read(start: number, end: number): Chunks;
}

/** Fills `target` with the file's bytes from `start`. */
export async function readInto(file: RangedFile, start: number, target: Buffer): Promise<Buffer> {
  let length = 0;
  try {
    for await (const chunk of file.read(start, start + target.length)) length += chunk.copy(target, length);
  } catch (error) {
    throw asReadError(error);
  }
  if (length < target.length) throw new Error('it became shorter while it was read');
  return target;
}

export function readRange(file: RangedFile, start: number, end: number): Promise<Buffer> {
  return readInto(file, start, Buffer.allocUnsafeSlow(end - start));
}

/** The file with one range fetched at once. Only that range can be read from it. */
export async function prefetched(file: RangedFile, start: number, end: number): Promise<RangedFile> {
  const bytes = await readRange(file, start, end);
  return {
    name: file.name,
    size: file.size,
    // oxlint-disable-next-line typescript/require-await -- the bytes are at hand
    async *read(from, to) {
      yield bytes.subarray(from - start, to - start);
    },
  };
}
