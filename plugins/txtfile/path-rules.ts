import { dirname } from 'node:path';
import type { Storage } from 'datax-ts/plugin';
import { entryAt, filesUnder, folderAt, hasData, matching, WILDCARD, type PathRules } from 'datax-ts/files';

const folderOf = (pattern: string): string => dirname(pattern.slice(0, pattern.search(WILDCARD) + 1));

export function pathRules(storage: Storage): PathRules {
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
