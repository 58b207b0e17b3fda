import { expect, test } from 'vitest';
import { Spool } from '../../plugins/spool/spool.js';

/** A storage that answers at once, as the local one does. It gives up where a real one would go on for ever. */
function instantStorage() {
  const files = new Set();
  let calls = 0;
  return {
    files,
    makeFolder: async () => {},
    remove: async (path) => void files.delete(path),
    async createText(path) {
      if (++calls > 100) throw new Error('the probes never end');
      files.add(path);
    },
    stat: async (path) => (files.has(path) ? { modifiedMs: Date.now() } : undefined),
  };
}

test.each([0, 1, 2, 3, 4, 5])('two channels that probe a spool %i steps apart both finish', async (steps) => {
  const storage = instantStorage();
  const spool = Object.assign(Object.create(Spool.prototype), { storage, home: '/in', options: {} });
  const first = spool.probe();
  for (let step = 0; step < steps; step++) await Promise.resolve();
  await Promise.all([first, spool.probe()]);
  expect(storage.files.size).toBe(0);
});
