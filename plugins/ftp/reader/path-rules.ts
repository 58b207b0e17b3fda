import { posix } from 'node:path';
import { DataxError, type Entry, type Storage } from 'datax-ts/plugin';
import {
  entryAt,
  filesUnder,
  folderAt,
  hasData,
  WILDCARD,
  wildcardSource,
  type NameFilter,
  type PathRules,
} from 'datax-ts/files';

interface Options {
  maxTraversalLevel: number;
}

/** As in DataX's ftpreader, and unlike its txtfilereader, a wildcard matches names in one folder. */
export function pathRules(storage: Storage, options: Options): PathRules {
  return {
    option: 'path',
    allowsSparePatterns: true,
    filesAt: (path, names) => filesAt(storage, path, names, options),
    hasDataAround: (pattern) => hasData(storage, posix.dirname(pattern)),
  };
}

async function filesAt(
  storage: Storage,
  path: string,
  names: NameFilter,
  { maxTraversalLevel }: Options,
): Promise<Entry[]> {
  const { dir, base } = posix.parse(path);
  if (WILDCARD.test(dir))
    throw new DataxError('CONFIG', `path may have wildcards only in its last part, unlike ${path}`);
  const pattern = WILDCARD.test(base) && new RegExp(wildcardSource(base), 'su');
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
    return entries;
  }
  return filesUnder({ list }, root, names);
}
