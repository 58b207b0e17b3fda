import { DataxError, type Entry, type Logger, type Storage } from 'datax-ts/plugin';
import type { S3Driver } from '../../common/s3/driver.js';
import { filesUnder, wildcardPattern } from '../../common/files/find-files.js';

/** The objects with data that the paths name, each once: in the order of the paths, and by name within each. */
export async function findObjects(
  driver: S3Driver,
  storage: Storage,
  paths: string[],
  log: Logger,
): Promise<Entry[]> {
  const refuse = (path: string, problem: string): never => {
    throw new DataxError('IO', `${storage.address}${path} ${problem}. Check "object"`);
  };

  async function named(path: string): Promise<Entry[]> {
    return filesUnder(storage, (await driver.stat(path)) ?? refuse(path, 'does not exist'));
  }

  /** Lists only the keys that start as the pattern does, since a bucket may hold millions. */
  async function matching(pattern: string): Promise<Entry[]> {
    const start = pattern.replace(/[*?].*/s, '');
    const slash = start.lastIndexOf('/');
    const [folder, stem] = [start.slice(0, slash) || '/', start.slice(slash + 1)];
    const list: Storage['list'] = (path) => driver.list(path, path === folder ? stem : '');
    const root: Entry = { path: folder, kind: 'folder', size: 0, modifiedMs: 0 };
    const wanted = wildcardPattern(pattern);
    const matches = (await filesUnder({ ...storage, list }, root)).filter(({ path }) => wanted.test(path));
    if (matches.length > 0) return matches;
    if (folder !== '/' && !(await driver.folderAt(folder))) refuse(folder, 'does not exist');
    // Among objects with data, a pattern that matches none is more likely a mistake than an empty day.
    return (await driver.hasData(folder)) ? refuse(pattern, 'matches no object') : [];
  }

  const found = new Map<string, Entry>();
  for (const path of paths) {
    const inputs = (await (/[*?]/.test(path) ? matching(path) : named(path))).filter(({ size }) => size > 0);
    if (inputs.length === 0) log.warn(`${storage.address}${path} has no data.`);
    for (const file of inputs) found.set(file.path, file);
  }
  return [...found.values()];
}
