// `datax run` of several jobs: which run, and what it tells of them.

import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { examples } from '../examples/manual.js';
import { terminal } from '../examples/running.js';
import { streamJob } from '../fixtures/probe.js';
import { job, runCommand } from '../support/datax.js';
import { NO_PYTHON, onTerminal } from '../support/terminal.js';
import { FAILING, fleetOf, printing, statusesOf } from './helpers.js';

const MIXED = { 'a.json': printing('a'), 'b.json': FAILING, 'c.json': printing('c') };

test("the manual's commands run", async () => {
  const [script] = examples('docs/many-jobs.md', 'sh');
  const text = JSON.stringify(printing('a'));
  const { run } = terminal({ 'jobs/orders-1.json': text, 'jobs/users.json': text });
  expect((await run(script)).match(/\d+ succeeded/g)).toEqual(Array(3).fill('2 succeeded'));
});

describe('which files are jobs', () => {
  const OTHERS = {
    'connections.json': { content: { url: 'sqlite:a.db' } },
    'core.json': { job: { setting: { minRecords: 0 } } },
    'package.json': {},
    'yesterday.json': { version: 1, status: 'failed' },
    'out.json': '',
    'plugins/shared/settings.json': {},
  };

  test('a folder gives its jobs by their paths, and nothing else that lies there', async () => {
    const { cwd, run } = fleetOf({
      ...OTHERS,
      'b.json': printing('b'),
      'a/core.json': printing('a'),
      'C.JSON': printing('C'),
      '.hidden.json': FAILING,
      'notes.txt': '',
      'mine/plugin.json': {},
      'mine/example.json': FAILING,
    });
    symlinkSync('..', join(cwd, 'jobs/a/loop'));
    const { code, output, report } = await run('jobs -q --report jobs/out.json');
    expect([code, output]).toEqual([0, 'C\na\nb\n']);
    expect(report.jobs.map(({ file }) => file)).toEqual(['jobs/C.JSON', 'jobs/a/core.json', 'jobs/b.json']);
    const checked = await runCommand(['check', '--offline', 'jobs'], { cwd });
    expect(checked.stdout).toContain('3 job(s) checked');
  });

  test("words keep their order, a job runs once, and a glob's other files are left out", async () => {
    const { run } = fleetOf({ ...OTHERS, 'a.json': printing('a'), 'b.json': printing('b') });
    const words =
      'jobs/b.json jobs/connections.json jobs/plugins jobs/yesterday.json jobs/a.json ./jobs/b.json';
    expect(await run(`run ${words} -q`)).toMatchObject({ code: 0, output: 'b\na\n' });
  });

  test('a file that is broken or missing fails, and is not passed over', async () => {
    const { run } = fleetOf({ 'a.json': '{"job":', 'b.json': { jobs: {} }, 'c.json': printing('c') });
    const { report } = await run('jobs none.json --keep-going');
    expect(statusesOf(report)).toEqual(['JOB_SYNTAX', 'CONFIG', 'succeeded', 'JOB_SOURCE']);
  });

  test('a folder without jobs fails, in the report and the metrics too', async () => {
    const { run, read } = fleetOf({ 'core.json': {} });
    expect(await run('jobs --metrics-file m.prom')).toMatchObject({
      code: 1,
      stderr: 'datax: [JOB_SOURCE] jobs holds no .json file that is a job\n',
      report: { status: 'failed', jobs: [] },
    });
    expect(read('m.prom')).toContain('datax_last_run_success{name="m"} 0');
  });

  test.each([
    ['jobs --report jobs/a.json', '--report must not be the job file'],
    ['jobs --metrics-file jobs/a.json', '--metrics-file must not be the job jobs/a.json'],
    ['jobs -p -Dpassword=Plum 4471', 'job 2 of the 2 given names no file or folder'],
    ['chek jobs', 'there is no command or job file "chek". Did you mean "check"?'],
    ['jobs --parallel 0', 'Use a whole number'],
  ])('datax %s runs nothing', async (line, problem) => {
    const { run, read } = fleetOf({ 'a.json': printing('a') });
    const { code, stdout, stderr } = await run(line);
    expect([code, stdout, stderr]).toEqual([2, '', expect.stringContaining(problem)]);
    expect(JSON.parse(read('jobs/a.json'))).toEqual(printing('a'));
  });
});

