import { defineReader } from 'datax-ts/plugin';
import { fileOrPipeReader, type FileSplit, type ReadOptions } from 'datax-ts/files';
import { pathRules } from '../path-rules.js';

const WORKBOOKS = { fileFormat: 'xlsx', encoding: 'UTF-8', decodeErrorPolicy: 'fail' } as const;

interface Options extends Omit<ReadOptions, keyof typeof WORKBOOKS> {
  path: string[];
  header?: boolean;
}

export default defineReader<Options, FileSplit>((context) => {
  const { storage } = context;
  const options = { ...context.options, ...WORKBOOKS, skipHeader: context.options.header };
  return fileOrPipeReader(storage, options.path, { ...context, options }, pathRules(storage));
});
