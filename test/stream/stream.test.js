import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ON_THREADS, PLUGINS, streamJob } from '../fixtures/probe.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';

const run = (options) => runDatax(streamJob(options), { args: ['-q'] });
const rowsOf = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => line.split('\t'));

test('the example job runs', async () => {
  const { code, stdout } = await runCommand([
    '-q',
    join(import.meta.dirname, '../../job/stream-to-stream.json'),
  ]);
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /^(\d+\thello, 世界\t12345678901234567890\.123456789\t2024-\d\d-\d\d \d\d:\d\d:\d\d\ttrue\n){10}$/,
  );
});

describe('streamreader', () => {
  test('constants of every type, on each channel', async () => {
    const cases = [
      [{ value: 7 }, '7'],
      [{ value: '' }, ''],
      [{ type: 'Long', value: '-9007199254740993' }, '-9007199254740993'],
      [{ type: 'long', value: 5, random: '1,2' }, '5'],
      [{ type: 'long', value: ' ', random: '3,3' }, '3'],
      [{ type: 'double', value: '0.10' }, '0.10'],
      [{ type: 'bool', value: 'FALSE' }, 'false'],
      [{ type: 'bytes', value: '世界' }, '世界'],
      [{ type: 'date', value: '1989-06-04 00:00:00' }, '1989-06-04 00:00:00'],
      [{ type: 'date', value: '01/02/2024 .5', dateFormat: 'dd/MM/yyyy .S' }, '2024-02-01 00:00:00.5'],
    ];
    const reader = { sliceRecordCount: 2, column: cases.map(([column]) => column) };
    const { stdout } = await run({ reader, setting: { speed: { channel: 3 } } });
    expect(rowsOf(stdout)).toEqual(Array(6).fill(cases.map(([, text]) => text)));
  });

  test('random values cover their range and stay in it', async () => {
    const length = (text) => /^[A-Za-z0-9]*$/.test(text) && text.length;
    const cases = [
      [{ type: 'long', random: '1, 3' }, Number, [1, 2, 3]],
      [{ type: 'double', random: '1,2' }, Math.floor, [1, 2]],
      [{ type: 'string', random: '0,2' }, length, [0, 1, 2]],
      [{ type: 'bytes', random: '4,4' }, length, [4]],
      [{ type: 'bool', random: '1,1' }, String, ['false', 'true']],
      [{ type: 'bool', random: '0,1' }, String, ['true']],
      [{ type: 'bool', random: '1,0' }, String, ['false']],
      [
        { type: 'date', random: '20240228,20240301', dateFormat: 'yyyyMMdd' },
        (text) => (text < '2024-02-29' ? text.slice(0, 10) : text <= '2024-03-01 00:00:00'),
        ['2024-02-28', true],
      ],
    ];
    const rows = rowsOf(
      (await run({ reader: { sliceRecordCount: 500, column: cases.map(([column]) => column) } })).stdout,
    );
    expect(cases.map(([, read], index) => new Set(rows.map((row) => read(row[index]))))).toEqual(
      cases.map(([, , seen]) => new Set(seen)),
    );
  });

  test.each([
    [{ type: 'long' }, 'it needs "value" or "random"'],
    [{ type: 'long', value: '1.9' }, '"1.9" is no long'],
    [{ type: 'date', value: '2023-02-29 00:00:00' }, '"2023-02-29 00:00:00" is no date'],
    [{ type: 'long', random: '5,1' }, '"random" must be "a,b"'],
    [{ random: '1,999999999999' }, '"random" must be "a,b"'],
  ])('refuses %j', async (column, problem) => {
    const { code, stderr } = await run({ reader: { column: [column] } });
    expect([code, stderr]).toEqual([1, expect.stringContaining(`column[0]: ${problem}`)]);
  });
});

describe('streamwriter', () => {
  const column = [{ value: 'a' }, { value: '世' }];

  test.each([
    [{ fieldDelimiter: '||', encoding: 'GBK' }, 'a||世\n'],
    [{ fieldDelimiter: '' }, 'a世\n'],
    [{ print: 'false' }, ''],
    [{ fileName: 'out' }, expect.stringMatching(/WARN .*both path and fileName.*\na\t世\n$/)],
  ])('%j', async (writer, stdout) => {
    expect(await run({ reader: { column }, writer })).toMatchObject({ code: 0, stdout });
  });

  test('prints NULL as null, and bytes that are no text in hex', async () => {
    const reader = { name: 'probereader', parameter: { type: 'bytes', values: ['NULL', [0x61], [0xff, 0]] } };
    const { stdout } = await runDatax(job({ reader, writer: { name: 'streamwriter' } }), {
      args: ['-q', '--plugin-dir', PLUGINS],
    });
    expect(stdout).toBe('null\na\n0xff00\n');
  });

  test.each(['stdout', 'a file'])('threads write whole lines to %s', async (target) => {
    const path = tempDir();
    writeFileSync(join(path, 'out'), 'old\n');
    const reader = { sliceRecordCount: 30_000, column: [{ random: '50,50' }, { value: 'end' }] };
    const { stdout } = await run({
      ...ON_THREADS,
      reader,
      writer: target === 'stdout' ? {} : { path, fileName: 'out' },
    });
    const rows = rowsOf(target === 'stdout' ? stdout : stdout + readFileSync(join(path, 'out'), 'utf8'));
    expect([rows.length, rows.filter(([text, end]) => text.length !== 50 || end !== 'end')]).toEqual([
      60_000,
      [],
    ]);
  });

  test('makes the folder, and pauses after recordNumBeforeSleep rows', async () => {
    const path = join(tempDir(), 'new/folder');
    const writer = { path, fileName: 'out', recordNumBeforeSleep: 2, sleepTime: 1 };
    const { report } = await run({ reader: { sliceRecordCount: 5 }, writer });
    expect(readFileSync(join(path, 'out'), 'utf8')).toBe('hello\n'.repeat(5));
    expect(report.transferMs).toBeGreaterThanOrEqual(990);
  });

  test.each([
    ['no input', 'allowEmptySource', () => ({ name: 'txtfilereader', parameter: { path: tempDir() } })],
    ['itself as input', 'would clear', (path) => ({ name: 'txtfilereader', parameter: { path } })],
  ])('does not replace a file with %s', async (_, problem, readerOf) => {
    const path = tempDir();
    writeFileSync(join(path, 'out'), 'old\n');
    const writer = { name: 'streamwriter', parameter: { path, fileName: 'out' } };
    const { code, stderr } = await runDatax(job({ reader: readerOf(path), writer }));
    expect([code, stderr]).toEqual([1, expect.stringContaining(problem)]);
    expect(readFileSync(join(path, 'out'), 'utf8')).toBe('old\n');
  });

  test('does not make its file in the spool that it reads', async () => {
    const path = tempDir();
    const reader = { name: 'spooldirreader', parameter: { spoolDir: path } };
    const writer = { name: 'streamwriter', parameter: { path, fileName: 'out' } };
    const { code, stderr } = await runDatax(job({ reader, writer }));
    expect([code, stderr]).toEqual([1, expect.stringContaining('Move it out of the spool')]);
  });

  test('refuses a fileName with a folder', async () => {
    const { code, stderr } = await run({ writer: { path: join(tempDir(), 'in'), fileName: '../out' } });
    expect([code, stderr]).toEqual([1, expect.stringContaining('must not contain a folder')]);
  });
});
