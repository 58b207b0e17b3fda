import { defineReader } from 'datax-ts/plugin';
import { fileReader } from '../../common/files/file-reader.js';
import type { ReadOptions } from '../../common/format/read/options.js';
import type { FileSplit } from '../../common/format/read/splits.js';
import type { FtpOptions } from '../../common/ftp/options.js';
import { onServer } from '../../common/ftp/plugin.js';
import { remotePath } from '../../common/storage/paths.js';
import { pathRules } from './path-rules.js';

type Options = ReadOptions & FtpOptions & { path: string[]; maxTraversalLevel: number };

export default defineReader<Options, FileSplit>((context) => {
  const { options } = context;
  const paths = options.path.map((path) => remotePath(path, 'host'));
  return onServer(context, (storage) => fileReader(storage, paths, context, pathRules(storage, options)));
});
