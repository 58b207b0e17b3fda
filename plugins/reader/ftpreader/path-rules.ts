import { posix } from 'node:path';
import { DataxError, type Entry, type Storage } from 'datax-ts/plugin';
import {
  entryAt,
  filesUnder,
  folderAt,
  hasData,
  isVisible,
  type PathRules,
} from '../../common/files/find-files.js';
import { WILDCARD, wildcardSource } from '../../common/wildcards.js';

interface Options {
  maxTraversalLevel: number;
  protocol: string;
}

/** As in DataX's ftpreader, and unlike its txtfilereader, a wildcard matches names in one folder. */
export function pathRules(storage: Storage, options: Options): PathRules {
  return {
    option: 'path',
    allowsSparePatterns: true,
    filesAt: (path) => filesAt(storage, path, options),
    hasDataAround: (pattern) => hasData(storage, posix.dirname(pattern)),
  };
}

async function filesAt(
  storage: Storage,
  path: string,
  { maxTraversalLevel, protocol }: Options,
): Promise<Entry[]> {
  const { dir, base } = posix.parse(path);
  if (WILDCARD.test(dir))
    throw new DataxError('CONFIG', `path may have wildcards only in its last part, unlike ${path}`);
  // As in a shell, a dot at the start is matched only by a dot.
  const pattern =
    WILDCARD.test(base) && new RegExp((base.startsWith('.') ? '' : '(?!\\.)') + wildcardSource(base), 'su');
  const root = await (pattern ? folderAt(storage, dir) : entryAt(storage, path));

  async function list(folder: string): Promise<Entry[]> {
    if (posix.relative(root.path, folder).split('/').filter(Boolean).length >= maxTraversalLevel)
      throw new DataxError(
        'IO',
        `${folder} lies deeper than maxTraversalLevel, ${maxTraversalLevel}, allows`,
      );
    const entries = await storage.list(folder);
    if (pattern && folder === root.path)
      return entries.filter((each) => pattern.test(posix.basename(each.path)));
    // DataX's plain LIST does not show hidden files, which are often uploads under way.
    return protocol === 'sftp' ? entries : entries.filter(isVisible);
  }
  return filesUnder({ list }, root);
}
