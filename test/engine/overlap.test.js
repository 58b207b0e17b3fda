import { expect, test } from 'vitest';
import { expectExit, kill } from '../checkpoint/helpers.js';
import { jobFile } from '../nightly/helpers.js';
import { copyJob, count, sequence, tables } from '../support/copy.js';
import { runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';

async function copying() {
  const db = createSqliteDatabase();
  await tables(db, 'id integer primary key');
  await db.run(`insert into src select n from ${sequence(100)}`);
  const content = (preSql, record) => {
    const made = copyJob(db, { write: { preSql: [preSql] } });
    made.job.setting = { speed: { channel: 1, record } };
    return made;
  };
  return { db, content };
}

test.each([
  [[], []],
  [[], ['--resume']],
  [['--resume'], []],
])('a second copy of a job that clears its target exits 75 (%j, %j)', async (firstArgs, args) => {
  const { db, content } = await copying();
  const first = startDatax(content('delete from dst', 1), { args: firstArgs });
  await first.waitFor(/1 task\(s\)/);
  const second = await runDatax(content('delete from dst'), { args, env: { DATAX_STATE_DIR: tempDir() } });
  expectExit(second, 75);
  expect(second.stderr).toContain('preSql "delete from dst" would clear');
  await kill(first);
  expectExit(await runDatax(content('delete from dst')));
  expect(await count(db, 'dst')).toBe(100);
});

test('a run that clears other rows is let in, and so is a check', async () => {
  const { content } = await copying();
  const slow = content('delete from dst where id < 0', 1);
  await startDatax(slow).waitFor(/1 task\(s\)/);
  expectExit(await runCommand(['check', jobFile(slow)]));
  const other = content('delete from dst where id > 100');
  other.job.content[0].reader.parameter.where = 'id > 90';
  expectExit(await runDatax(other));
});
