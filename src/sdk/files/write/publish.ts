// The last step of a job's files: from the folder where they were held into view.

import { createHash } from 'node:crypto';
import { DataxError, type Entry, type Storage } from '../../plugin/index.js';
import { conflictWith, type JobFiles } from './job-files.js';

export type Move = [from: string, to: string];

/**
 * If one file cannot be moved, the others are taken back, since no later run would finish the work. One that has replaced an
 * `existing` file stays, or its table would have none.
 */
export async function publishAllOrNone(
  { storage, context }: JobFiles,
  moves: Move[],
  existing: Entry[],
): Promise<void> {
  context.signal.throwIfAborted();
  const replaced = new Set(existing.map(({ path }) => path));
  const added: string[] = [];
  try {
    for (const [from, to] of moves) {
      if (!(await storage.rename(from, to)))
        throw new DataxError('IO', `${from} was removed while the job ran`);
      if (!replaced.has(to)) added.push(to);
    }
  } catch (error) {
    await Promise.allSettled(added.map((path) => storage.remove(path)));
    throw error;
  }
}

/** A file that is missing was moved by an earlier attempt. */
export async function publishRemaining(
  { storage, context }: JobFiles,
  moves: Move[],
  existing: Entry[],
): Promise<void> {
  const { singleFile, writeMode } = context.options;
  const empty = new Set(existing.filter(({ size }) => size === 0).map(({ path }) => path));
  for (const [from, to] of moves) {
    if (singleFile && !(await storage.stat(from))) continue;
    if (!singleFile || writeMode === 'truncate' || empty.has(to)) await storage.rename(from, to);
    // A crash in the middle of an exclusive move leaves the file under both names.
    else if (!(await storage.renameExclusively(from, to)) && !(await haveSameBytes(storage, from, to)))
      throw conflictWith(to);
  }
}

async function haveSameBytes(storage: Storage, path: string, other: string): Promise<boolean> {
  return (await digestOf(storage, path)) === (await digestOf(storage, other));
}

async function digestOf(storage: Storage, path: string): Promise<string> {
  const hash = createHash('sha256');
  const size = (await storage.stat(path))?.size;
  if (size) for await (const chunk of storage.read(path, 0, size)) hash.update(chunk);
  return hash.digest('hex');
}
