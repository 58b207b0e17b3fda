// Numbers, dates and NULLs as people write them.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { parquetOf } from '../support/duckdb.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { fileReader, folderWith, load, loaded, refusal } from './helpers.js';

const LENIENT = { setting: { errorLimit: { percentage: 1 } } };

/** Reads each text as one field. Gives its value, or else the reason why it is dirty as `{ dirty }`. */
async function valuesOf(texts, entry, rest) {
  const text = `0|\n${texts.map((value, n) => `${n + 1}|${value}\n`).join('')}`;
  const column = [{ index: 0 }, { index: 1, ...entry }];
  const { rows, report, output } = await load(text, { column, fieldDelimiter: '|' }, { ...LENIENT, ...rest });
  expect(rows, output).toBeDefined();
  const dirty = report.dirtySamples.map(({ reason }) => ({ dirty: reason }));
  return texts.map((_, n) => rows.find(([id]) => id === String(n + 1))?.[1] ?? dirty.shift());
}

/** A regular expression stands for the reason of a dirty value. */
async function expectValues(cases, entry, rest) {
  const values = await valuesOf(Object.keys(cases), entry, rest);
  const expected = Object.entries(cases).map(([text, value]) => [
    text,
    value instanceof RegExp ? { dirty: expect.stringMatching(value) } : value,
  ]);
  expect(Object.keys(cases).map((text, n) => [text, values[n]])).toEqual(expected);
}

