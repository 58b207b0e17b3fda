import { expect, test } from 'vitest';
import { Bookmark } from '../../src/sdk/files/read/bookmark.js';
import { numberedRows, sample } from '../support/format-samples.js';
import { sampledIf } from '../support/sweep.js';
import { memoryFiles } from '../unit/files/helpers.js';
import { describeSamples, numberedFiles, optionsFor } from './helpers.js';

/** Each batch's first and last row, with the line of the first and the position after the last. */
async function readFrom(name, from, maxRows, content = sample(name)) {
  const { texts, files } = await memoryFiles({ [name]: content }, optionsFor(name));
  const bookmark = await Bookmark.create(from, maxRows);
  const stops = [];
  for await (const batch of texts.read(files[0], () => {}, undefined, bookmark)) {
    const [first, last] = [batch.row(0), batch.row(batch.rowCount - 1)];
    const position = JSON.parse(JSON.stringify(batch.position));
    stops.push({ first, last, count: batch.rowCount, line: batch.origin(0).line, position });
    batch.memory.release();
  }
  expect(bookmark.contentId).toBe(await texts.contentId(files[0]));
  return stops;
}

describeSamples('resuming', () => {
  test.each(numberedFiles('small').filter((name) => !/bzip2/i.test(name)))(
    '%s goes on after every record',
    async (name) => {
      const stops = await readFrom(name, undefined, 1);
      expect(stops.map(({ first }) => first)).toEqual(numberedRows(30));
      for (const [index, { position }] of stops.entries())
        expect(await readFrom(name, position, 1)).toEqual(stops.slice(index + 1));
    },
  );

  test.each([
    'large-NONE-Default.seq',
    'large-BLOCK-Snappy.seq',
    'long-BLOCK-Snappy.seq',
    'large-null.avro',
    'large-deflate.avro',
    'long-deflate.avro',
  ])('%s goes on within and between its blocks', async (name) => {
    sampledIf(!/NONE|null/.test(name));
    const stops = await readFrom(name, undefined, 7001);
    // A long file is one block of several batches.
    expect(new Set(stops.map(({ position }) => position.offset)).size > 1).toBe(name.startsWith('large'));
    for (const { position, last } of stops) {
      const rest = await readFrom(name, position, Infinity);
      const done = Number(last[0]) + 1;
      expect(rest.reduce((sum, { count }) => sum + count, 0)).toBe(40_000 - done);
      if (rest.length > 0) expect([rest[0].first[0], rest[0].line]).toEqual([String(done), done + 1]);
    }
  });

  test.each(['small-NONE-Default.seq', 'small-null.avro'])(
    '%s refuses a position in other content',
    async (name) => {
      const { position } = (await readFrom(name, undefined, 1))[20];
      const changed = sample(name);
      changed.write('N', changed.indexOf('note 3'));
      for (const content of [changed, sample(name).subarray(0, 500), ''])
        await expect(readFrom(name, position, 1, content)).rejects.toThrow(
          'is not the file that was loaded in part',
        );
    },
  );
});
