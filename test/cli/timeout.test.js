import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { spoolJob, sqliteTarget } from '../checkpoint/helpers.js';
import { folderWith } from '../files/helpers.js';
import { ON_THREADS, PLACES, runProbe, startProbe, writeJob } from '../fixtures/probe.js';
import { runCommand, runDatax, tempDir, useOwnProcesses } from '../support/datax.js';

useOwnProcesses();

const TIMED_OUT = 'datax: [TIMEOUT] the job did not finish within --timeout 12s\n';

/** Starts a job whose writer commits `fault` in its first write, with time enough to get there. */
function startFaulty(fault, place) {
  const folder = tempDir();
  const [metricsFile, fifo] = [join(folder, 'job.prom'), join(folder, 'fifo')];
  execFileSync('mkfifo', [fifo]);
  const { waitFor, finished } = startProbe({
    ...place,
    writer: { faults: { write: fault } },
    args: ['--timeout', '12', '--metrics-file', metricsFile],
    env: { PROBE_FIFO: fifo },
  });
  const withMetrics = finished.then((result) => ({ ...result, metrics: readFileSync(metricsFile, 'utf8') }));
  return { waitFor, finished: withMetrics };
}

// Each job mostly waits, so they overlap. One starts when the last is stuck.
test('a timeout ends a job, however it is stuck', async () => {
  const stopped = { code: 124, stderr: TIMED_OUT, report: { error: { code: 'TIMEOUT' } } };
  const asBySignal = {
    ...stopped,
    metrics: expect.stringContaining('datax_last_run_exit_code{name="job"} 124\n'),
    steps: expect.arrayContaining(['writer.abort', 'writer.destroy']),
  };
  const killed = {
    signal: 'SIGKILL',
    stderr: expect.stringMatching(/^datax: \[TIMEOUT\] .* was killed/),
    metrics: expect.stringContaining('datax_last_run_exit_code{name="job"} 137\n'),
  };
  const cases = [
    ['in a system call on the main thread', 'block', {}, killed],
    ['in a file read that never returns', 'blockPool', {}, { signal: 'SIGKILL', stderr: TIMED_OUT }],
    ['in a plugin that never answers', 'hang', {}, stopped],
    ...PLACES.map(([name, place]) => [`waiting on ${name}`, 'wait', place, asBySignal]),
    ['in a loop on the main thread', 'spin', {}, stopped],
    ['in a loop on worker threads', 'spin', ON_THREADS, stopped],
  ];
  const watching = spoolJob(folderWith(), (await sqliteTarget()).writer(), { watch: true });
  const watch = runDatax(watching, { args: ['--timeout', '12s'] });
  const runs = [];
  for (const [, fault, place] of cases) {
    const { waitFor, finished } = startFaulty(fault, place);
    runs.push(finished);
    await waitFor(/Fault in write/);
  }

  for (const [index, result] of (await Promise.all(runs)).entries()) {
    const [name, , , expected] = cases[index];
    expect.soft(result, name).toMatchObject(expected);
    expect.soft(result.steps, name).toContain('writer.write');
    expect.soft(result.steps, name).not.toContain('writer.post');
    expect.soft(result.metrics, name).toContain('datax_last_run_error{name="job",code="TIMEOUT"} 1\n');
  }
  expect(await watch, 'a watch').toMatchObject({ code: 124, stderr: TIMED_OUT });
});

test.each(['1h30m', '600h', '99999d'])('a job within --timeout %s ends by itself', async (limit) => {
  const result = await runProbe({ reader: { delayMs: 200 }, args: ['--timeout', limit] });
  expect(result).toMatchObject({ code: 0, stderr: '' });
});

test('a job that fails within its time keeps its own error', async () => {
  const result = await runProbe({ writer: { faults: { write: 'fail' } }, args: ['--timeout', '1h'] });
  expect(result).toMatchObject({ code: 1, report: { error: { code: 'IO' } } });
});

test('a bad duration is a usage error', async () => {
  const { code, stdout, stderr } = await runCommand(['--timeout', '5ms', writeJob()]);
  expect([code, stdout, stderr]).toEqual([2, '', expect.stringMatching(/--timeout.*such as 90/)]);
});

test.each([
  ['status', '--timeout'],
  ['check', '--timeout'],
  ['preview', '--metrics-file'],
])('datax %s refuses %s rather than ignore it', async (command, flag) => {
  const { code, stderr } = await runCommand([command, flag, '5', writeJob()]);
  expect([code, stderr]).toEqual([
    2,
    expect.stringContaining(`${flag} goes with datax run, datax copy, or datax verify`),
  ]);
});
