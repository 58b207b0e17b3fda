import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { ON_THREADS, streamJob } from '../fixtures/probe.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { copy, fileReader, fileWriter, folderWith, namesIn, print, textsIn } from './helpers.js';

const newPath = () => join(tempDir(), 'new/dirty.jsonl');
const lenient = (dirtyFile) => ({ errorLimit: { percentage: 1 }, dirtyFile });
const entriesIn = (path) =>
  readFileSync(path, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
const ID_AND_TEXT = { column: [{ name: 'id', type: 'long' }, 'v'] };

test("the reader's and the writer's rejections name file and line, and each run adds to the file", async () => {
  const dirtyFile = newPath();
  const run = () =>
    copy({ 'a.csv': 'id,v\nx,a\n\n1,ok\n2,"b,c"\n' }, tempDir(), {
      reader: ID_AND_TEXT,
      setting: lenient(dirtyFile),
    });
  await run();
  await run();
  const origin = (line) => ({ file: expect.stringMatching(/^\/.*\/a\.csv$/), line });
  const expected = [
    {
      version: 1,
      origin: origin(2),
      side: 'reader',
      column: 'id',
      reason: 'not a number',
      types: ['long', 'string'],
      values: { id: 'x', v: 'a' },
    },
    { version: 1, origin: origin(5), side: 'writer', column: 'v', values: { id: '2', v: 'b,c' } },
  ];
  const entries = entriesIn(dirtyFile);
  expect(entries).toMatchObject([...expected, ...expected]);
  expect(new Set(entries.map((entry) => entry.run)).size).toBe(2);
  expect(statSync(dirtyFile).mode & 0o777).toBe(0o600);
});

test('a row from no file names its split', async () => {
  const dirtyFile = newPath();
  const streaming = streamJob({ reader: { column: [{ value: 'a,b' }] }, setting: lenient(dirtyFile) });
  streaming.job.content[0].writer = fileWriter(tempDir());
  const { report } = await runDatax(streaming);
  expect(entriesIn(dirtyFile).map(({ origin }) => origin)).toEqual([{ split: report.tasks[0].label }]);
});

test('threads add whole lines, and lose none', async () => {
  const dirtyFile = newPath();
  const content = `id,v\n1,ok\n${`x,${'v'.repeat(5000)}\n`.repeat(2000)}`;
  const setting = { ...ON_THREADS.setting, ...lenient(dirtyFile) };
  await copy({ a: content, b: content }, tempDir(), { ...ON_THREADS, reader: ID_AND_TEXT, setting });
  const origins = entriesIn(dirtyFile).map(({ origin }) => `${basename(origin.file)}${origin.line}`);
  expect([origins.length, new Set(origins).size]).toEqual([4000, 4000]);
});

test('a path that cannot be written fails the job before it writes', async () => {
  const out = tempDir();
  const { code, output } = await copy({ a: '1' }, out, {
    setting: lenient(join(folderWith({ file: '' }), 'file/dirty')),
  });
  expect([code, output, namesIn(out)]).toEqual([
    1,
    expect.stringContaining('cannot write job.setting.dirtyFile'),
    [],
  ]);
});

test('fixed rows load with the same writer, and unfixed ones are dirty again', async () => {
  const [dirtyFile, out] = [newPath(), tempDir()];
  const column = [
    { name: 'id', type: 'long' },
    { name: '2024', type: 'dateOnly', format: 'dd/MM/yyyy' },
    { name: 'blob', type: 'bytes' },
    { name: 'at', type: 'instant' },
  ];
  const rest = '01/02/2024,AP8=,2024-02-29T23:30:00.5+08:00\n';
  const writer = { fileFormat: 'jsonl', writeMode: 'append' };
  const files = { a: `id,2024,blob,at\n1,${rest}two,${rest}three,${rest}` };
  await copy(files, out, { reader: { column, byteEncoding: 'base64' }, writer, setting: lenient(dirtyFile) });
  writeFileSync(dirtyFile, readFileSync(dirtyFile, 'utf8').replace('"two"', '2'));

  const reader = fileReader(dirtyFile, { fileFormat: 'dirty' });
  const { report } = await runDatax(
    job({ reader, writer: fileWriter(out, writer), setting: lenient(dirtyFile) }),
  );
  expect(report).toMatchObject({ recordsWritten: 1, recordsDirty: 1 });
  expect(textsIn(out).sort()).toEqual(
    [1, 2].map((id) => `{"id":${id},"2024":"2024-02-01","blob":"AP8=","at":"2024-02-29T15:30:00.5Z"}\n`),
  );
  expect(entriesIn(dirtyFile)[2]).toMatchObject({
    origin: { file: dirtyFile, line: 2 },
    values: { id: 'three' },
  });
});

test('a row that does not fit the columns is kept whole, and loads again only once it is repaired', async () => {
  const [dirtyFile, setting, line] = [newPath(), { errorLimit: { record: 1 } }, '2,"S ""x""",J'];
  await print(
    folderWith({ a: `id,name\n1,Ann\n${line}\n` }),
    { skipHeader: true },
    { setting: { ...setting, dirtyFile } },
  );
  const { raw, ...entry } = JSON.parse(readFileSync(dirtyFile, 'utf8'));
  expect(raw).toBe(line);
  expect((await print(dirtyFile, { fileFormat: 'dirty' }, { setting })).report).toMatchObject({
    recordsWritten: 0,
    recordsDirty: 1,
  });
  writeFileSync(dirtyFile, JSON.stringify({ ...entry, values: { id: '2', name: 'S, J' } }));
  expect((await print(dirtyFile, { fileFormat: 'dirty' })).stdout).toBe('2\tS, J\n');
});

test('a file that holds something else is not taken for the dirty file', async () => {
  const dirtyFile = join(folderWith({ a: '1,x\n' }), 'a');
  const { stderr } = await print(dirtyFile, {}, { setting: { dirtyFile } });
  expect([stderr, readFileSync(dirtyFile, 'utf8')]).toEqual([
    expect.stringContaining('not a dirty file'),
    '1,x\n',
  ]);
});
