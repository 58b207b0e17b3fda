// What one job does must not touch another.

import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { eventually } from '../checkpoint/helpers.js';
import { streamJob } from '../fixtures/probe.js';
import { count } from '../support/copy.js';
import { job } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { counting, FAILING, fleetOf, printing, probing, statusesOf } from './helpers.js';

/** A job that prints what this code of dx_js returns. */
const scripted = (code, more) =>
  streamJob({
    transformer: [
      { name: 'dx_js', parameter: { code: `record.set(0, String((() => { ${code} })())); return record;` } },
    ],
    ...more,
  });

const isAlive = (pid) => {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
};

test('a job that throws outside any promise, exits, runs out of memory or is killed fails alone', async () => {
  const { run } = fleetOf({
    '1.json': probing({ write: 'stray' }),
    '2.json': probing({ write: 'exit' }),
    '3.json': scripted('for (const kept = []; ; ) kept.push(Array(1e5).fill(1.5));'),
    '4.json': scripted("process.kill(process.pid, 'SIGKILL');"),
    '5.json': printing('last'),
  });
  const { code, stdout, report } = await run('jobs -q --keep-going', {
    NODE_OPTIONS: '--max-old-space-size=64',
  });
  expect([code, stdout]).toEqual([1, 'last\n']);
  expect(report.jobs.map(({ error }) => error?.message)).toEqual([
    expect.stringContaining('refused'),
    expect.stringContaining('a plugin called process.exit'),
    'the job ran out of memory',
    expect.stringContaining('was ended by SIGKILL'),
    undefined,
  ]);
});

test('--timeout holds for each job, also one that spins', async () => {
  const { run } = fleetOf({
    '1.json': probing({ write: 'spin' }),
    '2.json': probing({ write: 'wait' }),
    '3.json': printing('last'),
  });
  const { code, report } = await run('jobs --parallel 2 --keep-going --timeout 6');
  expect([code, statusesOf(report)]).toEqual([124, ['TIMEOUT', 'TIMEOUT', 'succeeded']]);
  expect(report.jobs[0].error.message).toContain('was killed');
});

test("what a job's code leaves in its process does not reach the next job", async () => {
  const leaves = `globalThis.left = process.env.LEFT = 'left'; process.chdir('/');
    setInterval(() => { if (globalThis.isNext) throw new Error('late'); }, 1).unref(); return 'first';`;
  const looks =
    'globalThis.isNext = true; return [globalThis.left, process.env.LEFT, process.cwd() === "/"];';
  const { run } = fleetOf({ 'a.json': scripted(leaves), 'b.json': scripted(looks) });
  expect(await run('jobs -q')).toMatchObject({ code: 0, output: 'first\n,,false\n' });
});

test("a plugin's modules start afresh for each job, and its secrets stay out of all output", async () => {
  const manifest = {
    name: 'tally',
    type: 'reader',
    apiVersion: 1,
    options: { type: 'object', properties: { key: { type: 'string', secret: true } } },
  };
  const plugin = `
    import { defineReader } from 'datax-ts/plugin';
    const seen = [];
    export default defineReader(({ options, log }) => ({
      async *read() {
        seen.push(options.key);
        log.warn('Keys: ' + seen.join(' and '));
        yield [[String(seen.length)]];
      },
    }));`;
  const tally = (key) =>
    job({ reader: { name: 'tally', parameter: { key } }, writer: { name: 'streamwriter' } });
  const { output, report } = await fleetOf({
    'plugins/tally/plugin.json': manifest,
    'plugins/tally/index.js': plugin,
    'a.json': tally('Plum-4471'),
    'b.json': tally('Pear-9902'),
  }).run('jobs');
  expect(
    report.jobs.map(({ warnings }) => warnings),
    output,
  ).toEqual([['Keys: ******'], ['Keys: ******']]);
  expect(output + JSON.stringify(report)).not.toMatch(/Plum|Pear/);
});

test('clean jobs share a process, and the one after a failure gets a new one', async () => {
  const jobs = {
    '1.json': printing('1'),
    '2.json': '{',
    '3.json': printing('3'),
    '4.json': FAILING,
    '5.json': printing('5'),
  };
  const { run } = fleetOf(jobs, { 'tell.cjs': "if (process.send) console.error('started');" });
  const { stderr } = await run('jobs -q --keep-going', { NODE_OPTIONS: '--require=./tell.cjs' });
  expect(stderr.match(/\d(?=\.json: started)/g)).toEqual(['1', '5']);
});

