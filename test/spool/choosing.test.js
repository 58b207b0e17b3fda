import { appendFileSync, existsSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { eventually, expectExit, rows, spoolJob, sqliteTarget, visibleIn } from '../checkpoint/helpers.js';
import { fileWriter, folderWith } from '../files/helpers.js';
import { runDatax, startDatax } from '../support/datax.js';
import { drop, printSpool } from './helpers.js';

/** Each file holds its own name. */
const named = (...names) => folderWith(Object.fromEntries(names.map((name) => [name, `${name}\n`])));

test('an empty folder is a success that touches no target, and a missing one is an error', async () => {
  const [spool, target] = [folderWith(), await sqliteTarget()];
  const result = await runDatax(spoolJob(spool, target.writer()), { args: ['-q'] });
  expect(result).toMatchObject({ code: 0, output: '' });
  expect(await target.db.query('select name from sqlite_master')).toEqual([['t']]);
  const missing = await printSpool(join(spool, 'gone'));
  expectExit(missing, 1);
  expect(missing.stderr).toContain('gone does not exist');
});

test('hidden, unfinished, ignored and finished names are left alone', async () => {
  const others = ['.hidden', 'a.COMPLETED', 'b.filepart', 'c.ignore', 'd.part', 'e.tmp', 'sub/f.csv'];
  others.push('_SUCCESS', 'h.csv~', 'i.crdownload');
  const spool = named('g.csv', ...others);
  expect((await printSpool(spool)).printed).toEqual(['g.csv']);
  for (const name of others) expect(existsSync(join(spool, name))).toBe(true);
});

test.each([
  [{ includePattern: 'a.*\\.csv' }, ['a-1.csv', 'a2.csv']],
  [{ includePattern: 'a' }, []],
  [{ includePattern: '_.*' }, ['_d.csv']],
  [{ includePattern: '(?i).*\\.csv', ignorePattern: 'a\\-.*' }, ['B.CSV', 'a2.csv']],
  [{ recursiveDirectorySearch: true, includePattern: 'c.*' }, ['old/c.csv', 'x/y/c.csv']],
  [{ recursiveDirectorySearch: true, includePattern: 'c.*', ignorePattern: 'old' }, ['x/y/c.csv']],
  [{ ignoreSuffix: '.csv' }, ['B.CSV', 'a.csv.bak']],
])('%j chooses %j', async (options, expected) => {
  const spool = named(
    'a-1.csv',
    'a2.csv',
    'a.csv.bak',
    'B.CSV',
    'old/c.csv',
    'x/y/c.csv',
    '.dot/c.csv',
    '_d.csv',
    '_temporary/c.csv',
  );
  expect((await printSpool(spool, options)).printed.sort()).toEqual(expected);
});

test('files are taken by age, with ties by name, or at random', async () => {
  const times = { d: 100, a: 300, c: 200, b: 200, e: 400 };
  const orderOf = async (consumeOrder) => {
    const spool = named(...Object.keys(times));
    for (const [name, time] of Object.entries(times)) utimesSync(join(spool, name), time, time);
    return (await printSpool(spool, { consumeOrder })).printed;
  };
  expect((await orderOf('oldest')).join('')).toBe('dbcae');
  expect((await orderOf('YOUNGEST')).join('')).toBe('eabcd');
  expect((await orderOf('random')).sort().join('')).toBe('abcde');
});

test("the job's own folders and linked folders are not searched", async () => {
  const spool = named('day/a.csv');
  symlinkSync('day', join(spool, 'latest'));
  const options = {
    recursiveDirectorySearch: true,
    archiveDir: 'done',
    badFilesDir: 'bad',
    lockDir: 'locks',
  };
  const result = await printSpool(spool, options);
  expect(result.printed).toEqual(['day/a.csv']);
  expect(result.stdout).toContain('latest is left alone');
  expect(visibleIn(join(spool, 'done/day'))).toEqual(['a.csv']);
  expect((await printSpool(spool, options)).report.files).toEqual({ loaded: 0, skipped: 0, setAside: 0 });
});

test('a link that leads nowhere fails the job, and the other files load', async () => {
  const spool = named('a.csv');
  symlinkSync('gone', join(spool, 'b.csv'));
  const { code, printed, stderr } = await printSpool(spool);
  expect([code, printed, stderr]).toEqual([1, ['a.csv'], expect.stringContaining('b.csv is a link')]);
});

test('any name is only a name, and one that cannot be used is reported', async () => {
  const odd = ["it's $(x) 100%.csv", '订单 *.csv', '-rf', `${'长'.repeat(75)}.csv`];
  const spool = named(...odd, `${'n'.repeat(251)}.csv`);
  writeFileSync(Buffer.concat([Buffer.from(`${spool}/caf`), Buffer.of(0xe9)]), 'x\n');
  const result = await printSpool(spool, { maxBackoff: 10 });
  expect(result.printed.sort()).toEqual([...odd, 'x'].sort());
  expect(result.stderr).toContain('name too long');
  expect(result.report.files).toEqual({ loaded: 5, skipped: 0, setAside: 1 });
});

test('a file that is still being written is waited for, and loads whole', async () => {
  const [spool, target] = [folderWith({ 'a.csv': '' }), await sqliteTarget()];
  const run = runDatax(spoolJob(spool, target.writer(), { minFileAgeSec: undefined }));
  for (let id = 0; id < 15; id++)
    await sleep(100).then(() => appendFileSync(join(spool, 'a.csv'), rows(id, id + 1)));
  expectExit(await run);
  await target.expectAll(15);
});

test('a file from the future is taken once it is seen not to change', async () => {
  const spool = named('a');
  utimesSync(join(spool, 'a'), 4e9, 4e9);
  expect((await printSpool(spool, { minFileAgeSec: 0.2 })).printed).toEqual(['a']);
});

test('readySuffix waits for the marker, which then goes', async () => {
  const spool = named('a', 'a.ok', 'b');
  expect((await printSpool(spool, { readySuffix: '.ok' })).printed).toEqual(['a']);
  expect(visibleIn(spool)).toEqual(['a.COMPLETED', 'b']);
  drop(spool, 'b.ok', '');
  expect((await printSpool(spool, { readySuffix: '.ok' })).printed).toEqual(['b']);
});

test('a watch loads what arrives, runs postSql after it, and ends cleanly on a signal', async () => {
  const [spool, target] = [folderWith(), await sqliteTarget()];
  await target.db.run('create table loads (n)');
  const writer = target.writer({ postSql: ['insert into loads select count(*) from t'] });
  const run = startDatax(
    spoolJob(spool, writer, { watch: true, pollDelay: 20, minFileAgeSec: 0.1 }, { speed: { channel: 2 } }),
  );
  for (const count of [3, 6]) {
    drop(spool, 'same.csv', rows(count - 3, count));
    await eventually(async () =>
      expect(await target.db.query('select n from loads')).toHaveLength(count / 3),
    );
  }
  await sleep(200);
  run.child.kill('SIGTERM');
  const result = await run.finished;
  expectExit(result);
  expect(result.report).toMatchObject({ recordsWritten: 6, files: { loaded: 2 } });
  expect(await target.db.query('select n from loads')).toEqual([[3n], [6n]]);
});

test.each([
  [{ includePattern: '*.csv' }, 'includePattern "*.csv" is not a regular expression'],
  [{ archiveDir: '.' }, 'archiveDir is the same folder as spoolDir'],
  [{ archiveDir: 'x', deletePolicy: 'immediate' }, 'Keep one'],
  [{ trackingPolicy: 'tracker_dir', deletePolicy: 'immediate' }, 'Keep one'],
  [{ fileSuffix: '/x' }, 'fileSuffix cannot be'],
  [{ commitSec: 0 }, 'commitSec'],
  [{ archiveDir: 'a/b' }, 'cannot write to'],
  [{ badFilesDir: 'a/b' }, 'cannot write to'],
])('%j is refused', async (options, message) => {
  const spool = named('a');
  const result = await printSpool(spool, options);
  expectExit(result, 1);
  expect(result.stderr).toContain(message);
  expect(visibleIn(spool)).toEqual(['a']);
});

test('an archive that a link leads back into the spool is not read, and a target there is refused', async () => {
  const [spool, link] = [named('a'), join(folderWith(), 'link')];
  symlinkSync(spool, link);
  const options = { recursiveDirectorySearch: true, archiveDir: join(link, 'done') };
  expect((await printSpool(spool, options)).printed).toEqual(['a']);
  const looping = await runDatax(spoolJob(spool, fileWriter(link, { writeMode: 'append' })));
  expect(looping.stderr).toContain('which it would then read');
});

test('a dirty file that the spool would take as input is refused', async () => {
  const spool = named('a');
  const content = spoolJob(spool, { name: 'streamwriter' });
  content.job.setting.dirtyFile = join(spool, 'rejected.jsonl');
  const result = await runDatax(content);
  expectExit(result, 1);
  expect(result.stderr).toContain('rejected.jsonl, which it would then read');
  expect(visibleIn(spool)).toContain('a');
});
