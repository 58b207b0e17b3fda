import type { Storage } from '../plugin/index.js';
import type { TargetChange } from '../plugin/target-change.js';
import { serversOf } from './storage/paths.js';
import { shown } from './find-files.js';

/** What tells one storage from another. */
export function storageId(storage: Storage): string {
  return `files ${serversOf(storage).join()}`;
}

/** A file reader's `findChanged`. */
export async function findChangedFile(
  storage: Storage,
  files: { path: string }[],
  changes: TargetChange[],
): Promise<{ source: string; change: TargetChange } | undefined> {
  for (const change of changes.filter(({ server }) => server === storageId(storage))) {
    const removed = new Set(await change.ids());
    for (const { path } of removed.size > 0 ? files : [])
      if (removed.has(await storage.realPath(path))) return { source: shown(storage, path), change };
  }
  return undefined;
}
