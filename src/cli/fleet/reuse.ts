// Whether a process is as good as new after a job, so that it may run the next.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { JobConfig } from '../../config/job-config.js';
import { findPlugin, type PluginSpec } from '../../loader/catalog.js';

const MOST_RESIDENT_BYTES = 200e6;
// Connections take this long to close at most, or they count as left behind.
const CLOSING_MS = 50;
const OWN_RESOURCES = ['PipeWrap', 'TTYWrap', 'Immediate'];
const DESCRIPTORS = '/proc/self/fdinfo';

let collectGarbage: (() => void) | undefined;

/** Whether a job runs code that is not ours. Nothing can tell what that has done to its process. */
export function runsForeignCode({ preHandler, postHandler, contents }: JobConfig): boolean {
  const isForeign = (spec?: PluginSpec): boolean =>
    spec !== undefined &&
    (!spec.isBuiltIn ||
      (spec.kind === 'transformer' && findPlugin(spec.kind, spec.name, { folders: [] }).manifest.runsCode) ||
      [spec.format, spec.storage, ...(spec.installedFormats ?? []).map((format) => format.spec)].some(
        isForeign,
      ));
  const plugins = contents.flatMap(({ reader, writer, transformers }) => [reader, writer, ...transformers]);
  return [preHandler, postHandler, ...plugins].some(isForeign);
}

/** Whether the process holds no timer, connection or SQLite lock, and not much memory. */
export async function isClean(usedSqlite: boolean): Promise<boolean> {
  const deadline = performance.now() + CLOSING_MS;
  await nextTurn();
  while (process.getActiveResourcesInfo().some((kind) => !OWN_RESOURCES.includes(kind))) {
    if (performance.now() > deadline) return false;
    await sleep(1);
  }
  if (process.memoryUsage.rss() > MOST_RESIDENT_BYTES) return false;
  if (!usedSqlite || !holdsLock()) return true;
  // libsql closes a file only when its statements are collected.
  (collectGarbage ??= exposeCollector())();
  await nextTurn();
  return !holdsLock();
}

/** Only Linux tells. */
function holdsLock(): boolean {
  return (existsSync(DESCRIPTORS) ? readdirSync(DESCRIPTORS) : []).some((descriptor) => {
    try {
      return readFileSync(`${DESCRIPTORS}/${descriptor}`, 'latin1').includes('\nlock:');
    } catch {
      // It has just been closed.
      return false;
    }
  });
}

function exposeCollector(): () => void {
  setFlagsFromString('--expose-gc');
  const collector = runInNewContext('gc') as () => void;
  // V8 takes our bytecode only under the flags with which it was made.
  setFlagsFromString('--no-expose-gc');
  return collector;
}
