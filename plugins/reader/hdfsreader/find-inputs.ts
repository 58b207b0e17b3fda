import { posix } from 'node:path';
import { DataxError, type Entry, type Logger, type Storage } from 'datax-ts/plugin';
import { filesUnder } from '../../common/files/find-files.js';
import { HIDDEN_PREFIX } from '../../common/storage/paths.js';
import { expandGlob, isGlob, rootOf } from './glob.js';

const HIDDEN_FROM_HIVE = /(^|\/)[._]/;
const CHECKS_AT_ONCE = 16;

/** The files with data that the paths name, each once. */
export async function findInputs(storage: Storage, paths: string[], log: Logger): Promise<Entry[]> {
  const found = new Map<string, Entry>();
  for (const path of paths) {
    const root = isGlob(path) ? rootOf(path) : path;
    const files = await filesAt(storage, path, root);
    await refuseOpenFiles(storage, files);
    const inputs = files.filter(({ size }) => size > 0);
    if (inputs.length === 0) log.warn(`${path} has no data.`);
    const hidden = inputs.filter((file) => HIDDEN_FROM_HIVE.test(posix.relative(root, file.path)));
    if (hidden.length > 0)
      log.warn(`${hidden.length} file(s) that Hive would skip are read, such as ${hidden[0].path}.`);
    for (const file of inputs) found.set(file.path, file);
  }
  return [...found.values()];
}

async function filesAt(storage: Storage, path: string, root: string): Promise<Entry[]> {
  const entry = await storage.stat(root);
  if (!entry) throw new DataxError('IO', `${root} does not exist. Check "path"`);
  if (!isGlob(path)) return filesUnder(storage, entry);
  const matches = (await expandGlob(storage, path))
    .filter((match) => !match.path.slice(root.length - 1).includes(`/${HIDDEN_PREFIX}`))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  // Among files with data, a glob that matches none is more likely a mistake than an empty day.
  if (matches.length === 0 && (await filesUnder(storage, entry)).some(({ size }) => size > 0))
    throw new DataxError('IO', `no file was found at ${path}. Check "path"`);
  const files: Entry[] = [];
  for (const match of matches) await filesUnder(storage, match, files);
  return files;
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
