import { DataxError, type Entry } from 'datax-ts/plugin';
import { withRetries } from 'datax-ts/files';
import { listedPath } from '../driver.js';
import type { Call, Client } from './client.js';
import { Refusal } from '../refusal.js';

export interface FileStatus {
  pathSuffix: string;
  type: 'FILE' | 'DIRECTORY' | 'SYMLINK';
  length: number;
  modificationTime: number;
  /** In octal. */
  permission?: string;
}

interface Statuses {
  FileStatuses?: { FileStatus?: (FileStatus | null)[] };
}

interface Page {
  DirectoryListing?: { partialListing?: Statuses; remainingEntries: number };
}

const KINDS = new Map<string, Entry['kind']>([
  ['FILE', 'file'],
  ['DIRECTORY', 'folder'],
  ['SYMLINK', 'other'],
]);

/** A gateway's empty answer must not pass for a missing file or an empty one. */
export function undescribed(path: string): never {
  throw new DataxError('IO', `${path} is not described as WebHDFS does it. Is there a proxy in between?`);
}

function statusesIn(answer: Statuses | undefined, folder: string): FileStatus[] {
  const list = answer?.FileStatuses?.FileStatus;
  if (!Array.isArray(list)) undescribed(folder);
  return list.map((status) => (typeof status?.pathSuffix === 'string' ? status : undescribed(folder)));
}

export function entryOf(path: string, { type, length, modificationTime }: FileStatus): Entry {
  const kind = KINDS.get(type);
  if (!kind || !Number.isSafeInteger(length) || length < 0) undescribed(path);
  return { path, kind, size: length, modifiedMs: modificationTime };
}

export async function listFolder(client: Client, folder: string): Promise<Entry[]> {
  const ask = <T>(op: string, query?: Call['query']): Promise<T> =>
    withRetries(client.retrying, () => client.ask<T>({ method: 'GET', op, path: folder, query }));
  const statuses: FileStatus[] = [];
  try {
    for (let query: Call['query']; ;) {
      const { partialListing, remainingEntries } =
        (await ask<Page | null>('LISTSTATUS_BATCH', query))?.DirectoryListing ?? {};
      const page = statusesIn(partialListing, folder);
      for (const status of page) statuses.push(status);
      if (remainingEntries === 0) break;
      const startafter = page.at(-1)?.pathSuffix;
      if (!startafter || startafter === query?.startafter)
        throw new DataxError('IO', `the listing of ${folder} does not go on`);
      query = { startafter };
    }
  } catch (error) {
    // Pages came with Hadoop 2.8.
    if (!(error instanceof Refusal && error.isUnknownOperation)) throw error;
    for (const status of statusesIn(await ask<Statuses>('LISTSTATUS'), folder)) statuses.push(status);
  }
  return statuses.map((status) => entryOf(listedPath(folder, status.pathSuffix), status));
}