describe('the outcome', () => {
  test('no job starts after a failure, and those that did not run are listed', async () => {
    const { code, stdout, stderr, report } = await fleetOf(MIXED).run('jobs');
    expect([code, statusesOf(report)]).toEqual([1, ['succeeded', 'MIN_RECORDS', 'not-run']]);
    expect(stdout).toMatch(
      /3 job\(s\) in .*: 1 succeeded, 1 failed, 1 not run\n +Job .*\n +jobs\/a.json +succeeded +1 +1 +0 +1B .*\n.*FAILED.*\n +jobs\/c.json +not run\n +Total +2 +2 /,
    );
    expect(stderr).toMatch(/^datax: jobs\/b.json: \[MIN_RECORDS\][^]*1 job\(s\) did not run: jobs\/c.json\n/);
  });

  test('--keep-going runs all, and the report has each job and the totals', async () => {
    const { code, report } = await fleetOf(MIXED).run('run jobs --parallel 3 --keep-going');
    expect([code, statusesOf(report)]).toEqual([1, ['succeeded', 'MIN_RECORDS', 'succeeded']]);
    expect(report).toMatchObject({ status: 'failed', error: { code: 'MIN_RECORDS' }, recordsWritten: 3 });
    expect(report.jobs[2]).toMatchObject({ file: 'jobs/c.json', recordsWritten: 1, tasks: [{ bytes: 1 }] });
  });

  test('each line of the log names its job, as text and as JSON', async () => {
    const silent = streamJob({ writer: { print: false } });
    const { run, read } = fleetOf({ 'a.json': silent, 'b.json': silent });
    const { stdout } = await run('jobs --parallel 2');
    expect(stdout.match(/\[\S+\](?= INFO .* - Total 1 records)/g).sort()).toEqual([
      '[jobs/a.json:job-0]',
      '[jobs/b.json:job-0]',
    ]);
    await run('jobs -q --log-format json --log-file log');
    const names = read('log')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line).job);
    expect([...new Set(names)]).toEqual(['jobs/a.json', 'jobs/b.json', undefined]);
  });

  test("the metrics have the totals and each job, and keep a job's last success", async () => {
    const odd = 'b "\\.json';
    const { cwd, run, read } = fleetOf({ 'a.json': printing('a'), [odd]: printing('b') });
    const valueOf = (series) => read('m.prom').split(`\n${series} `)[1].split('\n')[0];
    const ofOdd = String.raw`{name="m",file="jobs/b \"\\.json"}`;
    await run('jobs --metrics-file m.prom');
    const succeededAt = valueOf(`datax_job_last_success_timestamp_seconds${ofOdd}`);
    expect(Number(succeededAt)).toBeGreaterThan(0);
    writeFileSync(join(cwd, 'jobs', odd), JSON.stringify(FAILING));
    await run('jobs --metrics-file m.prom');
    expect(
      [
        'datax_last_run_success{name="m"}',
        'datax_last_run_records_written{name="m"}',
        'datax_last_run_jobs{name="m",status="failed"}',
        'datax_job_last_run_success{name="m",file="jobs/a.json"}',
        `datax_job_last_run_success${ofOdd}`,
        `datax_job_last_success_timestamp_seconds${ofOdd}`,
      ].map(valueOf),
    ).toEqual(['0', '2', '1', '1', '0', succeededAt]);
    const types = read('m.prom').match(/^# TYPE .*/gm);
    expect(types).toEqual([...new Set(types)]);
  });

  test.skipIf(NO_PYTHON)('the table gives up columns to fit its terminal', async () => {
    const { lines } = await onTerminal(
      'datax jobs',
      fleetOf({ [`${'n'.repeat(30)}.json`]: streamJob({ writer: { print: false } }) }),
    );
    expect(lines[1].trim().split(/ +/)).toEqual(['Job', 'Status', 'Written', 'Dirty', 'Time']);
  });

  test('a command that takes one job says so of a folder', async () => {
    const { stderr } = await fleetOf({ 'a.json': printing('a') }).run('verify jobs');
    expect(stderr).toContain('jobs: it is a folder, and one file is needed');
  });

  test.skipIf(NO_PYTHON)('a terminal shows a bar, and then only the table', async () => {
    const slow = streamJob({
      reader: { sliceRecordCount: 60 },
      writer: { print: false },
      setting: { speed: { record: 100 } },
    });
    const { lines, drawn } = await onTerminal('datax jobs', fleetOf({ 'a.json': slow, 'b.json': slow }));
    expect(drawn).toContainEqual(expect.stringMatching(/█+░+ 50% \| 1 of 2 jobs \| .* jobs\/b.json$/));
    expect(lines.map((line) => line.trim().split(' ')[0])).toEqual([
      '2',
      'Job',
      'jobs/a.json',
      'jobs/b.json',
      'Total',
    ]);
  });
});