describe('stopping', () => {
  test('a signal stops the running jobs, and starts no other', async () => {
    const waiting = (step) => probing({ [step]: 'wait' });
    const { start } = fleetOf({
      'a.json': waiting('open'),
      'b.json': waiting('write'),
      'c.json': printing('c'),
    });
    const { child, printed, finished } = start('jobs --parallel 2 --keep-going');
    await eventually(() => expect(printed.stdout.match(/Fault in/g)).toHaveLength(2));
    child.kill('SIGTERM');
    const { code, report } = await finished;
    expect([code, statusesOf(report)]).toEqual([143, ['INTERRUPTED', 'INTERRUPTED', 'not-run']]);
  });

  test('a second signal kills a job that spins, and the report is still written', async () => {
    const { child, printed, finished } = fleetOf({ 'a.json': probing({ write: 'spin' }) }).start('jobs');
    await eventually(() => expect(printed.stdout).toContain('Fault in'));
    child.kill('SIGINT');
    // Signals that are sent at once may arrive in either order.
    await sleep(500);
    child.kill('SIGTERM');
    const { code, report } = await finished;
    expect([code, report.jobs[0].error.message]).toEqual([130, expect.stringContaining('was killed')]);
  });

  test.runIf(process.platform === 'linux')(
    'a job that spins does not outlive a command that is killed',
    async () => {
      const spins = scripted(
        "process.stdout.write(process.pid + '\\n'); for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);",
      );
      const { child, printed } = fleetOf({ 'a.json': spins }).start('jobs -q');
      await eventually(() => expect(printed.stdout).toMatch(/^\d+\n/));
      const pid = Number(printed.stdout);
      expect(isAlive(pid)).toBe(true);
      child.kill('SIGKILL');
      await eventually(() => expect(isAlive(pid)).toBe(false));
    },
  );
});

describe('jobs that want the same', () => {
  test('SQLite file take turns, and so never wait for its lock', async () => {
    const db = createSqliteDatabase();
    await db.run('create table a (n)', 'create table b (n)', 'create table c (n)');
    const impatient = { urlOptions: 'busy_timeout=1', setting: { speed: { record: 100 }, resume: false } };
    const jobs = ['a', 'b', 'c'].map((table) => [`${table}.json`, counting(db, table, 30, impatient)]);
    const { code, output, stdout } = await fleetOf(Object.fromEntries(jobs)).run('jobs --parallel 3');
    expect(code, output).toBe(0);
    expect(stdout.match(/ -> |Job succeeded/g).join('')).toBe(' -> Job succeeded'.repeat(3));
    expect([await count(db, 'a'), await count(db, 'b'), await count(db, 'c')]).toEqual([30, 30, 30]);
  });

  test('SQLite file wait for their turn before they look for a run of another date', async () => {
    const db = createSqliteDatabase();
    await db.run('create table a (n)');
    const dated = counting(db, 'a', 1, { preSql: ["select '${date:yyyy}'"] });
    const slow = counting(db, 'a', 200, { setting: { speed: { record: 100 } } });
    const brief = streamJob({
      reader: { sliceRecordCount: 80 },
      writer: { print: false },
      setting: { speed: { record: 100 } },
    });
    const { code, stdout } = await fleetOf({ '1.json': slow, '2.json': brief, '3.json': dated }).run(
      'jobs --parallel 2',
    );
    expect(code).toBe(0);
    expect(stdout).toMatch(/1\.json.*Job succeeded[^]*3\.json.*The run's date is/);
  });

  test('SQLite file do not take the earlier writer for their own', async () => {
    const db = createSqliteDatabase();
    await db.run('create table a (n)');
    const reads = job({
      reader: db.reader({ table: 'a', consistentSnapshot: true }),
      writer: { name: 'streamwriter' },
    });
    const { run } = fleetOf({ 'a.json': counting(db, 'a', 2), 'b.json': reads });
    expect(await run('jobs -q')).toMatchObject({ code: 0, output: '1\n1\n' });
  });

  test('lock as another command fail with its status', async () => {
    const { start, run } = fleetOf({ 'a.json': probing({ write: 'wait' }), 'b.json': printing('b') });
    const { printed } = start('jobs/a.json --report first.json');
    await eventually(() => expect(printed.stdout).toContain('Fault in'));
    const { code, report } = await run('jobs --parallel 2 --timeout 60');
    expect([code, statusesOf(report)]).toEqual([75, ['BUSY', 'succeeded']]);
  });

  test('lock run one after the other', async () => {
    const clearing = (value) =>
      job({
        reader: { name: 'streamreader', parameter: { sliceRecordCount: 200, column: [{ value }] } },
        writer: {
          name: 'txtfilewriter',
          parameter: { path: 'out', fileName: 'a.csv', singleFile: true, writeMode: 'truncate' },
        },
        setting: { speed: { record: 100 } },
      });
    const { run, read } = fleetOf({ 'a.json': clearing('a'), 'b.json': clearing('b') });
    const { code, output, stdout } = await run('jobs --parallel 2');
    expect(code, output).toBe(0);
    const [, later] = /jobs\/(.)\.json.* runs after the others/.exec(stdout);
    expect(read('out/a.csv')).toBe(`${later}\n`.repeat(200));
  });
});
