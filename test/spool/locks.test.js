import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { seal } from '../../src/storage/sealed.js';
import {
  eventually,
  expectExit,
  filesOf,
  folderTarget,
  kill,
  paced,
  rows,
  spoolJob,
  sqliteTarget,
  statusOf,
  visibleIn,
} from '../checkpoint/helpers.js';
import { folderWith } from '../files/helpers.js';
import { runDatax, startDatax } from '../support/datax.js';
import { drop, printSpool, setAge, textOf } from './helpers.js';

const LOCK = '.lock/a.datax-lock';
const HOUR_MS = 3_600_000;

/** The lock of a process on another machine, whose clock is `skewMs` ahead. */
const foreignLock = (skewMs = 0, epoch = 1) =>
  seal({ owner: 'elsewhere-1-1-1', process: 'pid 1 on elsewhere', epoch, at: Date.now() + skewMs, rows: 0 });

test('a live lock is respected, and a silent one taken over', async () => {
  const spool = folderWith({ a: 'a\n', b: 'b\n', [LOCK]: foreignLock(-60_000) });
  setAge(spool, LOCK, 60);
  expect((await printSpool(spool)).printed).toEqual(['b']);
  expect((await printSpool(spool, { lockTimeoutSec: 30 })).printed).toEqual(['a']);
});

test("with clocksInSync false, one short run goes by the storage's clock alone", async () => {
  const stale = folderWith({ a: 'a\n', [LOCK]: foreignLock(HOUR_MS) });
  setAge(stale, LOCK, 600);
  expect((await printSpool(stale)).printed).toEqual([]);
  expect((await printSpool(stale, { clocksInSync: false })).printed).toEqual(['a']);

  // This process is an hour fast.
  const fast = `--import=data:text/javascript,Date.now=((now)=>()=>now()+${HOUR_MS})(Date.now)`;
  const live = folderWith({ a: rows(0, 1), [LOCK]: foreignLock() });
  const target = folderTarget();
  const run = (clocksInSync) =>
    runDatax(spoolJob(live, target.writer(), { clocksInSync }), { env: { NODE_OPTIONS: fast } });
  expect((await run(false)).report.files.loaded).toBe(0);
  expect((await run(true)).report.files.loaded).toBe(1);
});

test.each([
  ['an empty lock', { [LOCK]: '' }],
  ['a torn lock', { [LOCK]: foreignLock().slice(0, 30) }],
  ['a lock without a file', { '.lock/gone.datax-lock': '' }],
  ["a dead taker's bid", { [LOCK]: '', [`${LOCK}.1`]: '' }],
])('%s is cleared up within the run', async (_, locks) => {
  const spool = folderWith({ a: 'a\n', '.lock/other.lock': 'not ours', ...locks });
  expect((await printSpool(spool, { lockTimeoutSec: 0.01, pollDelay: 10 })).printed).toEqual(['a']);
  expect(readdirSync(join(spool, '.lock'))).toEqual(['other.lock']);
});

test('a fresh empty lock is waited out', async () => {
  const spool = folderWith({ a: 'a\n', [LOCK]: '' });
  expect((await printSpool(spool)).printed).toEqual(['a']);
});

test('a torn heartbeat leaves the last whole one in force', async () => {
  const spool = folderWith({ a: 'a\n', [LOCK]: `${foreignLock()}\n{"version":1,"own` });
  expect((await printSpool(spool)).printed).toEqual([]);
});

test('a lock of a later version is refused by name', async () => {
  const result = await printSpool(folderWith({ a: 'a\n', [LOCK]: seal({ version: 2 }) }));
  expectExit(result, 1);
  expect(result.stderr).toContain('a.datax-lock has version 2');
});

test('a leftover without a lock comes first, and before a new file of its name', async () => {
  const spool = folderWith({ 'z.inprogress': 'left\n', z: 'new\n', a: 'older\n' });
  setAge(spool, 'a', 100);
  expect((await printSpool(spool)).printed).toEqual(['left', 'older', 'new']);
});

