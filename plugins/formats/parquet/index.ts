import { defineFormat } from 'datax-ts/plugin';
import type { ReadContext, WriteContext } from 'datax-ts/files';
import type { ReadKeys } from './read.js';
import type { WriteKeys } from './write.js';

// Each side has a library of its own, which a job on the other side need not load.
export default defineFormat(() => ({
  reader: async (context: ReadContext<ReadKeys>) => (await import('./read.js')).parquetReader(context),
  writer: async (context: WriteContext<WriteKeys>) => (await import('./write.js')).parquetWriter(context),
}));
