import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { zipped } from '../../../plugins/common/format/compression/zip.js';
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
