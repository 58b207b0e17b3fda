import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as kit from 'datax-ts/testing';
import { describe, expect, test } from 'vitest';
import {
  crashingAt,
  expectExit,
  kill,
  paced,
  range,
  spoolJob,
  sqliteTarget,
  visibleIn,
} from '../checkpoint/helpers.js';
import { examples } from '../examples/manual.js';
import { terminal } from '../examples/running.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { bookOf, partsOf, rowsXml, sheetOf, zipOf } from '../support/excel/parts.js';
import { cellsIn, hasOpenpyxl, sheetsIn, workbookBy } from '../support/excel/workbooks.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledIf } from '../support/sweep.js';

const SCHEMA = [
  { name: 'id', type: 'long' },
  { name: 'note', type: 'string' },
];
const numbered = (from, to) => range(from, to).map((id) => [id, ` r="A${id}" </row>`]);
const fileOf = (from, to) => bookOf(rowsXml(numbered(from, to)));
const excelWriter = (path, parameter) => ({
  name: 'excelwriter',
  parameter: { path, fileName: 'out', ...parameter },
});
const rowsIn = async (folder) =>
  (await cellsIn(readFileSync(join(folder, 'out.xlsx')))).map(([id, note]) => [
    Array.isArray(id) ? Number(id[1]) : id,
    note,
  ]);

