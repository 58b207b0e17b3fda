import { basename, dirname } from 'node:path';
import { DataxError, type Logger, type Entry, type Storage } from 'datax-ts/plugin';
import { HIDDEN_PREFIX } from '../storage/paths.js';

const WILDCARD = /[*?]/;

/** The files that absolute paths name, each once: in the order of the paths, and by name within each. */
export async function findFiles(storage: Storage, paths: string[], log: Logger): Promise<Entry[]> {
  const found = new Map<string, Entry>();
  const barren: string[] = [];
  for (const path of paths) {
    const files = await filesAt(storage, path);
    if (files.length === 0) barren.push(path);
    for (const file of files) found.set(file.path, file);
  }
  if (found.size === 0) throw new DataxError('IO', `no file was found at ${barren.join(', ')}. Check "path"`);
  for (const path of barren) log.warn(`No file was found at ${path}.`);
  return [...found.values()];
}

async function filesAt(storage: Storage, path: string): Promise<Entry[]> {
  const wildcard = path.search(WILDCARD);
  const root = wildcard < 0 ? path : dirname(path.slice(0, wildcard + 1));
  const entry = await storage.stat(root);
  if (!entry) throw new DataxError('IO', `${root} does not exist. Check "path"`);
  if (entry.kind === 'other')
    throw new DataxError('IO', `${root} is a pipe or a device. Save its data to a file first`);
  const files = await filesUnder(storage, entry);
  if (wildcard < 0) return files;
  const pattern = wildcardPattern(path);
  return files.filter((file) => pattern.test(file.path));
}

export async function filesUnder(storage: Storage, entry: Entry, files: Entry[] = []): Promise<Entry[]> {
  if (entry.kind === 'file') files.push(entry);
  if (entry.kind !== 'folder') return files;
  const children = (await storage.list(entry.path)).sort((a, b) => (a.path < b.path ? -1 : 1));
  for (const child of children) {
    if (!basename(child.path).startsWith(HIDDEN_PREFIX)) await filesUnder(storage, child, files);
  }
  return files;
}

/** DataX's wildcards, which no glob library has: `*` crosses folders, and `?` may match nothing. */
export function wildcardPattern(path: string): RegExp {
  const source = path.replace(/\*+|[\\^$.+?()[\]{}|]/g, (sign) =>
    WILDCARD.test(sign) ? `.${sign[0]}` : `\\${sign}`,
  );
  return new RegExp(`^${source}$`, 'su');
}
