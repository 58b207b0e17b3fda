// The thread on which `checkAbort` runs a plugin.

import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { parentPort, workerData } from 'node:worker_threads';
import { settlesWithin, STOP_GRACE_MS } from '../../stopping.js';
import type { AbortScene } from './abort.js';
import { assertThat } from './check.js';
import { batchesOf, Rig, splitsOf, startWriter, writeRows } from './rig.js';

const DESCRIPTORS = '/proc/self/fd';
const { subject, columns = [], rows = [] } = workerData as AbortScene;

/** The files that this process has open. The list is empty except on Linux. */
function openFiles(): string[] {
  return (existsSync(DESCRIPTORS) ? readdirSync(DESCRIPTORS) : [])
    .filter((number) => existsSync(`${DESCRIPTORS}/${number}`))
    .map((number) => `${readlinkSync(`${DESCRIPTORS}/${number}`)} (${number})`)
    .filter((path) => /^\/(?!dev\/(?!shm\/)|proc\/)/.test(path));
}

/** Starts a task, and returns how the engine would end it. */
async function start(rig: Rig): Promise<() => unknown> {
  if (subject.kind === 'reader') {
    const batches = batchesOf(rig, (await splitsOf(rig, 1))[0], { maxRows: 1 });
    await batches.next();
    return () => batches.return(undefined);
  }
  const [target] = await startWriter(rig, columns);
  const task = await rig.plugins.writer.open(rig.task(), target);
  await writeRows(rig, task, columns, rows);
  return () => task.abort?.();
}

const before = openFiles();
await Rig.with(subject, async (rig) => {
  const end = await start(rig);
  rig.abort();
  assertThat(
    await settlesWithin(Promise.resolve(end()), STOP_GRACE_MS),
    'The task did not end within 3 s of its abort',
  );
});
// Some drivers, such as SQLite's, close their file only when its statements are collected.
setFlagsFromString('--expose-gc');
(runInNewContext('gc') as () => void)();
await nextTurn();
const running = process.getActiveResourcesInfo().filter((kind) => kind !== 'MessagePort');
parentPort?.postMessage({ files: openFiles().filter((file) => !before.includes(file)), running });
