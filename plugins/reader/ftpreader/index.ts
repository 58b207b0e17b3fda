import { defineReader } from 'datax-ts/plugin';
import { fileReader } from '../../common/files/file-reader.js';
import type { ReadOptions } from '../../common/format/read/options.js';
import type { FileSplit } from '../../common/format/read/splits.js';
import { absolutePath, type FtpOptions } from '../../common/ftp/options.js';
import { withServer } from '../../common/ftp/plugin.js';
import { findFiles } from './find-files.js';

type Options = ReadOptions & FtpOptions & { path: string[]; maxTraversalLevel: number };

export default defineReader<Options, FileSplit>((context) => {
  const { options, log } = context;
  const paths = options.path.map(absolutePath);
  return withServer(context, (storage) =>
    fileReader(storage, paths, context, () => findFiles(storage, paths, options, log)),
  );
});
