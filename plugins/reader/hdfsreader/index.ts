import { defineReader } from 'datax-ts/plugin';
import { fileReader } from '../../common/files/file-reader.js';
import type { FileSplit } from '../../common/format/read/splits.js';
import { absolutePath, onFileSystem, type FileSystemOptions } from '../../common/hdfs/plugin.js';
import { findInputs } from './find-inputs.js';
import { readOptionsOf, type HdfsReadOptions } from './read-options.js';

export default defineReader<HdfsReadOptions & FileSystemOptions & { path: string[] }, FileSplit>(
  (context) => {
    const paths = context.options.path.map(absolutePath);
    const options = readOptionsOf(context.options);
    return onFileSystem(context, (storage) =>
      fileReader(storage, paths, { ...context, options }, () => findInputs(storage, paths, context.log)),
    );
  },
);