describe('numbers', () => {
  const BAD = /not a number/;

  test('without a format, the message names the one that reads them', async () => {
    const cases = {
      '2,5': /"numberFormat": "1.234,5"$/,
      '1,234.5': /"numberFormat": "1,234.5"$/,
      '1,234': /"1,234.5" or "1.234,5"$/,
      '$3.50': /"numberFormat": "\$1,234.5"$/,
      '1 234,50 €': /"numberFormat": "1 234,5 €"$/,
      '(7)': /"numberFormat"/,
      '1,2,3': /^not a number$/,
      inf: 'Infinity',
      '-Inf': '-Infinity',
      '+INFINITY': 'Infinity',
      nan: 'NaN',
      info: BAD,
      '−７.５': '-7.5',
      '2²': BAD,
    };
    await expectValues(cases, { type: 'double' });
  });

  test.each([
    [
      '1.234,5',
      {
        '2,50': '2.50',
        1.234: '1234',
        '-1.234.567,125': '-1234567.125',
        '1,5E+3': '1500',
        2.5: BAD,
        0.123: BAD,
        '12.34,5': BAD,
        '1,2,3': BAD,
        inf: 'Infinity',
      },
    ],
    ['1234,5', { '1234,5': '1234.5', ',5': '0.5', 1.234: BAD }],
    [
      '#,##0.00',
      {
        '123,456,789,012,345,678,901.123456789012': '123456789012345678901.123456789012',
        '1,23': BAD,
        '1234,567': BAD,
        ',123': BAD,
      },
    ],
    [
      '$1,234.5',
      {
        '$3.50': '3.50',
        '-$1,000': '-1000',
        '$-2': '-2',
        '($4.10)': '-4.10',
        '5-': '-5',
        '€3': BAD,
        '-$-3': BAD,
        '(3': BAD,
        $: BAD,
      },
    ],
    ['1 234,5 €', { '1\u00a0234,5\u00a0€': '1234.5', '1 234': '1234', '12 34': BAD }],
    ["1'234.5", { '1’234.5': '1234.5' }],
    ['1,23,456.7', { '12,34,567': '1234567', '1,234,567': BAD }],
  ])('under %s', async (numberFormat, cases) => {
    await expectValues(cases, { type: 'double', numberFormat });
  });

  test.each(['1,234', '1.234', ',', '1,23,4567.8', '-1,234.5', '#0%'])(
    '%s is no format',
    async (numberFormat) => {
      expect(await refusal('1\n', { numberFormat })).toMatch(/numberFormat .* Give an example/);
    },
  );

  test("the reader's format holds for a writer's casts, but not for constants or text", async () => {
    const db = createSqliteDatabase();
    await db.run('create table t (n integer, price real, note text, rate real)');
    const column = ['n', 'price', 'note', { value: '1.250', type: 'double' }];
    const folder = folderWith({ 'a.csv': 'n;price;note\n12.000;2,5;1,5\n' });
    const reader = fileReader(folder, { column, numberFormat: '1.234,5' });
    expect((await runDatax(job({ reader, writer: db.writer({ table: 't' }) }))).code).toBe(0);
    expect(await db.query('select * from t')).toEqual([[12000n, 2.5, '1,5', 1.25]]);
  });

  test('under auto, a column of numbers in the format gets their type, and any other keeps its text', async () => {
    const db = createSqliteDatabase();
    const first = '12.000;1.234,50;2,5;1,5;2.5;+49\n'.repeat(30_000);
    const folder = folderWith({ 'a.csv': `n;price;rate;late;version;phone\n${first}7;0,10;1,50;x;3;+41\n` });
    const reader = fileReader(folder, { column: 'auto', numberFormat: '1.234,5' });
    const { code, output } = await runDatax(
      job({ reader, writer: db.writer({ table: 't', createTable: true }) }),
    );
    expect(code, output).toBe(0);
    expect(await db.query('select distinct * from t order by n desc')).toEqual([
      [12000n, 1234.5, 2.5, '1,5', '2.5', '+49'],
      [7n, 0.1, 1.5, 'x', '3', '+41'],
    ]);
  });

  test('rows on stdout get the types that a file would', async () => {
    const args = ['copy', 'a.csv', '-', '--format', 'jsonl', '--set', 'reader.numberFormat=1.234,5'];
    const { stdout } = await runCommand(args, { cwd: folderWith({ 'a.csv': 'n;price\n12.000;2,5\n' }) });
    expect(stdout).toBe('{"n":12000,"price":2.5}\n');
  });

  test('a dirty row is loaded again with the same numbers', async () => {
    const db = createSqliteDatabase();
    await db.run('create table t (n integer, price real, ok integer check (ok > 0))');
    const dirtyFile = join(tempDir(), 'dirty');
    const column = ['n', { name: 'price', type: 'double' }, { name: 'ok', type: 'long' }];
    const run = (path, parameter, setting) =>
      runDatax(
        job({
          reader: fileReader(path, { numberFormat: '1.234,5', ...parameter }),
          writer: db.writer({ table: 't' }),
          setting,
        }),
      );
    await run(
      folderWith({ 'a.csv': 'n;price;ok\n1.000;1,250;x\n2.000;2,250;-77\n' }),
      { column },
      { ...LENIENT.setting, dirtyFile },
    );
    writeFileSync(dirtyFile, readFileSync(dirtyFile, 'utf8').replace(/"x"|"?-77"?/g, '"1"'));
    expect((await run(dirtyFile, { fileFormat: 'dirty' })).code).toBe(0);
    expect(await db.query('select n, price from t order by n')).toEqual([
      [1000n, 1.25],
      [2000n, 2.25],
    ]);
  });

  test('a point beside decimal commas is not taken for a decimal point', async () => {
    const column = [{ name: 'n', type: 'long' }];
    expect(await refusal('n;price\n12.000;2,5\n', { column })).toMatch(/line 2: .*"numberFormat": "1.234,5"/);
    expect(await loaded('n;price\n12.000;2.5\n', { column })).toEqual([['12']]);
  });

  test("JSON's own numbers are not misread", async () => {
    const parameter = { column: [{ name: 'n', type: 'double' }], numberFormat: '1.234,5' };
    expect(await loaded({ 'a.jsonl': '{"n":"1.234,5"}\n{"n":2.5}\n' }, parameter)).toEqual([
      ['1234.5'],
      ['2.5'],
    ]);
    expect(await refusal({ 'a.jsonl': '{"n":1.234}\n' }, parameter)).toContain('and another without');
  });
});

