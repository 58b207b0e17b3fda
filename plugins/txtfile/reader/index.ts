import { defineReader } from 'datax-ts/plugin';
import { fileOrPipeReader, type FileSplit, type ReadOptions } from 'datax-ts/files';
import { pathRules } from '../path-rules.js';

export default defineReader<ReadOptions & { path: string[] }, FileSplit>((context) =>
  fileOrPipeReader(context.storage, context.options.path, context, pathRules(context.storage)),
);