test('each of several interrupted files resumes at its own place', async () => {
  const [spool, target] = [folderWith(filesOf(3, 2000)), folderTarget()];
  const job = (setting) => spoolJob(spool, target.writer(), { commitCount: 100 }, setting);
  const run = startDatax(job(paced(1500, 3)));
  await target.waitForRows(700);
  await kill(run);
  expect(visibleIn(spool)).toEqual(['f0000.csv.inprogress', 'f0001.csv.inprogress', 'f0002.csv.inprogress']);
  expect(await statusOf(job())).toContain('the next run takes it over');
  expectExit(await runDatax(job()));
  await target.expectAll(6000);
});

test('a slow target does not make its owner look dead', async () => {
  const [spool, target] = [folderWith({ a: rows(0, 60) }), folderTarget()];
  const job = (setting) => spoolJob(spool, target.writer(), { lockTimeoutSec: 3 }, setting);
  const slow = startDatax(job(paced(10)));
  await slow.waitFor(/task\(s\) over/);
  await sleep(3300);
  expect((await runDatax(job())).report.files.loaded).toBe(0);
  expect((await slow.finished).report.files.loaded).toBe(1);
});

test('when both of two processes believe they hold a file, the target lets one commit', async () => {
  const [spool, target] = [folderWith({ a: rows(0, 3000) }), await sqliteTarget()];
  const job = (lockDir) => spoolJob(spool, target.writer(), { commitCount: 100, lockDir }, paced(2000));
  const first = startDatax(job('.one'));
  await target.waitForRows();
  for (const result of await Promise.all([runDatax(job('.two')), first.finished])) expectExit(result);
  await target.expectAll(3000);
});

test('status shows the files that wait, and the owner, percent and heartbeat of one in progress', async () => {
  const [spool, target] = [folderWith({ a: rows(0, 5000), b: 'x', 'c.COMPLETED': '' }), folderTarget()];
  setAge(spool, 'a', 100);
  const job = spoolJob(spool, target.writer(), { commitCount: 200 }, paced(500));
  const run = startDatax(job);
  await eventually(() => expect(textOf(spool, LOCK)).toContain('"rows":200'));
  const progress = `a {2}[1-9]\\d?%, [\\d,]+ row\\(s\\) committed, pid ${run.child.pid} on .*, last heartbeat \\d s ago`;
  expect(await statusOf(job)).toMatch(
    new RegExp(`^Waiting: 1\n {2}b\nIn progress: 1\n {2}${progress}\nDone: 1\nBad: 0\n$`),
  );
});

test.each(['SIGKILL', 'SIGTERM'])(
  'after %s, a job under another name does not load the file again',
  async (signal) => {
    const [spool, target] = [folderWith({ a: rows(0, 3000) }), await sqliteTarget()];
    const job = (setting) => spoolJob(spool, target.writer(), { commitCount: 100 }, setting);
    const run = startDatax(job(paced(1000)));
    await target.waitForRows(200);
    run.child.kill(signal);
    await run.finished;
    const [before, renamed] = [await target.ids(), job()];
    renamed.job.name = 'new';
    expect((await runDatax(renamed)).stderr).toContain('of which this job has no record');
    expect(await target.ids()).toEqual(before);
    drop(spool, 'a', rows(0, 3000));
    expectExit(await runDatax(job()));
    await target.expectAll(3000);
  },
);

test('a second process does not overtake the files of an upsert', async () => {
  const [spool, target] = [folderWith({ a: `${rows(1, 1500)}0,old\n`, b: rows(0, 1) }), await sqliteTarget()];
  setAge(spool, 'a', 100);
  await target.db.run('create unique index by_id on t (id)');
  const job = (setting) =>
    spoolJob(spool, target.writer({ writeMode: 'update(id)' }), { commitCount: 100 }, setting);
  const first = startDatax(job(paced(1000)));
  await target.waitForRows();
  expectExit(await runDatax(job()));
  expectExit(await first.finished);
  await target.expectAll(1500);
});
