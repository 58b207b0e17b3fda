// `--resume` of several jobs repeats no row.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../checkpoint/helpers.js';
import { streamJob } from '../fixtures/probe.js';
import { column, copyJob, count } from '../support/copy.js';
import { job } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { counting, fleetOf, printing, probing, statusesOf } from './helpers.js';

// This kills a job's process when the job has finished, and before that is noted.
const KILLED_BEFORE_NOTING = `
  import fs from 'node:fs';
  import { syncBuiltinESMExports } from 'node:module';
  const { appendFileSync } = fs;
  fs.appendFileSync = (path, text, options) =>
    /succeeded/.test(text) ? process.kill(process.pid, 'SIGKILL') : appendFileSync(path, text, options);
  syncBuiltinESMExports();`;

async function withTables(...names) {
  const db = createSqliteDatabase();
  await db.run(...names.map((name) => `create table ${name} (n)`));
  return db;
}

test('it skips the jobs that succeeded and keeps their moment, and the next command starts afresh', async () => {
  const db = await withTables('a');
  const dated = printing('${date:HH:mm:ss.SSS}');
  const { run } = fleetOf({
    '1.json': dated,
    '2.json': counting(db, 'a', 3),
    '3.json': counting(db, 'b', 3),
    '4.json': dated,
  });
  const first = await run('jobs -q');
  expect([first.code, first.stderr]).toEqual([1, expect.stringContaining('run with --resume')]);
  await db.run('create table b (n)');

  const resumed = await run('jobs/1.json ./jobs -q --resume');
  expect([resumed.code, statusesOf(resumed.report)]).toEqual([
    0,
    ['skipped', 'skipped', 'succeeded', 'succeeded'],
  ]);
  expect(resumed.stdout.replace(/.* WARN .*\n/g, '')).toBe(first.stdout);
  expect([await count(db, 'a'), await count(db, 'b')]).toEqual([3, 3]);

  expect(await run('jobs/2.json jobs/3.json --resume')).toMatchObject({ code: 0 });
  expect([await count(db, 'a'), await count(db, 'b')]).toEqual([6, 6]);
});

test.each([
  ['without --resume', 'jobs -q -p -Dtag=a', 'x', 'a x\n'],
  ['with other variables', 'jobs -q --resume -p -Dtag=b', 'x', 'b x\n'],
  ['in which the job reads other rows', 'jobs -q --resume -p -Dtag=a', 'y', 'a y\n'],
])('a command %s skips nothing', async (_, line, TENANT, printed) => {
  const { run } = fleetOf({
    'a.json': streamJob({
      reader: { column: [{ value: '${tag} ${env:TENANT}' }] },
      setting: { delivery: 'at-least-once' },
    }),
    'b.json': '{',
  });
  await run('jobs -p -Dtag=a', { TENANT: 'x' });
  expect((await run(line, { TENANT })).stdout).toContain(printed);
});

test('a job that was stopped halfway goes on from its checkpoint', async () => {
  const db = await withTables('a', 'b');
  const slow = counting(db, 'b', 400, { setting: { speed: { record: 100 } } });
  const { start, run } = fleetOf({
    'a.json': counting(db, 'a', 3),
    'b.json': { ...slow, core: { container: { job: { reportInterval: 100 } } } },
    'c.json': printing('c'),
  });
  const { child, printed, finished } = start('jobs');
  await eventually(() => expect(printed.stdout).toMatch(/b\.json.* Total [1-9]/));
  child.kill('SIGTERM');
  expect(statusesOf((await finished).report)).toEqual(['succeeded', 'INTERRUPTED', 'not-run']);
  const { code, output } = await run('jobs --resume');
  expect([code, output]).toEqual([0, expect.stringContaining('Resuming the run')]);
  expect([await count(db, 'a'), await count(db, 'b')]).toEqual([3, 400]);
});

test('a job that finished just before it was killed is not repeated', async () => {
  const db = await withTables('a', 'b');
  const jobs = { 'a.json': counting(db, 'a', 3), 'b.json': counting(db, 'b', 3) };
  const { run } = fleetOf(jobs, { 'kill.mjs': KILLED_BEFORE_NOTING });
  expect(await run('jobs', { NODE_OPTIONS: '--import=./kill.mjs' })).toMatchObject({
    code: 1,
  });
  expect([await count(db, 'a'), await count(db, 'b')]).toEqual([3, 0]);
  expect(await run('jobs --resume')).toMatchObject({ code: 0 });
  expect([await count(db, 'a'), await count(db, 'b')]).toEqual([3, 3]);
});