describe.skipIf(!hasOpenpyxl)('jobs on workbooks', () => {
  describe('excelreader', () => {
    let book;
    const setUp = async () => {
      const rows = kit.awkwardRows(SCHEMA);
      book ??= workbookBy('xlsxwriter', [['x', 'y'], ...rows.map(([id, note]) => [`${id}`, note])]);
      const column = SCHEMA.map(({ type }, index) => ({ index, type }));
      return { options: { path: folderWith({ 'a.xlsx': await book }), column }, rows, dirty: 1 };
    };
    for (const check of kit.readerChecks('excelreader', setUp)) test(check.name, check.run);
    for (const check of kit.readerJobChecks('excelreader', setUp))
      test(check.name, () => {
        sampledIf(false);
        return check.run();
      });
  });

  describe('excelwriter', () => {
    const setUp = () => {
      const folder = tempDir();
      return {
        options: excelWriter(folder).parameter,
        columns: SCHEMA,
        rows: numbered(0, 12),
        dirtyRow: [1, 'x'.repeat(40_000)],
        readBack: async () => (visibleIn(folder).length > 0 ? rowsIn(folder) : []),
      };
    };
    for (const check of kit.writerChecks('excelwriter', setUp)) test(check.name, check.run);
    // The workbook appears only when the job ends, so nobody sees the rows of a quiet source before.
    const jobChecks = kit.writerJobChecks('excelwriter', setUp).filter(({ name }) => !name.includes('quiet'));
    for (const check of jobChecks)
      test(check.name, () => {
        sampledIf(false);
        return check.run();
      });
  });

  test('give several workbooks the types that they would have as one', async () => {
    const head = rowsXml([['id', 'amount', 'note', 'day']]);
    const bookWith = (row, serial) =>
      bookOf(head + rowsXml([null, row]).replace('</row>', `<c r="D2" s="1"><v>${serial}</v></c></row>`), {
        formats: [14],
      });
    const { cwd, run } = terminal({
      'a.xlsx': await bookWith([1, 2, ''], 45351),
      'b.xlsx': await bookWith(['007', 2.5, 7], 45351.5),
    });
    await run(`datax copy '*.xlsx' all.parquet && datax copy all.parquet all.jsonl`);
    expect(
      readFileSync(join(cwd, 'all.jsonl'), 'utf8')
        .trim()
        .split('\n')
        .sort()
        .map((line) => JSON.parse(line)),
    ).toEqual([
      { id: '007', amount: 2.5, note: 7, day: '2024-02-29 12:00:00' },
      { id: '1', amount: 2, note: null, day: '2024-02-29 00:00:00' },
    ]);
  });

  test("skip Addax's header and then its stored rows", async () => {
    const path = folderWith({ a: await bookOf(rowsXml([['Title'], null, ['id', 'note'], [1, ' a']])) });
    const to = tempDir();
    const reader = { name: 'excelreader', parameter: { path: [path], header: true, skipRows: 1 } };
    expectExit(await runDatax(job({ reader, writer: excelWriter(to, { header: ['a', 'b'] }) })));
    expect(await rowsIn(to)).toEqual([
      ['a', 'b'],
      [1, ' a'],
    ]);
  });

  test('join several channels under one header, and keep the old file when they fail', async () => {
    const files = { 'a.xlsx': await fileOf(0, 3000), 'b.xlsx': await fileOf(3000, 4000) };
    const to = tempDir();
    const copying = (more) =>
      job({
        reader: fileReader(folderWith({ ...files, ...more })),
        writer: excelWriter(to, { header: ['id', 'note'] }),
        setting: { speed: { channel: 3 } },
      });
    expectExit(await runDatax(copying()));
    const [header, ...rows] = await rowsIn(to);
    expect([header, rows.sort(([a], [b]) => a - b)]).toEqual([['id', 'note'], numbered(0, 4000)]);
    const old = readFileSync(join(to, 'out.xlsx'));
    const failed = await runDatax(copying({ 'c.xlsx': await bookOf(rowsXml([[1, 'x'.repeat(40_000)]])) }));
    expect(failed.output).toContain('at most 32767 characters');
    expect([failed.code > 0, readFileSync(join(to, 'out.xlsx')).equals(old)]).toEqual([true, true]);
  });

  test('leave the old file until the end, wherever they crash', async () => {
    const to = folderWith({ 'out.xlsx': 'old' });
    const copying = job({
      reader: fileReader(folderWith({ 'in.xlsx': await fileOf(0, 2000) })),
      writer: excelWriter(to),
      setting: { resume: true },
    });
    let crashes = 0;
    while ((await runDatax(copying, crashingAt(crashes * 4 + 7))).signal === 'SIGKILL')
      if (crashes++ === 0) expect(readFileSync(join(to, 'out.xlsx'), 'utf8')).toBe('old');
    expect(crashes).toBeGreaterThan(1);
    expect(await rowsIn(to)).toEqual(numbered(0, 2000));
  });

  test('resume in the middle of a sheet', async () => {
    const book = await bookOf(rowsXml([['id', 'note'], ...range(0, 20_000).map((id) => [id, `é😀 ${id}`])]));
    const [reader, target] = [
      fileReader(folderWith({ 'a.xlsx': book }), { skipHeader: true }),
      await sqliteTarget(),
    ];
    const loading = (setting) =>
      job({ reader, writer: target.writer(), setting: { resume: true, ...setting } });
    const run = startDatax(loading(paced(500)));
    await target.waitForRows(1);
    expect(await kill(run)).toBe(true);
    const delivered = (await target.ids()).length;
    expect(delivered).toBeLessThan(20_000);
    expect((await runDatax(loading())).report.recordsRead).toBe(20_000 - delivered);
    await target.expectAll(20_000);
  });

  test('set the cut workbook of a spool aside, and load the others', async () => {
    const sound = await bookOf(rowsXml(range(0, 10).map((id) => [id, `é😀 ${id}`])));
    const spool = folderWith({ 'a.xlsx': sound, 'cut.xlsx': sound.subarray(0, -9) });
    const target = await sqliteTarget();
    const { report } = await runDatax(spoolJob(spool, target.writer()));
    expect(report.files).toMatchObject({ loaded: 1, setAside: 1 });
    expect(await target.ids()).toEqual(range(0, 10));
  });

  test('are verified, with the values that became text', async () => {
    const csv =
      '9007199254740993,2024-02-29 01:00:00.000001,/w==,,2024-11-03 08:30:00Z\n1,2024-02-29 00:00:00,,,2024-11-03 07:30:00Z\n';
    const column = ['long', 'datetime', 'bytes', 'double', 'instant'].map((type, index) => ({ index, type }));
    const to = tempDir();
    const copying = job({
      reader: fileReader(folderWith({ 'in.csv': csv }), { column, byteEncoding: 'base64' }),
      writer: excelWriter(to, { header: true, byteEncoding: 'base64' }),
      common: { column: { timeZone: 'America/Denver' } },
    });
    const { run } = terminal({ 'job.json': JSON.stringify(copying) });
    await run('datax job.json && datax verify job.json');
    writeFileSync(copying.job.content[0].reader.parameter.path + '/in.csv', csv.replace('993', '992'));
    await run(`! datax verify job.json`);
  });

  test('run as the manual shows', async () => {
    const [text, commands] = examples('docs/excel.md', 'json sh');
    const sheets = {
      Notes: sheetOf(rowsXml([['x']])),
      Orders: sheetOf(
        rowsXml([
          ['id', 'amount'],
          [1, 2.5],
        ]),
      ),
    };
    const { cwd, run } = terminal({ 'job.json': text, 'orders.xlsx': await zipOf(partsOf(sheets)) });
    await run('datax job.json');
    await run(commands);
    expect(await createSqliteDatabase(join(cwd, 'shop.db')).query('select amount from orders')).toHaveLength(
      1,
    );
    const cells = [
      ['id', 'amount'],
      [
        ['number', '1'],
        ['number', '2.5'],
      ],
    ];
    expect(await sheetsIn(readFileSync(join(cwd, 'out/amounts.xlsx')))).toEqual({ Amounts: cells });
    expect(await cellsIn(readFileSync(join(cwd, 'export.xlsx')))).toEqual(cells);
  });
});
