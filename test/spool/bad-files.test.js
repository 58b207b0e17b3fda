import { appendFileSync, chmodSync, renameSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import {
  describeEachTarget,
  describeServerTargets,
  expectExit,
  filesOf,
  folderTarget,
  kill,
  paced,
  range,
  rows,
  spoolJob,
  sqliteTarget,
  statusOf,
  visibleIn,
} from '../checkpoint/helpers.js';
import { folderWith } from '../files/helpers.js';
import { runDatax, startDatax, tempDir } from '../support/datax.js';
import { drop, printSpool, setAge, textOf } from './helpers.js';

const reasonOf = (spool, name) => textOf(spool, '.bad', `${name}.reason.txt`);

describeEachTarget('a bad file', (newTarget) => {
  test('within one commit loads not at all, while the others load', async () => {
    const bad = {
      'f0003-quote.csv': `${rows(900, 910)}1,"open\n`,
      'f0010-value.csv': `${rows(910, 920)}x,y\n`,
      'f0011-cut.csv.gz': gzipSync(rows(1000, 9000)).subarray(0, 9000),
      'f0015-late.csv': `${rows(10_000, 90_000)}x,y\n`,
    };
    const [spool, target] = [folderWith({ ...filesOf(20, 10), ...bad }), await newTarget()];
    for (const name of visibleIn(spool)) setAge(spool, name, 100);
    const result = await runDatax(spoolJob(spool, target.writer()));
    expectExit(result, 1);
    expect(result.report).toMatchObject({
      error: { code: 'BAD_FILES' },
      recordsWritten: 200,
      files: { loaded: 20, setAside: 4 },
    });
    await target.expectAll(200);
    for (const name of Object.keys(bad))
      expect(reasonOf(spool, name)).toContain('0 of its rows were committed');
    expect(reasonOf(spool, 'f0010-value.csv')).toContain('f0010-value.csv, line 11');
    expect(textOf(spool, '.bad/f0003-quote.csv')).toBe(bad['f0003-quote.csv']);
  });

  test('that was loaded in part resumes only after the same bytes', async () => {
    const [spool, target] = [folderWith({ 'a.csv': `${rows(0, 250)}x,y\n` }), await newTarget()];
    const run = () => runDatax(spoolJob(spool, target.writer(), { commitCount: 100 }));
    expectExit(await run(), 1);
    await target.expectAll(200);
    expect(reasonOf(spool, 'a.csv')).toContain('200 of its rows were committed');

    renameSync(join(spool, '.bad/a.csv'), join(spool, 'a.csv'));
    expectExit(await run(), 1);
    drop(spool, 'a.csv', rows(0, 300).replace('é😀 7\n', 'é😀 8\n'));
    const refused = await run();
    expectExit(refused, 1);
    expect(refused.stderr).toMatch(/is not the file that was loaded in part.*--restart/);
    await target.expectAll(200);

    drop(spool, 'a.csv', rows(0, 300));
    expectExit(await run());
    await target.expectAll(300);
  });
});

describeServerTargets('rows that the target rejects', (newTarget) => {
  test('count against their own file', async () => {
    const long = (id) => `${id},${'x'.repeat(101)}\n`;
    const files = {
      ...filesOf(30, 10),
      'f0007-two.csv': rows(900, 905) + long(1) + long(2),
      'f0020-one.csv': rows(300, 305) + long(3),
      'f0021-one.csv': long(4) + rows(305, 310),
    };
    const [spool, target] = [folderWith(files), await newTarget()];
    for (const name of visibleIn(spool)) setAge(spool, name, 100);
    const dirtyFile = join(tempDir(), 'dirty.jsonl');
    const result = await runDatax(
      spoolJob(spool, target.writer(), {}, { errorLimit: { record: 1 }, dirtyFile }),
    );
    expect(result.report.files).toEqual({ loaded: 32, skipped: 0, setAside: 1 });
    await target.expectAll(310);
    expect(visibleIn(join(spool, '.bad'))).toEqual(['f0007-two.csv', 'f0007-two.csv.reason.txt']);
    const origins = textOf(dirtyFile)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).origin);
    expect(origins.map(({ file, line }) => `${file.slice(spool.length + 1)}:${line}`).sort()).toEqual([
      'f0007-two.csv:6',
      'f0007-two.csv:7',
      'f0020-one.csv:6',
      'f0021-one.csv:1',
    ]);
  });
});