describe('dates', () => {
  test("English names are read under any locale, beside the locale's own", async () => {
    const cases = {
      '5 Mar 2024': '2024-03-05',
      '5 SEPTEMBER 2024': '2024-09-05',
      '5 3月 2024': '2024-03-05',
      '30 Feb 2024': /not a real date/,
    };
    await expectValues(cases, { type: 'dateOnly', format: 'd MMM yyyy' });
    await expectValues(
      { 'Tue 3/5/2024 1:02 PM': '2024-03-05 13:02:00' },
      { type: 'date', format: 'E M/d/yyyy h:mm a' },
    );
  });

  test('a month name and a zone name need no format', async () => {
    const cases = {
      '5 Mar 2024': '2024-03-05 00:00:00',
      '05-MAR-2024 10:11': '2024-03-05 10:11:00',
      'March 5, 2024, 10:11:12 GMT': '2024-03-05 10:11:12',
      '2024-03-05 9:00-5:00': /not a real date/,
      '5 Mar 24': /not a real date/,
      '2031-08-09 10:11:12 UTC': '2031-08-09 10:11:12',
      '2031-08-09 10:11:12.5 GMT+8': '2031-08-09 02:11:12.5',
      '2031-08-09 10:11:12 CEST': '2031-08-09 08:11:12',
      '2031-08-09 10:11:12 -0700 PDT': '2031-08-09 17:11:12',
      '2031-08-09 10:11:12 America/New_York': '2031-08-09 14:11:12',
      '2031-08-09T10:11:12+02:00[Europe/Paris]': '2031-08-09 08:11:12',
      '2031-03-30 02:30:00 Europe/Paris': /clocks skip/,
      '2031-08-09 10:11:12 Europe/Nowhere': /not known/,
      '2031-08-09 10:11:12 CST': /several zones.*common.column.timeZone/,
    };
    await expectValues(cases, { type: 'instant' });
  });

  test("the job's zone tells which of several an abbreviation means", async () => {
    const inZone = (timeZone) => ({ common: { column: { timeZone } } });
    const entry = { type: 'datetime', format: 'EEE MMM d HH:mm:ss z yyyy' };
    const text = 'Sat Aug 9 10:11:12 CST 2031';
    await expectValues({ [text]: '2031-08-09 10:11:12' }, entry, inZone('Asia/Shanghai'));
    await expectValues({ [text]: /several zones/ }, entry, inZone('Europe/Paris'));
  });

  test.each([
    [
      undefined,
      {
        1700000000: /"format": "epochSeconds"/,
        1700000000123: /"format": "epochMillis"/,
        45356: /serial number/,
      },
    ],
    [
      'epochSeconds',
      {
        1700000000: '2023-11-14 22:13:20',
        '-0.25': '1969-12-31 23:59:59.75',
        20240229: '1970-08-23 06:17:09',
        1700000000123: /"epochMillis"/,
      },
    ],
    ['epochMillis', { 1700000000123: '2023-11-14 22:13:20.123', '-1': '1969-12-31 23:59:59.999' }],
    ['epochNanos', { '1700000000123456789': '2023-11-14 22:13:20.123456789' }],
  ])('a count from 1970, under the format %s', async (format, cases) => {
    await expectValues(cases, { type: 'instant', format });
  });

  test("an epoch format applies to Parquet's integers too", async () => {
    const files = { 'a.parquet': await parquetOf('select 1700000000 as at') };
    const column = [{ name: 'at', type: 'instant', format: 'epochSeconds' }];
    expect(await loaded(files, { column })).toEqual([['2023-11-14 22:13:20']]);
  });
});

describe('a list as nullFormat', () => {
  const parameter = { nullFormat: ['', 'N/A', 'NULL', -999], column: [{ name: 'n', type: 'long' }, 'note'] };

  test('makes each of its texts NULL, unless it is quoted text', async () => {
    expect(await loaded('n,note\nN/A,NULL\n-999,\n"NULL","N/A"\n1,n/a\n', parameter)).toEqual([
      [null, null],
      [null, null],
      [null, 'N/A'],
      ['1', 'n/a'],
    ]);
  });

  test('holds in JSON Lines and Parquet', async () => {
    const files = {
      'a.jsonl': '{"n":"N/A","note":"x"}\n{"n":-999,"note":"y"}\n',
      'b.parquet': await parquetOf("select 'NULL' as n, 'N/A' as note"),
    };
    expect(await loaded(files, parameter)).toEqual([
      [null, 'x'],
      [null, 'y'],
      [null, null],
    ]);
  });
});
