import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError, messageOf } from '../errors.js';
import { describeProcess } from './owner.js';
import { seal, unseal } from './sealed.js';

// The holder writes its name into the file just after it gets the lock.
const NAMING_MS = 100;

/** Keeps a second process out. The system frees the lock however its holder ends. Returns how to free it sooner. */
export async function lockExclusively(path: string, refusal: string): Promise<() => void> {
  const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as {
    tryLock: (file: number) => boolean;
  };
  const file = openLockFile(path);
  if (!tryLock(file)) {
    await sleep(NAMING_MS);
    const [first] = unseal<{ owner: string; since: string }>(fs.readFileSync(file, 'utf8'), path);
    fs.closeSync(file);
    const who = first ? `: ${first.owner}, since ${first.since}` : '';
    throw new DataxError('BUSY', refusal + who);
  }
  // The last holder may have removed the file between our opening and locking it.
  if (fs.fstatSync(file).ino !== fs.statSync(path, { throwIfNoEntry: false })?.ino) {
    fs.closeSync(file);
    return lockExclusively(path, refusal);
  }
  // ext4 writes a file out when it is closed after a truncation, which would cost a small job a millisecond.
  if (fs.fstatSync(file).size > 0) fs.ftruncateSync(file);
  fs.writeSync(file, seal({ owner: describeProcess(), since: new Date().toISOString() }));
  return () => {
    fs.rmSync(path, { force: true });
    fs.closeSync(file);
  };
}

function openLockFile(path: string): number {
  try {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    return fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_CREAT, 0o600);
  } catch (error) {
    throw new DataxError(
      'IO',
      `${messageOf(error)}. The job keeps its state there (DATAX_STATE_DIR, or a file channel's folders)`,
    );
  }
}
