import { basename } from 'node:path';
import { DataxError, type Entry, type Logger, type Storage } from 'datax-ts/plugin';
import { HIDDEN_PREFIX } from '../storage/paths.js';
import { WILDCARD, wildcardSource } from '../wildcards.js';

/** What a reader's paths mean. Each of DataX's readers has its own wildcards. */
export interface PathRules {
  /** The option that holds them. */
  option: string;
  skipsEmptyFiles?: boolean;
  /** A pattern may match nothing if another path finds files. */
  allowsSparePatterns?: boolean;
  /** How many of the files may be open at once while they are checked. */
  filesAtOnce?: number;
  /** It throws if the path, or the folder of its pattern, does not exist. */
  filesAt(path: string): Promise<Entry[]>;
  /** Whether the folder that a pattern starts from has any data. */
  hasDataAround(pattern: string): Promise<boolean>;
}

/** The files that absolute paths name, each once: in the order of the paths, and by name within each. */
export async function findFiles(
  storage: Storage,
  paths: string[],
  rules: PathRules,
  log: Logger,
): Promise<Entry[]> {
  const found = new Map<string, Entry>();
  const unmatched: string[] = [];
  for (const path of paths) {
    const files = await rules.filesAt(path);
    const inputs = rules.skipsEmptyFiles ? files.filter(({ size }) => size > 0) : files;
    for (const file of inputs) found.set(file.path, file);
    if (files.length === 0 && WILDCARD.test(path)) unmatched.push(path);
    if (inputs.length === 0) log.warn(`${shown(storage, path)} has no data.`);
  }
  // An empty folder is a day without data, but patterns that pass over all the data are likely a mistake.
  for (const pattern of found.size > 0 && rules.allowsSparePatterns ? [] : unmatched) {
    if (!(await rules.hasDataAround(pattern))) continue;
    const problem = `no file was found at ${shown(storage, pattern)}, though there are others`;
    throw new DataxError('IO', `${problem}. Check "${rules.option}"`);
  }
  return [...found.values()];
}

export function missingPath(storage: Storage, path: string, option = 'path'): DataxError {
  const doubt = storage.address === undefined ? '' : ', or may not be seen';
  return new DataxError('IO', `${shown(storage, path)} does not exist${doubt}. Check "${option}"`);
}

/** The file or folder that a job names. */
export async function entryAt(storage: Storage, path: string, option?: string): Promise<Entry> {
  const entry = await storage.stat(path);
  if (!entry) throw missingPath(storage, path, option);
  if (entry.kind !== 'other') return entry;
  const problem = `${shown(storage, path)} is neither a file nor a folder`;
  throw new DataxError('IO', `${problem}. If it is a pipe or a device, save its data to a file first`);
}

/** The folder that a pattern starts from. */
export async function folderAt(storage: Storage, path: string): Promise<Entry> {
  const entry = await storage.stat(path);
  if (entry?.kind === 'folder') return entry;
  throw missingPath(storage, path);
}

export function byPath(a: Entry, b: Entry): number {
  return a.path < b.path ? -1 : 1;
}

/** Adds them to `files`, in the order of their names. */
export async function filesUnder(
  storage: Pick<Storage, 'list'>,
  entry: Entry,
  files: Entry[] = [],
): Promise<Entry[]> {
  if (entry.kind === 'file') files.push(entry);
  if (entry.kind !== 'folder') return files;
  for (const child of (await storage.list(entry.path)).sort(byPath))
    if (!basename(child.path).startsWith(HIDDEN_PREFIX)) await filesUnder(storage, child, files);
  return files;
}

export function isVisible({ path }: Entry): boolean {
  return !basename(path).startsWith('.');
}

/** Hidden and empty files are no data. */
export async function hasData(storage: Storage, folder: string): Promise<boolean> {
  for (const { path, kind, size } of (await storage.list(folder)).filter(isVisible))
    if (kind === 'folder' ? await hasData(storage, path) : size > 0) return true;
  return false;
}

/** The wildcards of DataX's txtfilereader, which no glob library has: `*` crosses folders, and `?` may match nothing. */
export function matching(files: Entry[], pattern: string): Entry[] {
  const wanted = new RegExp(wildcardSource(pattern, '.?'), 'su');
  return files.filter(({ path }) => wanted.test(path));
}

function shown({ address = '' }: Storage, path: string): string {
  return address + path;
}
