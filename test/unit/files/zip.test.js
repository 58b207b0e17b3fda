import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import yazl from 'yazl';
import { zipped } from '../../../src/sdk/files/compression/zip.js';
import { read } from './helpers.js';

test('an archive that points past its end is damaged, and no reason to try again', async () => {
  const bytes = await buffer(zipped(Readable.from([Buffer.from('a\n')]), 'in.csv'));
  // Where the directory says that the entry starts.
  bytes.writeUInt32LE(1e6, bytes.indexOf('PK\x01\x02') + 42);
  await expect(read(bytes, {}, { name: 'in.zip' })).rejects.toMatchObject({
    message: expect.stringContaining('cut short, damaged or not zip'),
    transient: false,
  });
});

test.each([0, 1])('an archive of two entries that counts %i is damaged', async (count) => {
  const zip = new yazl.ZipFile();
  for (const name of ['a.csv', 'b.csv']) zip.addBuffer(Buffer.from('a\n'), name);
  zip.end();
  const bytes = await buffer(zip.outputStream);
  bytes.writeUInt16LE(count, bytes.indexOf('PK\x05\x06') + 10);
  await expect(read(bytes, {}, { name: 'in.zip' })).rejects.toThrow(
    `does not end after the ${count} entries`,
  );
});

test('an archive may be empty, or Zip64', async () => {
  const [empty, large] = [new yazl.ZipFile(), new yazl.ZipFile()];
  empty.end();
  large.addBuffer(Buffer.from('a\n'), 'a.csv');
  large.end({ forceZip64Format: true });
  expect((await read(await buffer(empty.outputStream), {}, { name: 'in.zip' })).rows).toEqual([]);
  expect((await read(await buffer(large.outputStream), {}, { name: 'in.zip' })).rows).toEqual([['a']]);
});

test("an entry with content is read, though its name has become a folder's", async () => {
  const bytes = await buffer(zipped(Readable.from([Buffer.from('a\n')]), 'in.csv'));
  bytes.write('/', bytes.lastIndexOf('in.csv') + 5);
  expect((await read(bytes, {}, { name: 'in.zip' })).rows).toEqual([['a']]);
});
