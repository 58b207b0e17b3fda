import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FolderLedger } from '../../../src/storage/folder-ledger.js';
import { localStorage } from '../../../src/storage/local.js';
import { tempDir } from '../../support/datax.js';

async function open(folder, storage = { ...localStorage, syncFolder: async () => {} }) {
  const ledger = new FolderLedger(storage, folder);
  await ledger.open();
  return ledger;
}

async function increment(ledger) {
  for (;;) {
    const [{ revision = 0, value = 0 } = {}] = await ledger.get(['n']);
    const changed = ledger.change([{ key: 'n', revision, value: value + 1 }]);
    // A compaction by another may leave the outcome open, and then the ledger is read again.
    if (await changed.catch((error) => (error.transient ? false : Promise.reject(error)))) return;
  }
}

test('changes are made together or not at all', async () => {
  const ledger = await open(tempDir());
  expect(await ledger.change([{ key: 'a', revision: 0, value: 1 }])).toBe(true);
  const both = (revision) => [
    { key: 'b', revision: 0, value: 2, finishedAt: 5 },
    { key: 'a', revision },
  ];
  expect(await ledger.change(both(2))).toBe(false);
  expect(await ledger.list('')).toMatchObject([{ key: 'a' }]);
  expect(await ledger.change(both(1))).toBe(true);
  expect(await ledger.list('', 6)).toEqual([{ key: 'b', revision: 1, value: 2, finishedAt: 5 }]);
  expect(await ledger.list('', 5)).toEqual([]);
});

test('rivals lose no change, and old manifests give way to a snapshot', async () => {
  const folder = tempDir();
  const rivals = [await open(folder), await open(folder), await open(folder)];
  await Promise.all(
    rivals.map(async (ledger) => {
      for (let count = 0; count < 75; count++) await increment(ledger);
    }),
  );
  expect(await (await open(folder)).get(['n'])).toMatchObject([{ value: 225 }]);
  expect(readdirSync(folder).length).toBeLessThan(30);
});

test('a file that was committed but not moved is rolled forward', async () => {
  const folder = tempDir();
  const failing = await open(join(folder, 'ledger'), {
    ...localStorage,
    rename: () => Promise.reject(new Error('cut off')),
  });
  const staged = failing.stagingPath();
  writeFileSync(staged, 'rows');
  await expect(
    failing.change([{ key: 'a', revision: 0, value: 1 }], [[staged, join(folder, 'out')]]),
  ).rejects.toThrow('cut off');
  expect(existsSync(join(folder, 'out'))).toBe(false);
  await open(join(folder, 'ledger'));
  expect(readFileSync(join(folder, 'out'), 'utf8')).toBe('rows');
});

test.each([
  ['is damaged', (path) => writeFileSync(path, readFileSync(path, 'utf8').replace('"value":1', '"value":7'))],
  ['is missing', (path) => rmSync(path)],
])('a manifest that %s is named', async (how, harm) => {
  const folder = tempDir();
  const ledger = await open(folder);
  await increment(ledger).then(() => increment(ledger));
  harm(join(folder, '000000000001.manifest'));
  await expect(open(folder)).rejects.toThrow(`000000000001.manifest ${how}`);
});
