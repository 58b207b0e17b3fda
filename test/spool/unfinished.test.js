import { appendFileSync, closeSync, openSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, expectRefused, rows, spoolJob, sqliteTarget, visibleIn } from '../checkpoint/helpers.js';
import { newChannel } from '../channel/helpers.js';
import { folderWith } from '../files/helpers.js';
import { runDatax, startDatax, tempDir } from '../support/datax.js';
import { drop, printSpool, setAge, textOf } from './helpers.js';

test.each([0, 1])('a file that is open for writing is left, with minFileAgeSec %i', async (minFileAgeSec) => {
  const spool = folderWith({ 'b.csv': 'b\n' });
  const [writing, reading] = [openSync(join(spool, 'a.csv'), 'w'), openSync(join(spool, 'b.csv'), 'r')];
  writeFileSync(writing, '1,100\n2,12');
  for (const name of ['a.csv', 'b.csv']) setAge(spool, name, 5);
  const first = await printSpool(spool, { minFileAgeSec });
  writeFileSync(writing, '345\n3,300\n');
  [writing, reading].forEach((file) => closeSync(file));
  expect([first.code, first.printed]).toEqual([0, ['b']]);
  expect((await printSpool(spool)).printed).toEqual(['1\t100', '2\t12345', '3\t300']);
});

test('an unfinished last line is waited for, and newer files do not overtake it', async () => {
  const spool = folderWith({ 'a.csv': '1,100\n2,12', 'b.csv': 'b\n', 'c.csv': 'old, and never ended' });
  for (const [name, age] of Object.entries({ 'a.csv': 4, 'b.csv': 3, 'c.csv': 100 }))
    setAge(spool, name, age);
  const target = await sqliteTarget();
  const column = [{ meta: 'line' }, { index: 0 }];
  const run = startDatax(spoolJob(spool, target.writer(), { minFileAgeSec: 1, fileFormat: 'line', column }));
  await run.waitFor(/a\.csv ends without a line break/);
  drop(spool, 'a.tmp', '1,100\n2,12345\n');
  setAge(spool, 'a.tmp', 4);
  renameSync(join(spool, 'a.tmp'), join(spool, 'a.csv'));
  expectExit(await run.finished);
  const loaded = await target.db.query('select note from t order by rowid');
  expect(loaded.flat()).toEqual(['old, and never ended', '1,100', '2,12345', 'b']);
});

test.each([
  ['a.csv.COMPLETED', {}],
  ['done/a.csv', { archiveDir: 'done' }],
  ['a.csv', { trackingPolicy: 'tracker_dir' }],
])('%s, which has grown since it was loaded, fails the next run', async (name, options) => {
  const [spool, target] = [folderWith({ 'a.csv': rows(0, 2) }), await sqliteTarget()];
  const load = spoolJob(spool, target.writer(), { badFilesDir: tempDir(), ...options });
  for (let run = 0; run < 2; run++) expectExit(await runDatax(load));
  appendFileSync(join(spool, name), rows(2, 3));
  expectRefused(await runDatax(load), /a\.csv: the file changed after it had been read\. 2 of its rows/);
  expectExit(await runDatax(load));
  await target.expectAll(2);
  drop(spool, 'a.csv', rows(0, 3));
  utimesSync(join(spool, 'a.csv'), 1000, 1000);
  expectExit(await runDatax(load));
  await target.expectAll(3);
});

test('a longer file under the path of one that was cleared away has not grown', async () => {
  const [spool, target] = [folderWith({ 'a.csv': rows(0, 1) }), await sqliteTarget()];
  const load = spoolJob(spool, target.writer());
  expectExit(await runDatax(load));
  rmSync(join(spool, 'a.csv.COMPLETED'));
  drop(spool, 'a.csv', rows(1, 4));
  for (let run = 0; run < 2; run++) expectExit(await runDatax(load));
  await target.expectAll(4);
});

test.each([undefined, 'written', 'buffered'])(
  'a second delivery of the same rows is not deleted, with retireOn %s',
  async (retireOn) => {
    const [spool, target, channel] = [tempDir(), await sqliteTarget(), newChannel()];
    const plain = spoolJob(spool, target.writer(), { deletePolicy: 'immediate', retireOn });
    const deliver = () => {
      drop(spool, 'a.csv', rows(0, 2));
      drop(spool, 'empty.csv', '');
      return runDatax(retireOn ? channel.on(plain) : plain);
    };
    expectExit(await deliver());
    const again = await deliver();
    expectRefused(again, /a\.csv: a file with this name and content has been loaded before/);
    expect([again.report.files, visibleIn(spool)]).toEqual([{ loaded: 0, skipped: 1, setAside: 1 }, []]);
    const kept = [
      ...visibleIn(join(spool, '.bad')).map((name) => join(spool, '.bad', name)),
      ...channel.files(/\.jsonl$/),
    ];
    expect(textOf(kept[0])).toContain('é😀 1');
    await target.expectAll(2);
  },
);
