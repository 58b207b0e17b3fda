import { describe, expect, test } from 'vitest';
import { ON_THREADS, PLACES, runProbe } from '../fixtures/probe.js';

const handlers = {
  preHandler: { pluginType: 'writer', pluginName: 'probewriter' },
  postHandler: { pluginType: 'reader', pluginName: 'probereader' },
};
const entry = (rows) => ({
  reader: { name: 'probereader', parameter: { rows } },
  writer: { name: 'probewriter' },
});
const DESTROY = ['writer.destroy', 'reader.destroy'];

test("the steps run in DataX's order", async () => {
  const { code, steps } = await runProbe({ more: handlers });
  expect(code).toBe(0);
  expect(steps).toEqual([
    ...['writer.init', 'writer.preHandler', 'reader.init', 'reader.check', 'writer.check'],
    ...['reader.prepare', 'writer.prepare', 'reader.splits'],
    ...['writer.open', 'reader.read', 'writer.write', 'writer.close'],
    ...['writer.post', 'reader.post', 'reader.postHandler', ...DESTROY],
  ]);
});

test.each([
  ['writer', 'check', []],
  ['reader', 'prepare', []],
  ['writer', 'close', ['writer.abort']],
  ['writer', 'post', []],
])('a failure in %s.%s skips all but destroy', async (side, step, cleanUp) => {
  const { code, steps, stderr, stdout } = await runProbe({
    [side]: { faults: { [step]: 'fail' } },
    more: handlers,
  });
  expect(code).toBe(1);
  expect(steps.slice(steps.indexOf(`${side}.${step}`) + 1)).toEqual([...cleanUp, ...DESTROY]);
  expect(stderr).toMatch(new RegExp(`^datax: \\[IO\\] probe${side}, .*: refused\\n`));
  expect(stdout).not.toContain('succeeded');
});

test('a failed destroy only warns', async () => {
  const { code, report, steps } = await runProbe({ writer: { faults: { destroy: 'fail' } } });
  expect([code, report.warnings, steps.at(-1)]).toEqual([0, ['destroy failed: refused'], 'reader.destroy']);
});

test('a check of a table that prepare makes is repeated after it', async () => {
  const { code, steps } = await runProbe({
    reader: { faults: { 'check#1': 'fail' } },
    writer: { reshapes: true },
  });
  expect(code).toBe(0);
  expect(steps.slice(5, 9)).toEqual(['writer.prepare', 'reader.check', 'writer.check', 'reader.splits']);
});

test('dryRun only checks', async () => {
  const { code, steps, stdout, report } = await runProbe({
    setting: { dryRun: 'true', minRecords: 1 },
    more: handlers,
  });
  expect([code, report.dryRun]).toEqual([0, true]);
  expect(steps).toEqual(['reader.init', 'writer.init', 'reader.check', 'writer.check', ...DESTROY]);
  expect(stdout).toContain('Dry run passed');
});

test.each([
  [0, 'it made no splits'],
  [100_001, 'at most 100000 tasks'],
])('%d splits are refused', async (tasks, problem) => {
  expect(await runProbe({ reader: { tasks } })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(problem),
  });
});

describe('several content entries', () => {
  const more = { ...handlers, content: [entry(1), entry(20)] };

  test('are refused until runAllContent says which is meant', async () => {
    const { report, steps } = await runProbe({ more });
    expect([report.error.message, steps]).toEqual([expect.stringContaining('job.setting.runAllContent'), []]);
    expect((await runProbe({ more, setting: { runAllContent: false } })).report.recordsWritten).toBe(1);
  });

  test('runAllContent runs them in order, between one pair of handlers', async () => {
    const { report, steps } = await runProbe({ more, setting: { runAllContent: true } });
    const tasks = [
      { content: 0, recordsWritten: 1 },
      { content: 1, recordsWritten: 20 },
    ];
    expect(report).toMatchObject({ recordsWritten: 21, warnings: [], tasks });
    expect(steps.filter((step) => /Handler|write$/.test(step))).toEqual([
      'writer.preHandler',
      'writer.write',
      'writer.write',
      'reader.postHandler',
    ]);
  });

  test('a failed entry stops the later ones', async () => {
    const { report } = await runProbe({ more, setting: { runAllContent: true, minRecords: 2 } });
    expect(report).toMatchObject({ recordsWritten: 1, error: { code: 'MIN_RECORDS' } });
  });
});

describe.each(PLACES)('on %s', (_, place) => {
  test('one failed task stops the others, and post does not run', async () => {
    const reader = { batches: 1e9, faults: { 'read#3': 'fail' } };
    const { code, steps, report } = await runProbe({ ...place, reader });
    expect([code, report.error.code]).toEqual([1, 'IO']);
    const aborts = steps.filter((step) => step === 'writer.open').map(() => 'writer.abort');
    expect(steps.filter((step) => /post|close|abort/.test(step))).toEqual(aborts);
  });

  test("a plugin's bug is shown with its stack", async () => {
    const { code, stderr } = await runProbe({ ...place, writer: { faults: { write: 'bug' } } });
    expect(code).toBe(1);
    expect(stderr).toMatch(/\[INTERNAL\] probewriter, task \d: write: TypeError.*\n +at .*steps\.js/);
  });

  test('an error that a plugin never catches fails the job', async () => {
    const { code, report } = await runProbe({ ...place, writer: { faults: { write: 'stray' } } });
    expect([code, report.error]).toEqual([1, { code: 'IO', message: 'refused' }]);
  });

  test('a plugin that ends its thread does not pass as success', async () => {
    const { code, stderr } = await runProbe({ ...place, writer: { faults: { write: 'exit' } } });
    expect([code, stderr]).toEqual([1, expect.stringContaining('ended early')]);
  });
});

test('a plugin that cannot start on a worker thread says why', async () => {
  const { report } = await runProbe({ ...ON_THREADS, writer: { faults: { init: 'failOnWorker' } } });
  expect(report.error).toEqual({ code: 'IO', message: 'probewriter: refused' });
});

test('a hung reader does not hold up a failed job', async () => {
  const { code, stderr, steps } = await runProbe({
    reader: { faults: { read: 'hang' } },
    writer: { faults: { open: 'fail' } },
  });
  expect([code, stderr, steps.slice(-2)]).toEqual([1, 'datax: [IO] probewriter, task 0: refused\n', DESTROY]);
});

test('a writer that keeps a batch fails rather than see recycled memory', async () => {
  const { code, stderr } = await runProbe({ writer: { keepsBatch: true } });
  expect([code, stderr]).toEqual([1, expect.stringContaining('used after it had been written')]);
});
