import { posix } from 'node:path';
import { DataxError, type Entry, type Logger, type Storage } from 'datax-ts/plugin';
import { filesUnder } from '../../common/files/find-files.js';

const WILDCARD = /[*?]/;

interface Rules {
  maxTraversalLevel: number;
  protocol: string;
}

/** As in DataX's ftpreader, and unlike its txtfilereader, a wildcard matches names in one folder. */
export async function findFiles(
  storage: Storage,
  paths: string[],
  rules: Rules,
  log: Logger,
): Promise<Entry[]> {
  const found = new Map<string, Entry>();
  const barren: string[] = [];
  for (const path of paths) {
    const files = await filesAt(storage, path, rules);
    for (const file of files) found.set(file.path, file);
    if (files.length === 0) barren.push(path);
  }
  for (const path of barren) {
    // An empty folder is a day without data, but a pattern that passes over all the data is likely a mistake.
    if (found.size === 0 && WILDCARD.test(path) && (await hasData(storage, posix.dirname(path))))
      throw new DataxError('IO', `no file was found at ${path}, though there are others. Check "path"`);
    log.warn(`No file was found at ${path}.`);
  }
  return [...found.values()];
}

async function filesAt(storage: Storage, path: string, rules: Rules): Promise<Entry[]> {
  const { maxTraversalLevel, protocol } = rules;
  const { dir, base } = posix.parse(path);
  if (WILDCARD.test(dir))
    throw new DataxError('CONFIG', `path may have wildcards only in its last part, unlike ${path}`);
  const pattern = WILDCARD.test(base) ? namePattern(base) : undefined;
  const root = pattern ? dir : path;
  const entry = await storage.stat(root);
  if (!entry || (pattern && entry.kind !== 'folder'))
    throw new DataxError('IO', `${storage.address}${root} does not exist, or may not be seen. Check "path"`);
  if (entry.kind === 'other') throw new DataxError('IO', `${root} is neither a file nor a folder`);

  async function list(folder: string): Promise<Entry[]> {
    if (posix.relative(root, folder).split('/').filter(Boolean).length >= maxTraversalLevel)
      throw new DataxError(
        'IO',
        `${folder} lies deeper than maxTraversalLevel, ${maxTraversalLevel}, allows`,
      );
    const entries = await storage.list(folder);
    if (pattern && folder === root) return entries.filter((each) => pattern.test(posix.basename(each.path)));
    // DataX's plain LIST does not show hidden files, which are often uploads under way.
    return protocol === 'sftp' ? entries : entries.filter(isVisible);
  }
  return filesUnder({ ...storage, list }, entry);
}

async function hasData(storage: Storage, folder: string): Promise<boolean> {
  for (const { path, kind } of (await storage.list(folder)).filter(isVisible))
    if (kind === 'file' || (kind === 'folder' && (await hasData(storage, path)))) return true;
  return false;
}

function isVisible({ path }: Entry): boolean {
  return !posix.basename(path).startsWith('.');
}

/** As in a shell, a dot at the start is matched only by a dot. */
function namePattern(name: string): RegExp {
  const source = name.replace(/\*+|[\\^$.+?()[\]{}|]/g, (sign) =>
    sign === '?' ? '.' : WILDCARD.test(sign) ? '.*' : `\\${sign}`,
  );
  return new RegExp(`^${name.startsWith('.') ? '' : '(?!\\.)'}${source}$`, 'su');
}
