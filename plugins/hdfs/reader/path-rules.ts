import type { Entry, Storage } from 'datax-ts/plugin';
import { entryAt, filesUnder, folderAt, hasData, WILDCARD, type PathRules } from 'datax-ts/files';
import { expandGlob, rootOf } from './glob.js';

export function pathRules(storage: Storage): PathRules {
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
