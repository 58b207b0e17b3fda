import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { visibleIn } from '../checkpoint/helpers.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { copy, fileWriter, folderWith, textsIn } from './helpers.js';

test.each([
  [7, 1174],
  [100, 85],
])('%i one-digit columns in %i rows arrive as they are', async (width, height) => {
  const line = (row) => Array.from({ length: width }, (_, column) => (row * 3 + column) % 10).join(',');
  const text = Array.from({ length: height }, (_, row) => `${line(row)}\n`).join('');
  const to = tempDir();
  const { code } = await copy({ 'in.csv': text }, to);
  expect(code).toBe(0);
  expect(textsIn(to)).toEqual([text]);
});

test('rows whose constant column adds up to more than byteCapacity all arrive', async () => {
  const value = 'x'.repeat(2100);
  const to = tempDir();
  const { code, report } = await copy({ 'in.csv': '1\n'.repeat(32_000) }, to, {
    reader: { column: [{ index: 0 }, { value }] },
  });
  expect(code).toBe(0);
  expect(report).toMatchObject({ recordsWritten: 32_000, recordsDirty: 0 });
  expect(textsIn(to)[0] === `1,${value}\n`.repeat(32_000)).toBe(true);
});

test('a spool with the file name in each row delivers every row before it deletes the file', async () => {
  const ids = Array.from({ length: 200_000 }, (_, id) => String(id));
  const [spool, to] = [folderWith({ 'in.csv': `${ids.join('\n')}\n` }), tempDir()];
  const column = [{ index: 0 }, { meta: 'file' }];
  const { code } = await runDatax(
    job({
      reader: { name: 'spooldirreader', parameter: { spoolDir: spool, column, deletePolicy: 'immediate' } },
      writer: fileWriter(to, { writeMode: 'append' }),
      setting: { errorLimit: { record: 10 } },
      core: { transport: { channel: { byteCapacity: 2 << 20 } } },
    }),
  );
  expect(code).toBe(0);
  expect(readdirSync(spool)).not.toContain('in.csv');
  const lines = visibleIn(to)
    .map((name) => readFileSync(join(to, name), 'utf8'))
    .join('')
    .trimEnd()
    .split('\n');
  expect(lines.map((line) => Number(line.split(',')[0])).sort((a, b) => a - b)).toEqual(ids.map(Number));
});
