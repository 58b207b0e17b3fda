// Files that lack a column, name it differently, or have one more.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { crashingAt, expectExit, spoolJob, statusOf } from '../checkpoint/helpers.js';
import { drop } from '../spool/helpers.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { literal, parquetOf, query } from '../support/duckdb.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { fileReader, fileWriter, folderWith, load, loaded, refusal } from './helpers.js';

const COLUMN = [
  { name: 'id', type: 'long', aliases: ['order_id', 'Nr'] },
  { name: 'tax', type: 'double', optional: true },
];

/** Copies into one Parquet file, and gives its columns' types and its rows. */
async function asParquet(files, parameter, setting, run = runDatax) {
  const to = tempDir();
  const writer = fileWriter(to, { fileName: 'out.parquet', singleFile: true });
  const result = await run(job({ reader: fileReader(folderWith(files), parameter), writer, setting }));
  expectExit(result);
  const from = `from read_parquet(${literal(join(to, 'out.parquet'))})`;
  const columns = (await query(`describe ${from}`)).map(([name, type]) => `${name} ${type}`);
  return { columns, rows: await query(`${from} order by 1`), warnings: result.report.warnings };
}

describe('optional and aliases', () => {
  test('hold in CSV, JSON Lines and Parquet', async () => {
    const files = {
      'a.csv': 'tax,id\n0.5,1\n',
      'b.csv': 'ORDER_ID\n2\n',
      'c.jsonl': '{"nr":3}\n{"id":4,"tax":1.5}\n',
      'd.parquet': await parquetOf('select 5 as order_id'),
      'e.csv': 'Nr;id\n0;6\n',
    };
    expect(await loaded(files, { column: COLUMN })).toEqual([
      ['1', '0.5'],
      ['2', null],
      ['3', null],
      ['4', '1.5'],
      ['5', null],
      ['6', null],
    ]);
  });

  test('a late line of JSON may use another alias', async () => {
    const files = { 'a.jsonl': `${'{"order_id":1}\n'.repeat(1100)}{"Nr":2}\n{"id":3}\n` };
    expect((await loaded(files, { column: COLUMN })).slice(-3)).toEqual([
      ['1', null],
      ['2', null],
      ['3', null],
    ]);
  });

  test('an optional column without a type gets that of the files that have it', async () => {
    const files = {
      'a.parquet': await parquetOf('select 1 as id'),
      'b.parquet': await parquetOf("select 2 as id, date '2024-01-05' as day"),
    };
    expect(await asParquet(files, { column: ['id', { name: 'day', optional: true }] })).toMatchObject({
      columns: ['id INTEGER', 'day DATE'],
      rows: [
        ['1', null],
        ['2', '2024-01-05'],
      ],
    });
  });

  test.each([
    ['a missing column', 'tax\n1\n', COLUMN, /no "id" or "order_id" or "Nr".*"aliases".*"optional": true/],
    ['a header with none of the names', '1,2\n3,4\n', [COLUMN[1]], /the header has no "tax"/],
    ['aliases beside an index', '1\n', [{ index: 0, aliases: ['a'] }], /column\[0\] has aliases/],
  ])('%s is refused', async (_, text, column, message) => {
    expect(await refusal(text, { column })).toMatch(message);
  });
});

describe('Parquet files under *', () => {
  const files = async () => ({
    'a.parquet': await parquetOf("select 1 as id, 'x' as note"),
    'b.parquet': await parquetOf('select 2.5::decimal(4,1) as tax, 2 as ID'),
    'c.parquet': await parquetOf("select 'z' as note, 3 as id"),
  });
  const UNITED = {
    columns: ['id INTEGER', 'note VARCHAR', 'tax DECIMAL(4,1)'],
    rows: [
      ['1', 'x', null],
      ['2', null, '2.5'],
      ['3', 'z', null],
    ],
    warnings: [expect.stringContaining('Some files lack "note", "tax"')],
  };

  test('are united by name', async () => {
    expect(await asParquet(await files(), {}, { speed: { channel: 3 } })).toEqual(UNITED);
  });

  test('also in a job that is killed and resumed', async () => {
    let crashes = 0;
    const run = async (content) => {
      const result = await runDatax(content, crashingAt(crashes * 3 + 4));
      return result.signal === 'SIGKILL' && ++crashes ? run(content) : result;
    };
    expect(await asParquet(await files(), {}, { resume: true }, run)).toMatchObject({ rows: UNITED.rows });
    expect(crashes).toBeGreaterThan(0);
  });

  test('give a new table all of their columns', async () => {
    const db = createSqliteDatabase();
    const writer = db.writer({ table: 't', createTable: true });
    expectExit(await runDatax(job({ reader: fileReader(folderWith(await files())), writer })));
    expect(await db.query('select id, note from t where tax is null order by id')).toEqual([
      [1n, 'x'],
      [3n, 'z'],
    ]);
  });
});

describe('what a job leaves out', () => {
  test('columns that it does not read are in the summary and the report', async () => {
    const files = {
      'a.csv': 'id,discount\n1,2\n',
      'b.jsonl': '{"id":2,"Nr":2,"coupon":"x"}\n',
      'c.parquet': await parquetOf('select 3 as id, 1 as vat'),
    };
    const { output, report } = await load(files, { column: COLUMN });
    expect(report.unreadColumns).toEqual(['discount', 'coupon', 'vat']);
    expect(output).toContain('Columns not read: discount, coupon, vat.');
    expect((await load('id\n1\n', { column: COLUMN })).output).not.toContain('not read');
  });

  test("a spool's are in its summary, metrics and status, and its left files in each later run's too", async () => {
    const spool = folderWith({
      'a.csv': 'id,discount\n1,2\n',
      'b.csv': 'id\nx\n',
      'c.CSV': 'id\n3\n',
      'sub/d': '',
      'e.tmp': '',
    });
    const db = createSqliteDatabase();
    await db.run('create table t (id integer, tax real)');
    const content = spoolJob(spool, db.writer({ table: 't' }), {
      column: COLUMN,
      includePattern: '.*\\.csv',
    });
    const path = join(tempDir(), 'spool.prom');
    const run = async () => {
      const { code, output, report } = await runDatax(content, { args: ['--metrics-file', path] });
      const gauges = readFileSync(path, 'utf8').matchAll(
        /^datax_last_run_\w+_(unmatched|bad|unread)\S* (\d+)/gm,
      );
      if (code === 0) expect(output).toMatch(/1 file\(s\) .* includePattern.\n.*1 file\(s\) .* bad folder/);
      expect(report.filesLeft).toEqual({ unmatched: 1, bad: 1 });
      return { code, ...Object.fromEntries([...gauges].map(([, name, value]) => [name, Number(value)])) };
    };
    expect(await run()).toEqual({ code: 1, unmatched: 1, bad: 1, unread: 1 });
    expect(await run()).toEqual({ code: 0, unmatched: 1, bad: 1, unread: 0 });
    drop(spool, 'f.csv', 'id,coupon\n4,x\n');
    const status = await statusOf(content);
    expect(status).toMatch(/Not matching includePattern: 1\n\s+c\.CSV\n/);
    expect(status).toMatch(
      /discount {2}in 1 file\(s\), such as a\.csv\n\s+coupon {2}in 1 file\(s\), such as f\.csv/,
    );
  });
});