test('--restart loads a set-aside file from its start', async () => {
  const [spool, target] = [folderWith({ a: `${rows(500, 650)}x,y\n` }), await sqliteTarget()];
  const job = spoolJob(spool, target.writer(), { commitCount: 100 });
  expectExit(await runDatax(job), 1);
  expect(await statusOf(job)).toMatch(/Bad: 1\n {2}a .*100 of its rows/);
  await target.db.run('delete from t');
  drop(spool, 'a', rows(0, 150));
  expectExit(await runDatax(job, { args: ['--restart'] }));
  await target.expectAll(150);
});

test('errorLimit.percentage applies to each file', async () => {
  const [spool, target] = [
    folderWith({ a: `${rows(0, 99)}x,y\n`, b: `${rows(200, 202)}x,y\n` }),
    await sqliteTarget(),
  ];
  expectExit(await runDatax(spoolJob(spool, target.writer(), {}, { errorLimit: { percentage: 0.05 } })), 1);
  await target.expectAll(99);
  expect(reasonOf(spool, 'b')).toContain('1 of 3 records are dirty');
});

test('a second bad file of the same name does not replace the first', async () => {
  const [spool, target] = [folderWith(), await sqliteTarget()];
  const job = spoolJob(spool, target.writer());
  for (const content of ['x,1\n', 'y,2\n']) {
    drop(spool, 'a', content);
    expectExit(await runDatax(job), 1);
  }
  const [later] = visibleIn(join(spool, '.bad'));
  expect([textOf(spool, '.bad/a'), textOf(spool, '.bad', later, 'a')]).toEqual(['x,1\n', 'y,2\n']);
});

test.each([
  ['grows', (path) => appendFileSync(path, rows(3000, 3001))],
  ['shrinks', (path) => truncateSync(path, 100)],
])('a file that %s while it is read is set aside', async (_, change) => {
  const [spool, target] = [folderWith({ a: rows(1, 3000), b: rows(0, 1) }), folderTarget()];
  setAge(spool, 'a', 100);
  const run = startDatax(spoolJob(spool, target.writer(), { commitCount: 100 }, paced(2000)));
  await target.waitForRows();
  change(join(spool, 'a.inprogress'));
  expectExit(await run.finished, 1);
  const ids = await target.ids();
  expect(ids).toEqual(range(0, ids.length));
  expect(reasonOf(spool, 'a')).toMatch(new RegExp(`changed.* ${ids.length - 1} of its rows were committed`));
  expect(visibleIn(spool)).toEqual(['b.COMPLETED']);
});

test('a leftover that was changed since the crash is set aside', async () => {
  const [spool, target] = [folderWith({ a: rows(0, 3000) }), await sqliteTarget()];
  const job = (setting) => spoolJob(spool, target.writer(), { commitCount: 100 }, setting);
  const run = startDatax(job(paced(1000)));
  await target.waitForRows();
  await kill(run);
  const before = await target.ids();
  drop(spool, 'a.inprogress', rows(1, 3001));
  expectExit(await runDatax(job()), 1);
  expect(await target.ids()).toEqual(before);
});

test('an unreadable file is tried again, blocks no other, and is set aside in the end', async () => {
  const spool = folderWith();
  const preload = `data:text/javascript,${encodeURIComponent(`
    import fs from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    const { openSync } = fs;
    let left = Number(process.env.FAILURES);
    fs.openSync = (path, ...rest) => {
      if (String(path).endsWith('/a.inprogress') && left-- > 0) throw Object.assign(new Error('EIO: i/o error'), { syscall: 'open' });
      return openSync(path, ...rest);
    };
    syncBuiltinESMExports();`)}`;
  const target = await sqliteTarget();
  const run = (failures) =>
    runDatax(spoolJob(spool, target.writer(), { maxBackoff: 50 }), {
      env: { NODE_OPTIONS: `--import=${preload}`, FAILURES: failures },
    });
  drop(spool, 'a', rows(0, 2));
  const recovered = await run('2');
  expectExit(recovered);
  expect(recovered.stdout).toContain('a will be tried again');
  drop(spool, 'a', rows(4, 6));
  drop(spool, 'b', rows(2, 4));
  expectExit(await run('Infinity'), 1);
  expect(reasonOf(spool, 'a')).toContain('EIO');
  await target.expectAll(4);
});

