import { defineFormat } from 'datax-ts/plugin';
import { JsonlReader } from './read.js';
import { JsonlWriter } from './write.js';

export default defineFormat(() => ({
  reader: (context) => new JsonlReader(context),
  writer: (context) => new JsonlWriter(context),
}));
