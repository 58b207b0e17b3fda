import { resolve } from 'node:path';
import { defineReader } from 'datax-ts/plugin';
import { fileReader } from '../../common/files/file-reader.js';
import type { ReadOptions } from '../../common/format/read/options.js';
import type { FileSplit } from '../../common/format/read/splits.js';
import { pathRules } from './path-rules.js';

export default defineReader<ReadOptions & { path: string[] }, FileSplit>((context) =>
  fileReader(
    context.storage,
    context.options.path.map((path) => resolve(path)),
    context,
    pathRules(context.storage),
  ),
);
