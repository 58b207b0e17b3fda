import { expect, test } from 'vitest';
import { spoolJob } from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, runDatax } from '../support/datax.js';

const writer = { name: 'streamwriter' };

test.each([
  ['a reader of files', (folder) => job({ reader: fileReader(folder), writer })],
  ['a spool', (folder) => spoolJob(folder, writer, { column: undefined })],
])('%s warns of a hidden name only if it looks like data', async (_, jobOf) => {
  const warnings = async (files) => {
    const folder = folderWith({ 'a.csv': '1\n', _SUCCESS: 'x', 'b.csv.tmp': '2\n', ...files });
    const { code, output } = await runDatax(jobOf(folder), { args: ['-q'] });
    return [code, output.split('\n').filter((line) => line.includes('WARN'))];
  };
  expect(await warnings({})).toEqual([0, []]);
  expect(await warnings({ '_orders.csv': '3\n' })).toEqual([0, [expect.stringContaining('_orders.csv')]]);
});
