import { defineFormat } from 'datax-ts/plugin';
import type { JsonOptions, ReadContext } from 'datax-ts/files';
import { JsonlReader } from './read.js';
import { JsonlWriter } from './write.js';

export default defineFormat(() => ({
  reader: (context) => new JsonlReader(context as ReadContext<JsonOptions>),
  writer: (context) => new JsonlWriter(context),
}));
