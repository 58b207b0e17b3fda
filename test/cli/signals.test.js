import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { ON_THREADS, PLACES, startProbe, streamJob } from '../fixtures/probe.js';
import { startDatax, useOwnProcesses } from '../support/datax.js';

useOwnProcesses();

describe.each(PLACES)('on %s', (_, place) => {
  const startEndless = () =>
    startDatax(
      streamJob({
        ...place,
        reader: { sliceRecordCount: 1e12 },
        core: place.core ?? { container: { taskGroup: { channel: 2 } } },
      }),
    );

  test.each([
    ['SIGHUP', 129],
    ['SIGINT', 130],
    ['SIGQUIT', 131],
    ['SIGTERM', 143],
  ])('%s stops cleanly with %d', async (signal, status) => {
    const { child, waitFor, finished } = startProbe({ ...place, writer: { faults: { write: 'wait' } } });
    await waitFor(/Fault in write/);
    child.kill(signal);
    const { code, stderr, report, steps } = await finished;
    expect([code, stderr]).toEqual([status, `datax: [INTERRUPTED] stopped by ${signal}\n`]);
    expect(report).toMatchObject({ status: 'failed', error: { code: 'INTERRUPTED' } });
    expect(report.tasks.map((task) => task.status)).toContain('stopped');
    expect(steps).toEqual(expect.arrayContaining(['writer.abort', 'writer.destroy']));
    expect(steps).not.toContain('writer.post');
  });

  test('a closed stdout quietly ends a job that prints its rows', async () => {
    const { child, waitFor, finished } = startEndless();
    await waitFor(/\nhello\n/);
    child.stdout.destroy();
    expect(await finished).toMatchObject({ code: 141, stderr: '' });
  });

  test('the last rows wait for a stdout that is read late', async () => {
    const reader = { sliceRecordCount: 1, column: [{ random: '900000,900000' }] };
    const { child, finished } = startDatax(streamJob({ ...place, reader }), { args: ['-q'] });
    child.stdout.pause();
    await sleep(600);
    child.stdout.resume();
    const { code, stdout } = await finished;
    expect([code, stdout.length]).toEqual([0, 2 * 900_001]);
  });

  test('a signal stops a job whose stdout nobody reads', async () => {
    const { child, waitFor, finished } = startEndless();
    await waitFor(/\nhello\n/);
    child.stdout.pause();
    await sleep(100);
    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual([143, null]);
    child.stdout.resume();
    expect((await finished).report.error.code).toBe('INTERRUPTED');
  });
});

test('a closed stdout does not fail a job that only logs there', async () => {
  const { child, finished } = startProbe();
  child.stdout.destroy();
  expect(await finished).toMatchObject({ code: 0, stderr: '', report: { recordsWritten: 10 } });
});

test('a signal stops threads whose plugin hangs', async () => {
  const { child, waitFor, finished } = startProbe({ ...ON_THREADS, writer: { faults: { write: 'hang' } } });
  await waitFor(/Fault in write/);
  child.kill('SIGTERM');
  expect(await finished).toMatchObject({ code: 143, report: { error: { code: 'INTERRUPTED' } } });
});

test('a second signal does not wait for the stop', async () => {
  const { child, waitFor, finished } = startProbe({ writer: { faults: { prepare: 'hang' } } });
  await waitFor(/Fault in prepare/);
  child.kill('SIGINT');
  await sleep(100);
  child.kill('SIGINT');
  const { code, steps, report } = await finished;
  expect([code, steps.at(-1), report.error.code]).toEqual([130, 'writer.prepare', 'INTERRUPTED']);
});
