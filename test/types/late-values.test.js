// A value that the first rows do not foretell.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually } from '../checkpoint/helpers.js';
import { shellIn } from '../pipes/helpers.js';
import { literal, query } from '../support/duckdb.js';
import { startOwnProcess } from '../support/processes.js';
import { DATABASES, linesOf, PASSWORDS, workIn } from './helpers.js';

const ROWS = 60_000;
const FILLER = 'x'.repeat(40);
const early = (rows, note = FILLER) =>
  `id,code,rare,note\n${linesOf(rows, (row) => `${row},${row},1,${note}`)}`;
const LATE = `${early(ROWS)}-1,007,2.5,last\n`;
const TYPES = { id: 'long', code: 'string', rare: 'double', note: 'string' };

for (const [title, create] of Object.entries(DATABASES))
  describe.skipIf(!create)(title, () => {
    test('a killed load into a new table is resumed, and takes the late values', async () => {
      const db = await create();
      const { cwd, copy } = workIn({ 'a.csv': LATE });
      const slowly = ['--set', 'job.setting.speed.record=4000'];
      const { child, ended } = startOwnProcess(
        ['copy', 'a.csv', db.at, ...slowly],
        { cwd, env: PASSWORDS },
        () => {},
      );
      onTestFinished(() => child.kill('SIGKILL'));
      await eventually(async () => expect(await db.query('select id from a limit 1')).toHaveLength(1));
      child.kill('SIGKILL');
      await ended;
      expect(await db.query('select id from a where id = -1')).toEqual([]);
      await copy('a.csv', db.at, '--resume', '--verify');
      const [[count]] = await db.query('select count(*) from a');
      const [[code, rare]] = await db.query('select code, rare from a where id = -1');
      expect([Number(count), code, Number(rare)]).toEqual([ROWS + 1, '007', 2.5]);
    });
  });

test('a compressed file, and the last of several files, have their say', async () => {
  const db = DATABASES.SQLite();
  const { copy } = workIn({
    'a.csv.gz': gzipSync(LATE),
    'b/1.csv': early(ROWS),
    'b/2.csv': 'ID,code,rare,note\n-1,007,2.5,\n',
  });
  expect((await copy('a.csv.gz', db.at)).types).toEqual(TYPES);
  expect((await copy('b/', db.at, '--table', 'b')).types).toEqual(TYPES);
  expect(await db.query('select code from b where id = -1')).toEqual([['007']]);
});

test('a file that several threads scan is typed by all of them, and fails at its line', async () => {
  const rows = 150_000;
  const large = early(rows, `"${FILLER.repeat(3)}\n1,x,x,${FILLER.repeat(3)}"`);
  const db = DATABASES.SQLite();
  const { copy, run } = workIn({ 'a.csv': `${large}-1,007,2.5,last\n`, 'b.csv': `${large}-1,1,1,"open\n` });
  const { types, report } = await copy('a.csv', db.at, '--channels', '2');
  expect([types, report.recordsWritten]).toEqual([TYPES, rows + 1]);
  expect((await run('copy', 'b.csv', db.at, '--channels', '2')).stderr).toContain(
    `b.csv, line ${2 * rows + 2}: `,
  );
  expect(await db.query("select name from sqlite_master where name = 'b'")).toEqual([]);
});

test('a file target starts again, and counts each row once', async () => {
  const { cwd, copy } = workIn({ 'a.csv': LATE });
  const { types, report, output } = await copy('a.csv', 'out/a.parquet', '-v');
  expect(output).toContain('The job starts again');
  expect([types, report.recordsRead, report.recordsWritten, report.warnings]).toEqual([
    TYPES,
    ROWS + 1,
    ROWS + 1,
    [],
  ]);
  expect(readdirSync(join(cwd, 'out'))).toEqual(['a.parquet']);
  const [found] = await query(
    `select count(*), min(code), max(rare) from ${literal(join(cwd, 'out/a.parquet'))}`,
  );
  expect(found.map(String)).toEqual([String(ROWS + 1), '0', '2.5']);
});

test('a column whose first value comes late gets its type', async () => {
  const { copy } = workIn({ 'a.csv': `n,note\n${linesOf(ROWS, () => `,${FILLER}`)}5,last\n` });
  expect((await copy('a.csv', 'a.parquet')).types).toEqual({ n: 'long', note: 'string' });
});

test('a key of JSON that comes late, or in another file, is a column', async () => {
  const first = linesOf(ROWS, (row) => JSON.stringify({ id: row, note: FILLER }));
  const db = DATABASES.SQLite();
  const { copy, text } = workIn({
    'a.jsonl': `${first}{"id":-1,"late":2.5}\n`,
    'b/1.jsonl': '{"id":1,"a":true}\n',
    'b/2.jsonl': '{"A":"x","id":2}\n',
  });
  expect((await copy('a.jsonl', db.at)).types).toEqual({ id: 'long', note: 'string', late: 'double' });
  await copy('a.jsonl', db.at, '--mode', 'append');
  expect(await db.query('select late from a where id = -1')).toEqual([[2.5], [2.5]]);
  await copy('a.jsonl', 'a.csv');
  expect(text('a.csv')).toMatch(/^id,note,late\n[^]*\n-1,,2.5\n$/);
  await copy('b/', 'b.jsonl');
  expect(text('b.jsonl')).toBe('{"id":1,"a":true,"A":null}\n{"id":2,"a":null,"A":"x"}\n');
});

test('a pipe fails at the line, and the declaration that the message gives loads it', async () => {
  const { attempt, run } = shellIn({ 'a.csv': `${early(ROWS)}-1,007,1,last\n` });
  const { code, stderr } = await attempt('cat a.csv | datax copy - sqlite:a.db --table a');
  expect(code).not.toBe(0);
  expect(stderr).toContain(`stdin, line ${ROWS + 2}: "007" in column "code" does not fit long`);
  const [declaration] = /--set '.*?'/.exec(stderr);
  const output = await run(`cat a.csv | datax copy - sqlite:b.db --table a ${declaration} 2>&1`);
  expect(output).toContain('id long, code string, rare long, note string');
});

test('a pipe takes late values that its types have room for', async () => {
  const rows = linesOf(ROWS, () => `1.50,2024-01-01 10:00:00,,${FILLER}`);
  const { run } = shellIn({
    'a.csv': `price,at,rare,note\n${rows}2.125,2024-01-01T10:00:00.000001,7,last\n`,
  });
  await run('cat a.csv | datax copy - sqlite:a.db --table a');
  expect(
    await run(`datax copy sqlite:a.db --query "select * from a where note = 'last'" b.csv -q; cat b.csv`),
  ).toBe('price,at,rare,note\n2.125,2024-01-01 10:00:00.000001,7,last\n');
});

test('rows on stdout cannot be taken back, so they are typed by the whole file', async () => {
  const lines = (await workIn({ 'a.csv': LATE }).copy('a.csv', '-', '--format', 'jsonl')).stdout
    .trim()
    .split('\n');
  expect(lines).toHaveLength(ROWS + 1);
  expect([lines[0], lines[ROWS]].map((line) => JSON.parse(line).code)).toEqual(['0', '007']);
});

test('a file channel passes the types on', async () => {
  const db = DATABASES.SQLite();
  const channel = ['--set', 'core.transport.channel.class=file'];
  expect((await workIn({ 'a.csv': LATE }).copy('a.csv', db.at, ...channel)).types).toEqual(TYPES);
  expect(await db.query('select code, rare from a where id = -1')).toEqual([['007', 2.5]]);
});
