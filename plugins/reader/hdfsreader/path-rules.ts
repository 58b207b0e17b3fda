import { posix } from 'node:path';
import { DataxError, type Entry, type Logger, type Storage } from 'datax-ts/plugin';
import { entryAt, filesUnder, folderAt, hasData, type PathRules } from '../../common/files/find-files.js';
import { WILDCARD } from '../../common/wildcards.js';
import { expandGlob, rootOf } from './glob.js';

const HIDDEN_FROM_HIVE = /(^|\/)[._]/;
const CHECKS_AT_ONCE = 16;

export function pathRules(storage: Storage, log: Logger): PathRules {
  return {
    option: 'path',
    skipsEmptyFiles: true,
    filesAtOnce: 8,
    async filesAt(path) {
      const isGlob = WILDCARD.test(path);
      const root = await (isGlob ? folderAt(storage, rootOf(path)) : entryAt(storage, path));
      const files: Entry[] = [];
      for (const match of isGlob ? await expandGlob(storage, path) : [root])
        await filesUnder(storage, match, files);
      await refuseOpenFiles(storage, files);
      const hidden = files.filter(
        (file) => file.size > 0 && HIDDEN_FROM_HIVE.test(posix.relative(root.path, file.path)),
      );
      if (hidden.length > 0)
        log.warn(`${hidden.length} file(s) that Hive would skip are read, such as ${hidden[0].path}.`);
      return files;
    },
    hasDataAround: (glob) => hasData(storage, rootOf(glob)),
  };
}

/** The NameNode does not know the length of an open file, so its last rows would be left out. */
async function refuseOpenFiles(storage: Storage, files: Entry[]): Promise<void> {
  for (let from = 0; from < files.length; from += CHECKS_AT_ONCE) {
    const some = files.slice(from, from + CHECKS_AT_ONCE);
    const areOpen = await Promise.all(some.map(async ({ path }) => storage.isBeingWritten?.(path)));
    const open = some.find((_, index) => areOpen[index]);
    if (open)
      throw new DataxError('IO', `${open.path} is still being written. Wait, or leave it out of "path"`);
  }
}
