import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { clearingHook } from '../../src/sdk/sql/writer/removals.js';
import { Syntax } from '../../src/sdk/sql/syntax.js';
import { fileReader, fileWriter, folderWith, textsIn } from '../files/helpers.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const REMEDY = 'job.setting.allowEmptySource';

async function intoTable(files, hooks, { setting = {}, reader } = {}) {
  const db = createSqliteDatabase();
  await db.run('create table t (a text)', "insert into t values ('old')");
  const writer = db.writer({ table: 't', ...hooks });
  const content = job({ reader: fileReader(folderWith(files), reader), writer, setting });
  return { content, rows: async () => (await db.query('select a from t')).flat() };
}

test.each([
  ['no file', {}, { preSql: ['delete from @table'] }, {}],
  ['empty files', { 'a.csv': '', 'b.csv.gz': gzipSync('') }, { preSql: ['delete from t'] }, {}],
  ['blank files', { a: '\n', b: '\uFEFF', 'c.gz': gzipSync(' \r\n') }, { preSql: ['delete from t'] }, {}],
  ['no file, under checkpoints', {}, { preSql: ['delete from t'] }, { resume: true }],
  ['no file, before a postSql', {}, { postSql: ["delete from t where a <> 'new'"] }, {}],
])('a job that finds %s does not clear its table', async (_, files, hooks, setting) => {
  const { content, rows } = await intoTable(files, hooks, { setting });
  const path = join(tempDir(), 'job.json');
  writeFileSync(path, JSON.stringify(content));
  for (const { code, output } of [await runCommand(['check', path]), await runDatax(content)])
    expect([code > 0, output]).toEqual([true, expect.stringContaining(REMEDY)]);
  expect(await rows()).toEqual(['old']);
});

test.each([
  ['is allowed to', {}, ['delete from t'], { setting: { allowEmptySource: true } }, []],
  ['has a header', { 'a.gz': gzipSync('a\n') }, ['delete from t'], { reader: { skipHeader: true } }, []],
  ['only appends', {}, ['create index if not exists i on t (a)'], {}, ['old']],
])('a job without rows that %s succeeds', async (_, files, preSql, options, expected) => {
  const { content, rows } = await intoTable(files, { preSql }, options);
  const { code, output } = await runDatax(content);
  expect([code, await rows()], output).toEqual([0, expected]);
});

test('a job that finds no file does not replace earlier output', async () => {
  const out = folderWith({ 'out.csv': 'old\n' });
  const writer = fileWriter(out, { singleFile: true, suffix: '.csv' });
  const { code, output } = await runDatax(job({ reader: fileReader(folderWith()), writer }));
  expect([code, output, textsIn(out)]).toEqual([1, expect.stringContaining(REMEDY), ['old\n']]);
});

test.each([
  [true, '/* nightly */ TRUNCATE t'],
  [true, 'set x = 1; delete t from t join u using (id)'],
  [true, 'drop table if exists t'],
  [true, 'create or replace table t (a int)'],
  [true, 'alter table t truncate partition p1'],
  [true, 'alter table live exchange partition p with table t'],
  [true, 'alter table t rename to live'],
  [true, 'rename table live to old, t to live'],
  [true, 'with gone as (delete from t returning *) insert into old select * from gone'],
  [true, "do 'begin truncate t; end'"],
  [true, 'call swap_tables()'],
  [false, 'drop index i'],
  [false, 'alter table t drop index i'],
  [false, 'alter table t rename column a to b'],
  [false, 'create table if not exists t (a int references u on delete cascade)'],
  [false, "insert into log values ('delete from t')"],
  [false, 'with x as (select truncate(a, 1) from t) select * from x'],
  [false, 'analyze t -- delete later'],
])('it is %s that this may clear a target: %s', (clears, sql) => {
  const syntax = new Syntax({ quote: '"', quotedName: /"[^"]*"/, text: /'[^']*'/, lineComment: /--/ });
  expect(clearingHook({ preSql: [], postSql: [sql] }, syntax)).toBe(clears ? `postSql "${sql}"` : undefined);
});
