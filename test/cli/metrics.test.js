import {
  existsSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, paced, rows, spoolJob, sqliteTarget } from '../checkpoint/helpers.js';
import { folderWith } from '../files/helpers.js';
import { runProbe, startProbe, streamJob, writeJob } from '../fixtures/probe.js';
import { runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';

function metricsFile(name = 'orders.prom') {
  const folder = tempDir();
  const path = join(folder, name);
  const text = () => readFileSync(path, 'utf8');
  const gauges = () =>
    Object.fromEntries(
      [...text().matchAll(/^datax_(?:last_run_)?(\w+)\{.*\} (.+)$/gm)].map(([, key, value]) => [
        key,
        Number(value),
      ]),
    );
  return { folder, path, args: ['--metrics-file', path], text, gauges };
}

test('a run writes its figures, and only a later success moves the last success', async () => {
  const { args, gauges, text } = metricsFile('new/orders.prom');
  const before = Date.now() / 1000;
  const { report } = await runProbe({ reader: { dirty: 2 }, setting: { errorLimit: { record: 2 } }, args });
  const first = gauges();
  const lastSuccess = first.last_success_timestamp_seconds;
  expect(first).toEqual({
    last_success_timestamp_seconds: lastSuccess,
    timestamp_seconds: lastSuccess,
    success: 1,
    exit_code: 0,
    duration_seconds: expect.toSatisfy((seconds) => seconds >= report.elapsedMs / 1000),
    records_read: 12,
    records_written: 10,
    records_dirty: 2,
    records_dropped: 0,
    bytes: 100,
  });
  expect(lastSuccess).toSatisfy((time) => time >= before && time <= Date.now() / 1000);

  for (const [run, code] of [
    [() => runProbe({ reader: { login: 'Plum-4471', faults: { check: 'fail' } }, args }), 'IO'],
    [() => runProbe({ writer: { faults: { write: 'exit' } }, args }), 'PLUGIN'],
    [() => runDatax('{', { args }), 'JOB_SYNTAX'],
    [() => runDatax({ job: {} }, { args }), 'CONFIG'],
    [() => runCommand([writeJob(), '--log-file', tempDir(), ...args]), 'IO'],
  ]) {
    await run();
    expect(gauges()).toMatchObject({ success: 0, exit_code: 1, last_success_timestamp_seconds: lastSuccess });
    expect(gauges().timestamp_seconds).toBeGreaterThan(lastSuccess);
    expect(text()).toContain(`datax_last_run_error{name="orders",code="${code}"} 1\n`);
    expect(text()).not.toContain('Plum');
  }
  await runProbe({ setting: { dryRun: true }, args });
  expect(gauges()).toMatchObject({ success: 1, last_success_timestamp_seconds: lastSuccess });
  await runProbe({ args });
  expect(gauges().last_success_timestamp_seconds).toBeGreaterThan(lastSuccess);
});

test('the file is untouched during a run, and a signal is recorded', async () => {
  const { args, path, gauges } = metricsFile();
  const { child, waitFor, finished } = startProbe({ writer: { faults: { write: 'wait' } }, args });
  await waitFor(/Fault in write/);
  expect(existsSync(path)).toBe(false);
  child.kill('SIGTERM');
  await finished;
  expect(gauges()).toMatchObject({ success: 0, exit_code: 143, last_success_timestamp_seconds: 0 });
});

test('the file is replaced whole, and no other *.prom ever appears', async () => {
  const { args, path, folder } = metricsFile();
  const opened = join(tempDir(), 'opened');
  writeFileSync(path, 'old');
  linkSync(path, opened);
  const seen = new Set();
  const watcher = watch(folder, (_, name) => seen.add(name));
  onTestFinished(() => watcher.close());
  await runProbe({ args });
  await eventually(() => expect(seen).toContain('orders.prom'));
  expect([...seen].filter((name) => name.endsWith('.prom'))).toEqual(['orders.prom']);
  expect([readFileSync(opened, 'utf8'), readdirSync(folder)]).toEqual(['old', ['orders.prom']]);
});

test('a link stays a link', async () => {
  const { args, path, gauges } = metricsFile();
  symlinkSync(join(folderWith({ real: '' }), 'real'), path);
  await runProbe({ args });
  expect([lstatSync(path).isSymbolicLink(), gauges().success]).toEqual([true, 1]);
});

test('the label is escaped', async () => {
  const { args, text } = metricsFile('a"b\\c\nd.prom');
  await runProbe({ args });
  expect(text()).toContain(String.raw`datax_last_run_success{name="a\"b\\c\nd"} 1`);
});

test('a spool adds its files', async () => {
  const { args, gauges } = metricsFile();
  const spool = folderWith({ good: rows(0, 3), bad: 'x\n' });
  await runDatax(spoolJob(spool, (await sqliteTarget()).writer()), { args });
  expect(gauges()).toMatchObject({ exit_code: 1, files_loaded: 1, files_set_aside: 1 });
});

test('a copy that exits 75 leaves the file to the one that is running', async () => {
  const [{ args, path }, target] = [metricsFile(), await sqliteTarget()];
  const content = streamJob({
    reader: { sliceRecordCount: 1e9, column: [{ type: 'long', value: 1 }] },
    setting: { ...paced(100), resume: true },
  });
  await target.db.run('create table ones (n integer)');
  content.job.content[0].writer = target.db.writer({ table: 'ones' });
  startDatax(content, { args });
  await eventually(async () => expect(await target.db.query('select n from ones limit 1')).toHaveLength(1));
  expect([(await runDatax(content, { args })).code, existsSync(path)]).toEqual([75, false]);
});

test.each([
  ['a folder', () => tempDir()],
  ['a new folder', () => `${tempDir()}/new/`],
  ['below a file', () => join(writeJob(), 'orders.prom')],
  ['empty', () => ''],
])('a path that is %s fails before any step', async (_, path) => {
  const { code, stderr, steps } = await runProbe({ args: ['--metrics-file', path()] });
  expect([code, stderr, steps]).toEqual([1, expect.stringContaining('[IO] cannot write --metrics-file'), []]);
});

test("the job and the run's other files are not overwritten", async () => {
  const [job, { path, args }] = [writeJob(), metricsFile()];
  for (const [more, what] of [
    [['--metrics-file', job], 'job file'],
    [[...args, '--report', path], 'report'],
    [[...args, '--log-file', path], 'log file'],
  ]) {
    const { code, stderr } = await runCommand([job, ...more]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`must not be the ${what}`)]);
  }
});
