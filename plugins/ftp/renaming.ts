import { createHash, randomBytes } from 'node:crypto';
import { join, posix } from 'node:path';
import { DataxError } from 'datax-ts/plugin';
import { HIDDEN_PREFIX, lockExclusively, stateFolder } from 'datax-ts/files';
import { Refusal, unlessRefused, type Session } from './session.js';

export function hiddenBeside(path: string): string {
  return posix.join(posix.dirname(path), HIDDEN_PREFIX + randomBytes(8).toString('hex'));
}

/** False if `from` is missing. `isAgain` says that an earlier attempt may have moved it. */
export async function renameOver(
  session: Session,
  from: string,
  to: string,
  isAgain: boolean,
): Promise<boolean> {
  try {
    await session.rename(from, to, true);
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // In this order, since another thread may be making the same move.
    const old = await session.stat(to);
    if (!(await session.stat(from))) return isAgain && old !== undefined;
    if (old?.kind !== 'file') throw error;
  }
  // The server does not replace files, or the cause is another, so the old one is kept until the new one is there.
  const aside = hiddenBeside(to);
  await session.rename(to, aside, false);
  try {
    await session.rename(from, to, false);
  } catch (error) {
    if (error instanceof Refusal) await unlessRefused(session.rename(aside, to, false));
    throw error;
  }
  await session.removeFile(aside);
  return true;
}

/** False if `to` exists. Only SFTP servers refuse that themselves, and not all in one step: see `aloneIn`. */
export async function renameIfFree(
  session: Session,
  from: string,
  to: string,
  isAgain: boolean,
): Promise<boolean> {
  if (await session.stat(to)) return isAgain && !(await session.stat(from));
  try {
    await session.rename(from, to, false);
    return true;
  } catch (error) {
    if (error instanceof Refusal && (await session.stat(to))) return false;
    throw error;
  }
}

/** Keeps this machine's other threads and processes from doing such work in the same remote folder meanwhile. */
export async function aloneIn<T>(folder: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const path = join(stateFolder(), 'remote-locks', createHash('sha256').update(folder).digest('hex'));
  let unlock;
  // A refusal comes after a pause.
  while (!unlock) {
    unlock = await lockExclusively(path, `another process is committing to ${folder}`).catch(
      (error: unknown) => {
        if (error instanceof DataxError && error.code === 'BUSY' && !signal.aborted) return undefined;
        throw error;
      },
    );
  }
  return work().finally(unlock);
}
