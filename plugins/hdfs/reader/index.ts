import { defineReader } from 'datax-ts/plugin';
import { fileReader, remotePath, type FileSplit } from 'datax-ts/files';
import { onFileSystem, type FileSystemOptions } from '../plugin.js';
import { pathRules } from './path-rules.js';
import { readOptionsOf, type HdfsReadOptions } from './read-options.js';

export default defineReader<HdfsReadOptions & FileSystemOptions & { path: string[] }, FileSplit>(
  (context) => {
    const paths = context.options.path.map((path) => remotePath(path, 'defaultFS'));
    const options = readOptionsOf(context.options);
    return onFileSystem(context, (storage) =>
      fileReader(storage, paths, { ...context, options }, pathRules(storage)),
    );
  },
);
