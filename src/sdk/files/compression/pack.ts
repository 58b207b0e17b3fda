import { PassThrough } from 'node:stream';
import { messageOf } from '../../../errors.js';
import type { Compression } from '../../plugin/format-options.js';
import { DataxError, type ByteSink } from '../../plugin/index.js';
import { COMPRESSORS } from './codecs.js';
import { zipped } from './zip.js';

/** A sink that compresses into `file`. A zip archive's one entry is named after the archive. */
export function pack(file: ByteSink, compression: Compression, fileName: string): ByteSink {
  if (compression === 'none') return file;
  const input = new PassThrough();
  const output =
    compression === 'zip'
      ? zipped(input, fileName.replace(/(?<=.)\.zip$/i, ''))
      : COMPRESSORS[compression](input);
  const drained = (async () => {
    try {
      for await (const chunk of output) await file.write(chunk);
    } catch (error) {
      if (error instanceof DataxError) throw error;
      throw new DataxError('IO', `cannot compress ${fileName}: ${messageOf(error)}`);
    }
  })();
  // The next write or `close` reports it.
  drained.catch(() => {});
  input.on('error', () => {});

  return {
    write: (bytes) =>
      Promise.race([drained, new Promise<void>((taken) => input.write(Buffer.from(bytes), () => taken()))]),
    async close() {
      input.end();
      await drained;
      await file.close();
    },
    abort() {
      input.destroy();
      return file.abort();
    },
  };
}
