import { basename, join } from 'node:path';
import { messageOf } from '../../../errors.js';
import { hasDied, newOwner } from '../../../storage/owner.js';
import type { Entry, Logger, Storage } from '../../plugin/index.js';
import { HIDDEN_PREFIX } from '../paths.js';

const STAGING_PREFIX = `${HIDDEN_PREFIX}staging-`;
const ABANDONED_AFTER_MS = 7 * 24 * 3600 * 1000;

/** The path of a hidden folder in which one run's files grow. Its name says who owns it. */
export function newStagingFolder(folder: string): string {
  return join(folder, STAGING_PREFIX + newOwner());
}

/** Removes the staging folders that killed runs have left. */
export async function clearAbandoned(storage: Storage, folder: string, log: Logger): Promise<void> {
  for (const entry of await storage.list(folder)) {
    if (entry.kind !== 'folder' || !basename(entry.path).startsWith(STAGING_PREFIX)) continue;
    try {
      if (await isAbandoned(storage, entry)) await storage.remove(entry.path);
    } catch (error) {
      log.warn(`${entry.path}, left by another run, could not be cleared: ${messageOf(error)}`);
    }
  }
}

async function isAbandoned(storage: Storage, staging: Entry): Promise<boolean> {
  if (hasDied(basename(staging.path).slice(STAGING_PREFIX.length))) return true;
  const isOld = ({ modifiedMs }: Entry): boolean => Date.now() - modifiedMs > ABANDONED_AFTER_MS;
  return isOld(staging) && (await storage.list(staging.path)).every(isOld);
}
