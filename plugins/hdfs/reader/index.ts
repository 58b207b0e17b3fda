import { defineReader, type Entry, type Storage } from 'datax-ts/plugin';
import {
  entryAt,
  fileReader,
  filesUnder,
  folderAt,
  hasData,
  remotePath,
  WILDCARD,
  type FileSplit,
  type PathRules,
} from 'datax-ts/files';
import { onFileSystem, type FileSystemOptions } from '../plugin.js';
import { expandGlob, rootOf } from './glob.js';
import { readOptionsOf, type HdfsReadOptions } from './read-options.js';

function pathRules(storage: Storage): PathRules {
  return {
    option: 'path',
    skipsEmptyFiles: true,
    filesAtOnce: 8,
    async filesAt(path, names) {
      const isGlob = WILDCARD.test(path);
      const root = await (isGlob ? folderAt(storage, rootOf(path)) : entryAt(storage, path));
      const files: Entry[] = [];
      for (const match of isGlob ? await expandGlob(storage, path, names) : [root])
        await filesUnder(storage, match, names, files);
      return files;
    },
    hasDataAround: (glob) => hasData(storage, rootOf(glob)),
  };
}

export default defineReader<HdfsReadOptions & FileSystemOptions & { path: string[] }, FileSplit>(
  (context) => {
    const paths = context.options.path.map((path) => remotePath(path, 'defaultFS'));
    const options = readOptionsOf(context.options);
    return onFileSystem(context, (storage) =>
      fileReader(storage, paths, { ...context, options }, pathRules(storage)),
    );
  },
);
