import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BatchBuilder } from '../../../src/record/batch-builder.js';
import { fileWriter } from '../../../src/sdk/files/index.js';
import { localStorage } from '../../../src/storage/local.js';
import { folderWith, namesIn } from '../../files/helpers.js';
import { writeContext } from './helpers.js';

const SCHEMA = [{ name: 'a', type: 'string' }];

test.each(['append', 'truncate'])('with %s, checkpoints may begin after the check', async (writeMode) => {
  const folder = folderWith();
  const writer = await fileWriter(localStorage, folder, writeContext({ fileName: 'out', writeMode }));
  await writer.check([SCHEMA]);
  expect(namesIn(folder)).toEqual([]);
  const checkpoints = writer.checkpoint({ job: 'ab', exact: true, run: { slot: 'cd' } });
  await checkpoints.ledger().open();
  await checkpoints.beginRun('0123abcd', false);
  await writer.prepare();
  const task = await writer.open({}, (await writer.targets(1, []))[0]);
  const builder = new BatchBuilder(SCHEMA);
  builder.addRow(['x']);
  await task.write(builder.finish());
  expect(await task.commit([{ key: 'split', revision: 0, value: {} }])).toBe(true);
  expect(namesIn(folder)).toHaveLength(writeMode === 'append' ? 2 : 1);
  await task.close();
  await writer.post();
  await writer.destroy();
  expect(namesIn(folder)).toEqual(['.datax-progress', expect.stringMatching(/^out__0123abcd_000000_/)]);
  expect(readFileSync(join(folder, namesIn(folder)[1]), 'utf8')).toBe('x\n');
});
