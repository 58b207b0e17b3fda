// What stands after a file's last row, and after its last column.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { expectExit, kill, paced, rows, spoolJob, sqliteTarget } from '../checkpoint/helpers.js';
import { drop, printSpool } from '../spool/helpers.js';
import { job, runCommand, runDatax, startDatax } from '../support/datax.js';
import { fileReader, folderWith, load, loaded, refusal } from './helpers.js';

const HEADER = { skipHeader: true };
const TWO_CHANNELS = { setting: { speed: { channel: 2 } } };
/** Enough for two parts of a file. */
const LONG_ROWS = `1,${'x'.repeat(1 << 16)}\n`.repeat(270);

describe('skipFooter', () => {
  test('leaves out the last lines, whatever ends them and however the file is packed', async () => {
    const text = 'id,v\n1,a\n\nTotal: "1 rows\n';
    const files = {
      'a.csv': text,
      'b.csv': text.trimEnd(),
      'c.csv': `${text.replaceAll('\n', '\r\n')}\r\n \r\n`,
      'd.csv': text.replaceAll('\n', '\r'),
      'e.csv.gz': gzipSync(text),
      'f.csv': 'id,v\n\nTotal: 0 rows\n',
    };
    expect(await loaded(files, { ...HEADER, skipFooter: 2 })).toEqual(Array(5).fill(['1', 'a']));
  });

  test.each([
    ['JSON Lines', { 'a.jsonl': '{"a":1}\nend\n' }, {}],
    ['another line delimiter', '1~~end\nof file~~', { lineDelimiter: '~~' }],
    ['UTF-16', { 'a.csv': Buffer.from('1\nend\n', 'utf16le') }, { encoding: 'UTF-16LE' }],
  ])('works in %s', async (_, files, parameter) => {
    expect(await loaded(files, { ...parameter, skipFooter: 1 })).toEqual([['1']]);
  });

  test('is named by the error for a footer, and refused for Parquet', async () => {
    expect(await refusal('id,v\n1,a\nEnd of report\n', HEADER)).toContain('skipFooter');
    expect(await refusal({}, { fileFormat: 'parquet', skipFooter: 1 })).toContain(
      'skipFooter does not apply',
    );
  });

  test('applies only to the last part of a file that channels share', async () => {
    const { report } = await load(`${LONG_ROWS}Total,270\n`, { skipFooter: 1 }, TWO_CHANNELS);
    expect([report.tasks.length, report.recordsWritten, report.warnings]).toEqual([2, 270, []]);
  });

  test.each([
    ['a spool', 'a.csv'],
    ['a resumed job', 'a.csv.gz'],
  ])('holds in %s that is killed within %s', async (kind, name) => {
    const text = `${rows(0, 5000)}Total: 5000\n`;
    const folder = folderWith({ [name]: name.endsWith('.gz') ? gzipSync(text) : text });
    const target = await sqliteTarget();
    const loading = (setting) =>
      kind === 'a spool'
        ? spoolJob(folder, target.writer(), { skipFooter: 1, commitCount: 100 }, setting)
        : job({
            reader: fileReader(folder, { skipFooter: 1 }),
            writer: target.writer(),
            setting: { resume: true, ...setting },
          });
    const first = startDatax(loading(paced(200)));
    await target.waitForRows();
    expect(await kill(first)).toBe(true);
    const second = await runDatax(loading());
    expectExit(second);
    await target.expectAll(5000);
  });

  test("counts toward a spool file's content", async () => {
    const spool = folderWith();
    const printedFor = async (footer) => {
      drop(spool, 'a.csv', `1\n${footer}\n`);
      return (await printSpool(spool, { skipFooter: 1 })).printed;
    };
    expect([await printedFor('Monday'), await printedFor('Tuesday'), await printedFor('Tuesday')]).toEqual([
      ['1'],
      ['1'],
      [],
    ]);
  });

  test('is suggested for a last row that looks like a total, until it is set', async () => {
    const text = 'item,n\na,1\nTotal,1\n';
    expect((await load(text, HEADER)).report.warnings).toEqual([
      expect.stringMatching(/line 3: .*skipFooter/),
    ]);
    const { rows: kept, report } = await load(text, { ...HEADER, skipFooter: 0 });
    expect([kept.length, report.warnings]).toEqual([2, []]);
  });
});

