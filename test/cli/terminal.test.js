// What a person sees on a terminal, and what a pipe gets instead.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { PLUGINS, streamJob } from '../fixtures/probe.js';
import { job, runCommand, runDatax } from '../support/datax.js';
import { NO_PYTHON, onTerminal } from '../support/terminal.js';

const SUMMARY = [
  expect.stringMatching(/^Job succeeded in [\d.]+s$/),
  expect.stringMatching(/^ {2}Records written {2}\d+ \(\d+B\)$/),
  expect.stringMatching(/^ {2}Speed +[\d,]+ records\/s, [\d.]+K?B\/s$/),
  expect.stringMatching(/^ {2}The bottleneck is the /),
];
const SILENT = { writer: { print: false } };
const SLOW = { reader: { sliceRecordCount: 90 }, setting: { speed: { record: 100 } } };

const folderOf = (content) => folderWith({ 'job.json': JSON.stringify(content) });
const shown = (line, content, options) => onTerminal(line, { cwd: folderOf(content), ...options });

function toStdout({ writer, ...rest } = {}) {
  return job({
    reader: streamJob(rest).job.content[0].reader,
    writer: { name: 'txtfilewriter', parameter: { path: '-', ...writer } },
    setting: rest.setting,
  });
}

describe.skipIf(NO_PYTHON)('on a terminal', () => {
  test('a job shows its warnings and a short summary, and the log file has all', async () => {
    const cwd = folderOf(streamJob({ writer: { print: false, colour: 1 } }));
    const { code, lines } = await onTerminal('datax job.json --log-file log', { cwd });
    expect([code, lines]).toEqual([0, [expect.stringMatching(/^datax: warning: Unknown key /), ...SUMMARY]]);
    expect(readFileSync(join(cwd, 'log'), 'utf8')).toMatch(/Job: [^]*Total 1 [^]*PerfTrace[^]*Records read/);
  });

  test.each([
    'datax -v job.json',
    'datax --loglevel info job.json',
    'datax job.json | cat',
    '"$DATAX.py" job.json',
  ])('%s has the whole log', async (line) => {
    const { lines } = await shown(line, streamJob(SILENT));
    expect(lines.join('\n')).toMatch(/INFO {2}Engine - datax-ts[^]*Total 1 records[^]*PerfTrace/);
  });

  test('--quiet shows nothing, and --log-format json only JSON', async () => {
    const slow = streamJob({ ...SLOW, ...SILENT });
    expect(await shown('datax -q job.json', slow)).toEqual({ code: 0, lines: [], drawn: [] });
    const { lines, drawn } = await shown('datax --log-format json job.json', slow);
    expect([lines.map((line) => JSON.parse(line).logger), drawn]).toEqual([
      expect.arrayContaining(['Engine', 'PerfTrace']),
      [],
    ]);
  });

  test('the bar has the rate and the time left, makes way for each row, and leaves no trace', async () => {
    const { lines, drawn } = await shown('datax job.json', streamJob(SLOW));
    expect(drawn).toContainEqual(
      expect.stringMatching(/█+░+ \d+% \| \d+ records \| ETA \d+s \| \d+\/s, \d+B\/s$/),
    );
    expect(drawn.filter((text) => text.includes('hello'))).toEqual([]);
    expect(lines).toEqual([...Array(90).fill('hello'), ...SUMMARY]);
  });

  test('the bar of a resumed run counts only the rows that are left', async () => {
    const setting = { speed: { record: 100 }, resume: true, delivery: 'at-least-once' };
    const cwd = folderOf(streamJob({ reader: { sliceRecordCount: 500 }, ...SILENT, setting }));
    const env = { DATAX_STATE_DIR: join(cwd, 'state') };
    const { drawn } = await onTerminal('datax -q --timeout 3 job.json; datax job.json', { cwd, env });
    const [, percent, records] = [...drawn.join().matchAll(/(\d+)% \| (\d+) records/g)].at(-1);
    expect(Number(percent)).toBeGreaterThan((100 * records) / 500);
  });

  test('rows on stdout leave the terminal to the bar and the summary, and get no bar among them', async () => {
    const cwd = folderOf(toStdout(SLOW));
    const redirected = await onTerminal('datax job.json > rows', { cwd });
    expect([redirected.lines, redirected.drawn.join()]).toEqual([SUMMARY, expect.stringContaining('ETA')]);
    expect(readFileSync(join(cwd, 'rows'), 'utf8')).toBe('hello\n'.repeat(90));
    const { lines, drawn } = await onTerminal('datax job.json', { cwd });
    expect([lines, drawn]).toEqual([[...Array(90).fill('hello'), ...SUMMARY], []]);
  });

  test('a job that is slow to start says what it is doing', async () => {
    const waits = job({
      reader: { name: 'probereader', parameter: { faults: { prepare: 'wait' } } },
      writer: { name: 'streamwriter' },
    });
    const { drawn } = await shown('datax --timeout 9 job.json', waits, {
      env: { DATAX_PLUGIN_PATH: PLUGINS },
    });
    expect(drawn).toContainEqual(expect.stringMatching(/^ {2}Starting \| \ds \| Fault in prepare/));
  });

  test('the bar fits a narrow terminal, and goes before the error of a job that fails', async () => {
    const failing = streamJob({ ...SLOW, ...SILENT, setting: { ...SLOW.setting, minRecords: 100 } });
    const { code, lines, drawn } = await shown('datax job.json', failing, { columns: 44 });
    expect(drawn).toContainEqual(expect.stringMatching(/░ \d+% \| \d+ records$/));
    expect(drawn.filter(({ length }) => length >= 44)).toEqual([]);
    expect([code, lines[0]]).toEqual([1, expect.stringMatching(/^datax: \[MIN_RECORDS\]/)]);
  });
});

test('a copy is calm on a pipe too, unless it is verbose', async () => {
  const cwd = folderWith({ 'a.csv': 'note\nx\ny\n' });
  const { stdout, stderr } = await runCommand(['copy', 'a.csv', 'b.csv'], { cwd });
  expect([stdout.split('\n').slice(0, 3), stderr]).toEqual([SUMMARY.slice(0, 3), '']);
  expect((await runCommand(['copy', '-v', 'a.csv', 'c.csv'], { cwd })).stdout).toContain('PerfTrace');
});

test('a job file for stdout logs to stderr from its first line', async () => {
  expect(await runDatax(toStdout())).toMatchObject({
    stdout: 'hello\n',
    stderr: expect.stringMatching(/^.* Engine - datax-ts [^]*Total 1 records[^]*Job succeeded/),
  });
});

test.each([
  ['is not valid', toStdout({ writer: { colour: 1 }, setting: { speed: { channel: 'x' } } }), 'Unknown key'],
  ['is not JSON', JSON.stringify(toStdout()).slice(0, -1), '[JOB_SYNTAX]'],
])('a job for stdout that %s prints nothing there', async (_, content, told) => {
  expect(await runDatax(content)).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(told),
  });
});
