import { expect, test } from 'vitest';
import { runProbe } from '../fixtures/probe.js';

const failOver = (options, container) => ({
  container: { ...container, task: { failOver: { maxRetryTimes: 3, retryIntervalInMsec: 1, ...options } } },
});

test('a task of a repeatable writer starts again after the interval, with its counters reset', async () => {
  const { report } = await runProbe({
    core: failOver({ retryIntervalInMsec: 200 }),
    setting: { errorLimit: { record: 3 } },
    reader: { batches: 3 },
    writer: { repeatable: true, dirty: 1, faults: { 'write#3': 'fail' } },
  });
  expect(report).toMatchObject({ status: 'succeeded', recordsRead: 30, recordsWritten: 27, recordsDirty: 3 });
  expect(report.tasks).toMatchObject([{ attempts: 2, status: 'succeeded' }]);
  expect(report.warnings[0]).toContain('failed on attempt 1 of 3');
  expect(report.transferMs).toBeGreaterThanOrEqual(190);
});

test('failover works on worker threads', async () => {
  const { report } = await runProbe({
    core: failOver({}, { taskGroup: { channel: 1 } }),
    setting: { speed: { channel: 2 } },
    writer: { repeatable: true, faults: { 'close#1': 'fail' } },
  });
  expect(report).toMatchObject({ status: 'succeeded', recordsWritten: 20 });
  expect(report.tasks.map(({ attempts }) => attempts)).toContain(2);
});

test.each([
  [
    'is off by default',
    { core: {}, writer: { repeatable: true, faults: { 'write#1': 'fail' } } },
    'failed',
    1,
  ],
  [
    'gives up after maxRetryTimes attempts',
    { writer: { repeatable: true, faults: { write: 'fail' } } },
    'failed',
    3,
  ],
  ['is refused where rows could repeat', { writer: { faults: { 'close#1': 'fail' } } }, 'failed', 1],
  ['suits any writer before the first row', { reader: { faults: { 'read#1': 'fail' } } }, 'succeeded', 2],
])('failover %s', async (_, options, status, attempts) => {
  const { report } = await runProbe({ core: failOver(), ...options });
  expect(report).toMatchObject({ status, tasks: [{ status, attempts }] });
});

test('a task does not start again while its last attempt still runs', async () => {
  const { report } = await runProbe({
    core: failOver({ maxWaitInMsec: 10 }),
    reader: { faults: { read: 'hang' } },
    writer: { repeatable: true, faults: { open: 'fail' } },
  });
  expect(report).toMatchObject({ error: { code: 'STALLED' }, tasks: [{ attempts: 1 }] });
});