test('every job gets -p, and the same moment', async () => {
  const dated = printing('${tag} ${date:HH:mm:ss.SSS}');
  const { stdout } = await fleetOf({ 'a.json': dated, 'b.json': dated }).run('jobs -q -p -Dtag=x');
  expect(stdout).toMatch(/^(x [\d:.]{12}\n)\1$/);
});

test('the rows of jobs that print at once stay whole', async () => {
  const long = (letter) =>
    streamJob({ reader: { sliceRecordCount: 3000, column: [{ value: letter.repeat(500) }] } });
  const { stdout } = await fleetOf({ 'a.json': long('a'), 'b.json': long('b') }).run('jobs -q --parallel 2');
  const lines = stdout.trimEnd().split('\n');
  expect([lines.length, [...new Set(lines)].sort()]).toEqual([6000, ['a'.repeat(500), 'b'.repeat(500)]]);
});

test('a job whose rows cannot be printed fails', async () => {
  const { child, finished } = fleetOf({ 'a.json': printing('a') }).start('jobs -q');
  child.stdout.destroy();
  expect(statusesOf((await finished).report)).toEqual(['IO']);
});

test('a job that needs stdin, stdout or another descriptor is refused', async () => {
  const [{ reader, writer }] = printing('a').job.content;
  const { report } = await fleetOf({
    'a.json': job({ reader: { name: 'txtfilereader', parameter: { path: ['-'], column: ['*'] } }, writer }),
    'b.json': job({ reader, writer: { name: 'txtfilewriter', parameter: { path: '-' } } }),
    'c.json': job({
      reader: { name: 'txtfilereader', parameter: { path: '/dev/fd/3', column: ['*'] } },
      writer,
    }),
    'd.json': job({ reader, writer: { name: 'txtfilewriter', parameter: { path: '/dev/stderr' } } }),
  }).run('jobs --keep-going');
  expect(report.jobs.map(({ error }) => error.message)).toEqual(
    Array(4).fill(expect.stringContaining('run it alone')),
  );
  expect(await fleetOf({}).run('/dev/stdin --keep-going')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('run it alone'),
  });
});

test('jobs run without a state folder, with a warning', async () => {
  const { cwd, run } = fleetOf({ 'a.json': printing('a') }, { file: '' });
  const { code, stdout } = await run('jobs -q', { DATAX_STATE_DIR: join(cwd, 'file/state') });
  expect([code, stdout]).toEqual([0, expect.stringContaining('--resume will not know')]);
});
