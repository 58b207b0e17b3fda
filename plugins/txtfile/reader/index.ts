import { resolve } from 'node:path';
import { defineReader } from 'datax-ts/plugin';
import { fileReader, type FileSplit, type ReadOptions } from 'datax-ts/files';
import { pathRules } from './path-rules.js';

export default defineReader<ReadOptions & { path: string[] }, FileSplit>((context) =>
  fileReader(
    context.storage,
    context.options.path.map((path) => resolve(path)),
    context,
    pathRules(context.storage),
  ),
);
