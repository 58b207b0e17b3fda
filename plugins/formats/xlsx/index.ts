import { defineFormat } from 'datax-ts/plugin';
import type { ReadContext, WriteContext } from 'datax-ts/files';
import type { ReadKeys } from './read.js';
import { LatestStrings } from './shared-strings.js';
import type { WriteKeys } from './write.js';

export default defineFormat(() => {
  const strings = new LatestStrings();
  return {
    reader: async (context: ReadContext<ReadKeys>) =>
      new (await import('./read.js')).WorkbookReader(context, strings),
    writer: async (context: WriteContext<WriteKeys>) => (await import('./write.js')).workbookWriter(context),
    destroy: () => strings.forget(),
  };
});
