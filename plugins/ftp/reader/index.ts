import { defineReader } from 'datax-ts/plugin';
import { fileReader, remotePath, type FileSplit, type ReadOptions } from 'datax-ts/files';
import type { FtpOptions } from '../options.js';
import { onServer } from '../plugin.js';
import { pathRules } from './path-rules.js';

type Options = ReadOptions & FtpOptions & { path: string[]; maxTraversalLevel: number };

export default defineReader<Options, FileSplit>((context) => {
  const { options } = context;
  const paths = options.path.map((path) => remotePath(path, 'host'));
  return onServer(context, (storage) => fileReader(storage, paths, context, pathRules(storage, options)));
});
