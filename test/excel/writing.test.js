import { describe, expect, test } from 'vitest';
import { cellsIn, hasOpenpyxl, sheetsIn } from '../support/excel/workbooks.js';
import { sampledIf } from '../support/sweep.js';
import { read, write as writeFile } from '../unit/files/helpers.js';

const XLSX = { fileFormat: 'xlsx', fileName: 'out' };
const write = (rows, options, columns) => writeFile(rows, { ...XLSX, ...options }, columns);
const dateOf = (temporal) => ({ type: 'date', temporal });

/** Each case is a column, its value, and the cell that openpyxl must find, if that is not the same text. */
async function expectCells(cases, options) {
  const values = cases.map(([, value]) => value);
  const written = await write(
    [values],
    options,
    cases.map(([column]) => column),
  );
  expect(await cellsIn(written.bytes)).toEqual([cases.map(([, value, cell = value]) => cell)]);
  return { ...written, values };
}

describe.skipIf(!hasOpenpyxl)('a written workbook', () => {
  test('has each value in its own type, or else as text', async () => {
    const texts = [
      '=1+1',
      '@a',
      '-1',
      '007',
      ' a ',
      '\ta\r\nb\r',
      '\0\x01\x1f\uFFFE\uFFFF\uFFFD',
      '<&">',
      '😀',
      '',
      null,
    ];
    const { bytes, values, warnings } = await expectCells([
      ...[...texts, '_x0041_', '_x0041\x01', '_x005F_x0041_', 'a_b _x1'].map((text) => ['string', text]),
      ['bool', 'true', true],
      ...['-999999999999999', '1000000000000000000'].map((text) => ['long', text, ['number', text]]),
      ['long', '9007199254740993'],
      ['double', '0.30000000000000004', ['number', '0.30000000000000004']],
      [{ type: 'double', precision: 20, scale: 2 }, '12345678901234.56'],
      ...['0.1234567890123456789', 'NaN', '-Infinity', '5e-324', '1e999'].map((text) => ['double', text]),
      ...['1900-03-01', '9999-12-31'].map((text) => [dateOf('date'), text, ['date', text]]),
      ...['1900-02-28', '0000-00-00', 'infinity', '0044-03-15 BC'].map((text) => [dateOf('date'), text]),
      [dateOf('datetime'), '2024-02-29 00:00:00', ['datetime', '2024-02-29 00:00:00']],
      [dateOf('datetime'), '9999-12-31 23:59:59.999', ['datetime', '9999-12-31 23:59:59.999000']],
      [dateOf('datetime'), '2024-02-29 23:30:00.000001'],
      [dateOf('time'), '23:59:59.5', ['time', '23:59:59.500000']],
      [dateOf('time'), '100:00:00', ['duration', '360000.0']],
      [dateOf('time'), '-01:00:00'],
      ['long', null],
    ]);
    expect(warnings[0]).toContain('written as text');
    expect((await read(bytes, XLSX)).rows).toEqual([values]);
  });

  test("has instants on the job's clock, bytes in base64, and rounds only if it is asked to", async () => {
    await expectCells(
      [
        [dateOf('instant'), '2024-11-03 07:30:00', ['datetime', '2024-11-03 01:30:00']],
        [dateOf('instant'), '2024-11-03 08:30:00', '2024-11-03 01:30:00-07:00'],
        ['bytes', Buffer.from([0xff]), '/w=='],
        ['double', '0.1234567890123456789', ['number', '0.12345678901234568']],
        [dateOf('datetime'), '2024-02-29 23:59:59.999999', ['datetime', '2024-02-29 23:59:59.999000']],
      ],
      { round: true, byteEncoding: 'base64' },
    );
  });

  test('has its sheet name and header, also without rows', async () => {
    const { bytes } = await write([], { sheet: 'Q1 <&"> 表', header: true }, ['long', 'string']);
    expect(await sheetsIn(bytes)).toEqual({ 'Q1 <&"> 表': [['c0', 'c1']] });
  });
});

describe('the writer', () => {
  test('keeps the rows and columns of NULLs that end a sheet', async () => {
    const rows = [
      ['a', null],
      [null, null],
    ];
    expect((await read((await write(rows)).bytes, XLSX)).rows).toEqual(rows);
  });

  test('makes a row dirty whose text is too long for a cell', async () => {
    const rows = [['漢'.repeat(32_767)], ['😀'.repeat(16_384)], ['x'.repeat(32_768)]];
    const { bytes, dirty } = await write(rows);
    expect(dirty.map(({ row }) => row)).toEqual([1, 2]);
    expect((await read(bytes, XLSX)).rows).toEqual([rows[0]]);
  });

  test('takes 16,384 columns and no more', async () => {
    const row = Array.from({ length: 16_384 }, (_, column) => `${column}`);
    expect((await read((await write([row])).bytes, XLSX)).rows).toEqual([row]);
    await expect(write([[...row, 'x']])).rejects.toThrow('16385 columns');
  });

  test('counts the header among its 1,048,576 rows', async () => {
    const rows = Array(1_048_576).fill([null]);
    await expect(write(rows, { header: true })).rejects.toThrow('at most 1048576 rows');
  });

  test('fills a sheet to its last row', async () => {
    sampledIf(false);
    const { bytes } = await write(Array(1_048_576).fill(['a']));
    expect((await read(bytes, XLSX)).rows).toHaveLength(1_048_576);
  });

  test.each([
    [{ sheet: 'a/b' }, '"sheet" must have'],
    [{ sheet: 'x'.repeat(32) }, '"sheet" must have'],
    [{ fileName: 'a.xls' }, 'must end in .xlsx'],
    [{ compress: 'gzip' }, 'compressed already'],
    [{ header: ['a', 'b'] }, 'header has 2 name(s)'],
  ])('refuses %j', (options, message) => expect(write([['a']], options)).rejects.toThrow(message));
});
