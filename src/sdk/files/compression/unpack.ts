import { Readable } from 'node:stream';
import { messageOf } from '../../../errors.js';
import type { ReadCompression } from '../../plugin/format-options.js';
import { DataxError, type Chunks, type Storage } from '../../plugin/index.js';
import { DECOMPRESSORS } from './codecs.js';
import { copies, zipEntries } from './zip.js';

/** The plain bytes of a file, or of one entry of an archive. */
export interface Content {
  name: string;
  chunks: Chunks;
}

export async function* unpack(
  storage: Storage,
  { path, size, name: shown = path }: { path: string; size: number; name?: string },
  compression: ReadCompression,
): AsyncGenerator<Content, void, void> {
  if (compression === 'none') return yield { name: shown, chunks: storage.read(path, 0, size) };

  // A damaged archive can point past its end, which a storage would take for a transient fault.
  const open = (start: number, end: number): Readable =>
    Readable.from(start < size ? copies(storage.read(path, start, Math.min(end, size))) : [], {
      objectMode: false,
    });
  const damage = (error: unknown): string =>
    `the file is cut short, damaged or not ${compression} (${messageOf(error)}). Get it again, or set "compress"`;
  async function* explained(chunks: () => Chunks): Chunks {
    try {
      if (size === 0) throw new Error('it is empty');
      yield* chunks();
    } catch (error) {
      throw error instanceof DataxError ? error : new DataxError('IO', damage(error));
    }
  }

  if (compression !== 'zip')
    return yield { name: shown, chunks: explained(() => DECOMPRESSORS[compression](() => open(0, size))) };
  try {
    for await (const { name, chunks } of zipEntries(size, open))
      yield { name: `${shown}!${name}`, chunks: explained(() => chunks) };
  } catch (error) {
    const { message, transient } =
      error instanceof DataxError ? error : { message: damage(error), transient: false };
    throw new DataxError('IO', `${shown}: ${message}`, { transient });
  }
}
