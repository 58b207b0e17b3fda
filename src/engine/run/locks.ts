import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { DataxError } from '../../errors.js';
import { hashOf } from '../../hash.js';
import type { Steps } from '../steps/steps.js';
import { lockExclusively } from '../../storage/os-lock.js';
import { stateFolder } from '../../storage/state-folder.js';

export type Unlock = () => void;

/** Keeps out a second copy of a run on this machine. Where no lock can be made, the ledger lets the later copy take over. */
export async function lockRun({ identity, plugins, runKey }: Steps): Promise<Unlock> {
  const unlocks: Unlock[] = [];
  const unlock = (): void => unlocks.forEach((one) => one());
  try {
    const folder = join(stateFolder(), plugins.reader.remember ? identity.state.job : identity.localJob);
    for (const key of new Set([runKey, identity.selectionKey]))
      unlocks.push(
        await lockExclusively(join(folder, `${key}.lock`), 'another copy of this run is under way'),
      );
  } catch (error) {
    if (!(error instanceof DataxError && error.code === 'BUSY')) return unlock;
    unlock();
    throw error;
  }
  return unlock;
}

/**
 * Keeps a second run on this machine from clearing the target that this one is filling. Runs that ask for checkpoints keep
 * each other out through their ledger, which also lets one take over, so their lock is only against plain runs.
 */
export async function lockTarget({
  content,
  plugins,
  progress,
  environment,
}: Steps): Promise<Unlock | undefined> {
  const { reader, writer } = plugins;
  const checkpoints = progress.plan.isAsked || environment.config.restart;
  const clearing = writer.clearsTarget?.();
  if (clearing === undefined) return undefined;
  const tables = writer.routesTables ? reader.place?.().names : undefined;
  const name = hashOf([
    content.writer.name,
    writer.place?.(),
    content.writer.identityOptions.values,
    clearing,
    tables,
  ]);
  const refusal = `another run on this machine is loading the target that this one's ${clearing} would clear`;
  const unlockPlain = await lock(`${name}-plain`, refusal);
  try {
    const unlockAny = await lock(name, refusal);
    if (!checkpoints) return () => [unlockAny, unlockPlain].forEach((unlock) => unlock());
    unlockPlain();
    return unlockAny;
  } catch (error) {
    unlockPlain();
    if (checkpoints && error instanceof DataxError && error.code === 'BUSY') return undefined;
    throw error;
  }
}

/** Linux's abstract sockets are names that all users share, that need no folder, and that end with their process. */
async function lock(name: string, refusal: string): Promise<Unlock> {
  if (process.platform !== 'linux') return lockExclusively(join(stateFolder(), `${name}.lock`), refusal);
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen({ path: `\0datax-${name}`, exclusive: true }), 'listening').catch(
    (error: NodeJS.ErrnoException) => {
      throw error.code === 'EADDRINUSE' ? new DataxError('BUSY', refusal) : error;
    },
  );
  return () => void server.close();
}
