// An incremental job whose target goes back to a backup, with its ledger.

import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, paced, sqliteTarget } from '../checkpoint/helpers.js';
import { killOnceLoading } from '../checkpoint/reruns.js';
import { job, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { fill, machine } from './helpers.js';

async function setUp() {
  const [source, target] = [createSqliteDatabase(), await sqliteTarget()];
  await source.run('create table s (id integer primary key, note text)');
  const reader = source.reader({ table: 's', incremental: { column: 'id' } });
  const content = (setting) => job({ reader, writer: target.writer(), setting });
  let total = 0;
  return {
    target,
    content,
    grow: (count = 10) => fill(source, 's', total, (total += count), (id) => `${id}, 'é😀 ${id}'`),
    /** Returns the function that restores it. */
    async backUp() {
      const backup = join(tempDir(), 'backup.db');
      await target.db.run(`vacuum into '${backup}'`);
      return () => copyFileSync(backup, target.db.path);
    },
    async expectWhole(on, ...args) {
      const result = await on.run(content(), ...args);
      expectExit(result);
      await target.expectAll(total);
      return result;
    },
  };
}

test.each(['this', 'another'])('the restored mark holds, when %s machine runs first', async (which) => {
  const { grow, backUp, expectWhole } = await setUp();
  const here = machine();
  await grow();
  await expectWhole(here);
  const restore = await backUp();
  await grow();
  await expectWhole(here);
  restore();
  await grow();
  await expectWhole(which === 'this' ? here : machine());
  expect((await expectWhole(here)).report.warnings).toEqual([]);
});

test("it holds after a killed run that began from another machine's mark", async () => {
  const { target, content, grow, backUp, expectWhole } = await setUp();
  const [here, there] = [machine(), machine()];
  await grow();
  await expectWhole(there);
  const restore = await backUp();
  await grow();
  await expectWhole(there);
  await grow(3000);
  await killOnceLoading(here.start(content(paced(500))), target, 20);
  restore();
  await expectWhole(here);
});

test('a backup from the middle of the first run is completed', async () => {
  const { target, content, grow, backUp, expectWhole } = await setUp();
  const here = machine();
  await grow(3000);
  await killOnceLoading(here.start(content(paced(500))), target);
  const restore = await backUp();
  await grow();
  await expectWhole(here);
  restore();
  await grow();
  await expectWhole(here);
});

test('a backup from before the first run brings a warning', async () => {
  const { content, grow, backUp, expectWhole } = await setUp();
  const here = machine();
  const restore = await backUp();
  await grow();
  await expectWhole(here);
  restore();
  const { report } = await here.run(content());
  expect(report.warnings).toEqual([expect.stringMatching(/no longer has the job's mark.*--reset-mark/)]);
  await expectWhole(here, '--reset-mark');
});
