import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Lock } from '../../../plugins/spool/lock.js';
import { seal, unseal } from '../../../src/storage/sealed.js';

test('heartbeats neither pile up on a slow storage, nor outlive their lock', async () => {
  const first = { owner: 'me', process: 'test', epoch: 1, at: 0 };
  let text = seal(first);
  const storage = {
    readText: async () => text,
    remove: async () => void (text = undefined),
    async appendText(_, line) {
      const old = text;
      await sleep(5);
      text = old + line;
    },
  };
  const lock = new Lock(storage, 'lock', first, new Set());
  await Promise.all([1, 2, 3, 4].map((rows) => lock.beat({ rows })));
  expect(unseal(text, 'lock').map(({ rows }) => rows)).toEqual([undefined, 4]);
  await Promise.all([lock.beat(), lock.release()]);
  expect(text).toBeUndefined();
});
