import { expect, test } from 'vitest';
import { Locks } from '../../plugins/spool/locks.js';

const HOLDER = { channel: 'channel', lane: 0 };

/** A file channel's lock, on a storage that turns down this many renames. */
async function parkedLock(refusals) {
  const files = new Map();
  const storage = {
    createText: async (path, text) => !files.has(path) && Boolean(files.set(path, text)),
    readText: async (path) => files.get(path),
    stat: async (path) => files.has(path) && { modifiedMs: Date.now() },
    async rename(from, to) {
      if (refusals-- <= 0) files.set(to, files.get(from));
      files.delete(from);
      return refusals < 0;
    },
  };
  const options = { lockTimeoutSec: 60, commitSec: 60, retireOn: 'written' };
  const locks = new Locks({ storage, options, lockDir: '/locks', now: Date.now });
  const path = locks.pathOf('a.csv');
  const lock = await locks.take(path, HOLDER);
  return () => locks.reclaim(path, HOLDER, lock.binding.ticket, true).finally(() => locks.close());
}

test('a file channel tries again for its own lock', async () => {
  const reclaim = await parkedLock(2);
  expect(await (await reclaim()).isHeld()).toBe(true);
});

test('it fails, and does not leave the file, if that never works', async () => {
  const reclaim = await parkedLock(Infinity);
  await expect(reclaim()).rejects.toThrow('cannot take /locks/a.csv.datax-lock back');
});
