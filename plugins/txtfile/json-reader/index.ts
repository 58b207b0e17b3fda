import { defineReader } from 'datax-ts/plugin';
import { fileOrPipeReader, type FileSplit, type JsonOptions, type ReadOptions } from 'datax-ts/files';
import { pathRules } from '../path-rules.js';

export default defineReader<ReadOptions & JsonOptions & { path: string[] }, FileSplit>((context) => {
  const { storage } = context;
  const options = { ...context.options, fileFormat: 'jsonl', hasPaths: true, skipLines: 0 };
  return fileOrPipeReader(storage, options.path, { ...context, options }, pathRules(storage));
});
