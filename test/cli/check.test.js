import { expect, test } from 'vitest';
import { jobFile } from '../nightly/helpers.js';
import { copyJob, tables } from '../support/copy.js';
import { runCommand } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';

test.each([
  ['the reader', { column: ['lost'] }, 'lost'],
  ['the job file', { wehre: 'id = 1' }, 'wehre'],
])("check reports the writer's problem beside one of %s", async (_, read, problem) => {
  const db = createSqliteDatabase();
  await tables(db, 'id integer', '(1)');
  const { code, stdout } = await runCommand([
    'check',
    jobFile(copyJob(db, { read, write: { column: ['nope'] } })),
  ]);
  expect(code).toBe(1);
  expect(stdout.match(/^ +\[.*/gm)).toEqual([
    expect.stringContaining(problem),
    expect.stringContaining('has no column "nope"'),
  ]);
});
