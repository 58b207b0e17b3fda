import { defineFormat } from 'datax-ts/plugin';
import type { WriteContext } from 'datax-ts/files';
import { CsvReader } from './read.js';
import { CsvWriter, type CsvKeys } from './write.js';

export default defineFormat(() => ({
  reader: (context) => new CsvReader(context),
  writer: (context: WriteContext<CsvKeys>) => new CsvWriter(context),
}));
