import { appendFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { ListedVersions } from '../../src/sdk/files/read/listed-versions.js';
import { localStorage } from '../../src/storage/local.js';
import { expectRefused, paced, rows, sqliteTarget } from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, startDatax } from '../support/datax.js';

const [OLD, LONGER, AS_LONG] = ['1,100\n2,200\n', '1,12345\n2,67890\n3,11111\n', '3,300\n4,400\n'];

function replace(path, content) {
  writeFileSync(`${path}.tmp`, content);
  renameSync(`${path}.tmp`, path);
}

const CHANGES = {
  replaced: (path) => replace(path, LONGER),
  rewritten: (path) => writeFileSync(path, AS_LONG),
  grown: (path) => appendFileSync(path, AS_LONG),
  shrunk: (path) => writeFileSync(path, '1,1\n'),
};

// The second stands for a server, whose reads take no version.
describe.each([
  ['local files', localStorage],
  ['a storage without versions', { ...localStorage, stat: withoutStamp }],
])('on %s', (_, storage) => {
  async function listed(content, mayGrow = false) {
    const path = join(folderWith({ a: content }), 'a');
    utimesSync(path, 1000, 1000);
    const versions = new ListedVersions(storage, mayGrow);
    const [file] = await versions.take([await storage.stat(path)]);
    async function read(afterChunk) {
      let size = 0;
      for await (const chunk of versions.guard(file, versions.pinned.read(path, 0, file.size))) {
        if (size === 0) afterChunk?.(path);
        size += chunk.length;
      }
      return size;
    }
    return { path, read };
  }

  test.each(Object.keys(CHANGES))('a file that is %s before it is read fails', async (change) => {
    for (const content of [OLD, '']) {
      const { path, read } = await listed(content);
      CHANGES[change](path);
      await expect(read()).rejects.toThrow('the file was changed');
    }
  });

  test('a file that is rewritten while it is read fails', async () => {
    const { read } = await listed('a'.repeat(200_000));
    await expect(read((path) => writeFileSync(path, 'b'.repeat(200_000)))).rejects.toThrow('was changed');
  });

  test('a dirty file may grow, and no more', async () => {
    const { path, read } = await listed(OLD, true);
    CHANGES.grown(path);
    expect(await read()).toBe(OLD.length);
    CHANGES.replaced(path);
    await expect(read()).rejects.toThrow('was changed');
  });

  test.runIf(storage === localStorage)('an open file that is replaced is read to its end', async () => {
    const { read } = await listed('a'.repeat(200_000));
    expect(await read(CHANGES.replaced)).toBe(200_000);
  });

  test.runIf(storage === localStorage)('a rewrite is noticed though the old time is put back', async () => {
    const { path, read } = await listed(OLD);
    const { ctimeMs } = statSync(path);
    CHANGES.rewritten(path);
    do utimesSync(path, 1000, 1000);
    while (statSync(path).ctimeMs === ctimeMs);
    await expect(read()).rejects.toThrow('was changed');
  });
});

async function withoutStamp(path) {
  return { ...(await localStorage.stat(path)), stamp: undefined };
}

test.each([
  ['b.csv', [], (text) => text],
  ['b.csv', ['--resume'], (text) => text],
  ['b.gz', [], gzipSync],
])('a job %s %j writes no row of a file that was replaced while it waited', async (name, args, pack) => {
  const [folder, target] = [folderWith({ 'a.csv': rows(0, 50), [name]: pack(OLD) }), await sqliteTarget()];
  const copy = job({
    reader: fileReader(folder),
    writer: target.writer({ batchSize: 1 }),
    setting: paced(25),
  });
  const run = startDatax(copy, { args });
  await run.waitFor(/task\(s\) over/);
  replace(join(folder, name), pack(LONGER));
  expectRefused(await run.finished, new RegExp(`${name}.*the file was changed`));
  await target.expectAll(50);
});