describe('delimiters alone', () => {
  test.each([
    ['rows', 'a,b\n1,2\n,\n\n , \n', 'skipEmptyRecords'],
    ['columns', 'a,b,,\n1,2,,\n', '"index"'],
    ['both', 'a;b;\r\n1;2;\r\n;;\r\n;;', 'skipEmptyRecords'],
  ])('as the last %s are left out, with a warning', async (_, text, key) => {
    const { rows: found, report } = await load(text, HEADER);
    expect([found, report.warnings.join()]).toEqual([[['1', '2']], expect.stringContaining(key)]);
    expect(await loaded(text)).toEqual([
      ['a', 'b'],
      ['1', '2'],
    ]);
  });

  test.each([
    [
      'between rows',
      '1,2\n,\n3,4\n',
      {},
      [
        ['1', '2'],
        ['', ''],
        ['3', '4'],
      ],
    ],
    [
      'with skipEmptyRecords off',
      '1,2\n,\n',
      { csvReaderConfig: { skipEmptyRecords: false } },
      [
        ['1', '2'],
        ['', ''],
      ],
    ],
    [
      'where empty means NULL',
      '1,2\n,\n',
      { nullFormat: ['N/A', ''] },
      [
        ['1', '2'],
        [null, null],
      ],
    ],
    [
      'as our writer saves empty strings',
      '1,2\n"",\n',
      {},
      [
        ['1', '2'],
        ['', ''],
      ],
    ],
    [
      'as a last column that no header shows to be unnamed',
      '1,2,\n3,4,\n',
      {},
      [
        ['1', '2', ''],
        ['3', '4', ''],
      ],
    ],
  ])('are kept %s', async (_, text, parameter, expected) => {
    expect(await loaded(text, parameter)).toEqual(expected);
  });

  test('a late value in a column that was left out makes its row dirty', async () => {
    expect(await refusal(`a,b,\n${'1,2,\n'.repeat(30)}1,2,3\n`, HEADER)).toMatch(/line 32.*3 field/);
  });

  test('are told apart across windows and parts of a large file', async () => {
    const empty = `${' '.repeat(1000)},\n`.repeat(2000);
    const { report } = await load(`${LONG_ROWS}${empty}${LONG_ROWS}${empty}`, {}, TWO_CHANNELS);
    expect([report.tasks.length, report.recordsWritten]).toEqual([2, 2540]);
  });
});

describe('datax copy', () => {
  async function copy(text, ...settings) {
    const cwd = folderWith({ 'a.csv': text });
    const flags = settings.flatMap((setting) => ['--set', `reader.${setting}`]);
    const result = await runCommand(['copy', 'a.csv', 'b.csv', ...flags], { cwd });
    return { ...result, text: result.code === 0 ? readFileSync(join(cwd, 'b.csv'), 'utf8') : undefined };
  }

  test.each([
    ['a,b\n1,2\n,\n', 'a,b\n1,2\n'],
    ['a\n1\n\n', 'a\n1\n'],
  ])('asks whether the end of %j is a row of NULLs', async (text, without) => {
    expect(await copy(text)).toMatchObject({
      text: undefined,
      stderr: expect.stringMatching(/line 3: .*csvReaderConfig.skipEmptyRecords/),
    });
    expect((await copy(text, 'csvReaderConfig.skipEmptyRecords=false')).text).toBe(text);
    expect((await copy(text, 'csvReaderConfig.skipEmptyRecords=true')).text).toBe(without);
  });

  test.each(['a,b\n,\n1,2\n', 'a\n\n1\n'])('keeps the row of NULLs within %j', async (text) => {
    expect(await copy(text)).toMatchObject({ text, output: expect.stringContaining('a row of NULLs') });
  });

  test('asks whether a total is a row, however far down it stands', async () => {
    for (const body of ['1,x\n', LONG_ROWS.slice(0, 16 * ((1 << 16) + 3))])
      expect((await copy(`n,v\n${body}Total,1\n`)).stderr).toMatch(/looks like a total.*skipFooter/);
    expect((await copy('n,v\n1,x\nTotal,1\n', 'skipFooter=1')).text).toBe('n,v\n1,x\n');
  });

  test('takes a space after every delimiter for part of it', async () => {
    expect((await copy('a, b\n1, x\n2, " y"\n')).text).toBe('a,b\n1,x\n2," y"\n');
    expect((await copy('a,b\n1, x\n')).text).toBe('a,b\n1," x"\n');
  });
});