test.each([
  ['has yet to have its effect', ['drop table dst'], ['create table dst (id)']],
  [
    'has had its effect',
    ['create trigger stop before insert on dst begin select n from gate; end'],
    ['drop trigger stop'],
  ],
])('a --reset-mark that %s is finished', async (_, breaking, mending) => {
  const [source, target] = [createSqliteDatabase(), createSqliteDatabase()];
  await source.run('create table src (id integer primary key)', 'insert into src values (1), (2)');
  await target.run('create table dst (id)');
  const { run } = fleetOf({
    'a.json': job({
      reader: source.reader({ table: 'src', column: ['id'], incremental: { column: 'id' } }),
      writer: target.writer({ table: 'dst', column: ['id'] }),
    }),
  });
  expect(await run('jobs')).toMatchObject({ code: 0 });
  await target.run('delete from dst', ...breaking);
  expect(await run('jobs --reset-mark')).toMatchObject({ code: 1 });
  await target.run(...mending);
  expect(await run('jobs --reset-mark --resume --report other.json')).toMatchObject({ code: 2 });
  expect(await run('jobs --resume')).toMatchObject({ code: 0 });
  expect(await count(target, 'dst')).toBe(2);
});

test('a job that could not be loaded, and has run by itself since, is not repeated', async () => {
  const db = await withTables('a', 'b');
  const { run, cwd } = fleetOf({ 'a.json': '{', 'b.json': counting(db, 'b', 3) });
  await run('jobs');
  writeFileSync(join(cwd, 'jobs/a.json'), JSON.stringify(counting(db, 'a', 3)));
  expect(await run('jobs/a.json')).toMatchObject({ code: 0 });
  expect(await run('jobs --resume')).toMatchObject({ code: 0 });
  expect([await count(db, 'a'), await count(db, 'b')]).toEqual([3, 3]);
});

test('it takes no job from a command that is still running', async () => {
  const db = await withTables('b');
  const { start, run, read } = fleetOf({
    'a.json': probing({ write: 'wait' }),
    'b.json': counting(db, 'b', 3),
  });
  const { printed } = start('jobs --report first.json');
  await eventually(() => expect(printed.stdout).toContain('Fault in'));
  const { code, report } = await run('jobs --resume --keep-going --metrics-file m.prom');
  expect([code, report.error.message]).toEqual([75, expect.stringContaining('still running')]);
  expect([await count(db, 'b'), read('m.prom')]).toEqual([0, '']);
});

describeEachServer('jobs between tables', (server) => {
  test('stop once after a kill during postSql, as they do alone', async () => {
    const db = await server.database();
    await db.run('create table a (n int)', 'create table posted (n int)');
    const postSql = ['insert into posted values (1)', 'do sleep(3)'];
    const { start, run } = fleetOf({
      'a.json': counting(db, 'a', 3, { postSql, setting: { resume: true } }),
    });
    const { child, finished } = start('jobs');
    await eventually(async () => expect(await count(db, 'posted')).toBe(1));
    child.kill('SIGKILL');
    await finished;
    const { code, stderr } = await run('jobs --resume');
    expect([code, stderr]).toEqual([1, expect.stringContaining('stopped during postSql')]);
    expect(await count(db, 'posted')).toBe(1);
  });

  test('that run side by side and are killed end with each row once', async () => {
    const db = await server.database();
    const ids = Array.from({ length: 24 }, (_, index) => index);
    await db.run(
      'create table src (id int)',
      'create table dst (id int)',
      `insert into src values (${ids.join('), (')})`,
    );
    const jobs = ids.map((id) => [`${id}.json`, copyJob(db, { read: { where: `id = ${id}` } })]);
    const { start, run } = fleetOf(Object.fromEntries(jobs));
    const { child, printed, finished } = start('jobs --parallel 3');
    await eventually(() => expect(printed.stdout.split('Job succeeded').length).toBeGreaterThan(4), 5);
    child.kill('SIGKILL');
    await finished;
    const { code, output } = await run('jobs --parallel 3 --resume');
    expect(code, output).toBe(0);
    expect((await column(db, 'select id from dst order by id')).map(Number)).toEqual(ids);
  });
});
