import { dirname } from 'node:path';
import { defineReader, type Storage } from 'datax-ts/plugin';
import {
  entryAt,
  fileOrPipeReader,
  filesUnder,
  folderAt,
  hasData,
  matching,
  WILDCARD,
  type FileSplit,
  type PathRules,
  type ReadOptions,
} from 'datax-ts/files';

const folderOf = (pattern: string): string => dirname(pattern.slice(0, pattern.search(WILDCARD) + 1));

function pathRules(storage: Storage): PathRules {
  return {
    option: 'path',
    allowsSparePatterns: true,
    async filesAt(path, names) {
      if (!WILDCARD.test(path)) return filesUnder(storage, await entryAt(storage, path), names);
      return matching(await filesUnder(storage, await folderAt(storage, folderOf(path)), names), path);
    },
    hasDataAround: (pattern) => hasData(storage, folderOf(pattern)),
  };
}

export default defineReader<ReadOptions & { path: string[] }, FileSplit>((context) =>
  fileOrPipeReader(context.storage, context.options.path, context, pathRules(context.storage)),
);