test('a file whose columns have moved is set aside, and by name it loads', async () => {
  const swapped = 'note,id\né😀 1,1\n';
  const [spool, target] = [folderWith({ a: swapped, b: `id,note\n${rows(0, 1)}` }), await sqliteTarget()];
  expectExit(await runDatax(spoolJob(spool, target.writer(), { column: undefined, skipHeader: true })), 1);
  expect(reasonOf(spool, 'b')).toContain('b has "id" in another place than a');
  drop(spool, 'b', textOf(spool, '.bad', 'b'));
  expectExit(
    await runDatax(spoolJob(spool, target.writer(), { column: [{ name: 'id' }, { name: 'note' }] })),
  );
  await target.expectAll(2);

  const printed = await printSpool(folderWith({ a: 'x,y\n1,2\n', b: 'y,x\n4,3\n' }), { skipHeader: true });
  expect(printed.printed).toEqual(['1\t2']);
  expect(printed.stderr).toContain('b has "y" in another place than a');
});

test('a job that fits no file fails, and sets none aside', async () => {
  const [spool, target] = [folderWith({ a: '1,2,3\n' }), await sqliteTarget()];
  const result = await runDatax(spoolJob(spool, target.writer(), { column: undefined }));
  expect(result.report.error.code).toBe('SCHEMA');
  expect(visibleIn(spool)).toEqual(['a']);

  drop(spool, 'a', rows(0, 1));
  expectExit(await runDatax(spoolJob(spool, target.writer(), { column: undefined })));
  drop(spool, 'b', '1,2,3\n');
  const later = await runDatax(spoolJob(spool, target.writer(), { column: undefined }));
  expect(later.report.error.code).toBe('BAD_FILES');
});

test('a file is retired only after its rows are durable', async () => {
  const [spool, target] = [folderWith({ a: rows(0, 5) }), await sqliteTarget()];
  const job = spoolJob(spool, target.writer(), { deletePolicy: 'immediate' });
  drop(spool, 'first', '');
  expectExit(
    await runDatax(spoolJob(spool, target.writer(), { includePattern: 'first', deletePolicy: 'immediate' })),
  );
  await target.db.run(
    `create trigger no_commit before update on datax_progress when new.state like '%"done":true%' begin select raise(abort, 'no commit'); end`,
  );
  expectExit(await runDatax(job), 1);
  expect(visibleIn(spool)).toEqual(['a.inprogress']);
  await target.expectAll(0);
  await target.db.run('drop trigger no_commit');
  expectExit(await runDatax(job));
  await target.expectAll(5);
});

test.each(['rename', 'tracker_dir'])(
  'a reason is as private as its file, under %s',
  async (trackingPolicy) => {
    const spool = folderWith({ 'a.csv': 'private,1\n', 'b.csv': 'shared,1\n', 'c.csv': 'id,n\n1,2\n' });
    const badFilesDir = tempDir();
    const trackerDir = trackingPolicy === 'tracker_dir' ? tempDir() : undefined;
    chmodSync(join(spool, 'a.csv'), 0o600);
    chmodSync(join(spool, 'b.csv'), 0o640);
    expectExit(await printSpool(spool, { column: ['id', 'n'], trackingPolicy, trackerDir, badFilesDir }), 1);
    expect(textOf(badFilesDir, 'a.csv.reason.txt')).toContain('private');
    const modeOf = (name) => statSync(join(badFilesDir, `${name}.reason.txt`)).mode & 0o777;
    expect(['a.csv', 'b.csv'].map(modeOf)).toEqual([0o600, 0o640]);
  },
);
