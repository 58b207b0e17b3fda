import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { job, runDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { copy, copyJob, fileReader, folderWith, numberedLines, print, textsIn } from './helpers.js';

describe('path', () => {
  const files = {
    'b.csv': 'b',
    'a.csv': 'a',
    a1xcsv: 'x',
    'sub/c.csv': 'c',
    '.hidden': 'h',
    '.datax-staging-0-1-2/d.csv': 'd',
  };

  test.each([
    [[''], 'a x b c'],
    [['*.csv'], 'a b c'],
    [['a?.csv'], 'a'],
    [['sub', 'b*', 'sub/c.csv', 'none*'], 'c b'],
  ])('%j reads each file once, in order, and no staging folder', async (paths, expected) => {
    const folder = folderWith(files);
    const { stdout } = await print(paths.map((path) => join(folder, path)));
    expect(stdout.match(/^\w$/gm).join(' ')).toBe(expected);
  });

  test.each(['', '*.csv'])('%j in a folder without data gives a warning and no rows', async (name) => {
    const { code, output } = await print([join(folderWith({ '.datax-staging-0-1-2/d.csv': 'd' }), name)]);
    expect([code, output]).toEqual([0, expect.stringContaining('has no data')]);
    expect(output).not.toMatch(/^d$/m);
  });

  test.each([
    ['missing.csv', 'missing.csv does not exist'],
    ['*.tsv', 'no file was found'],
    ['${day}.csv', 'not defined'],
  ])('%s fails before the writer makes anything', async (name, message) => {
    const out = join(tempDir(), 'out');
    const { code, output } = await copy({}, out, { reader: { path: join(folderWith(files), name) } });
    expect([code > 0, output, existsSync(out)]).toEqual([true, expect.stringContaining(message), false]);
  });
});

describe('compression', () => {
  const packed = (program, text) => execFileSync(program, ['-c'], { input: text, maxBuffer: 1e8 });
  const zipOf = (files, ...flags) => {
    const cwd = folderWith(files);
    execFileSync('zip', ['-qr', ...flags, 'all.zip', ...Object.keys(files)], { cwd });
    return readFileSync(join(cwd, 'all.zip'));
  };
  const STREAMS = [
    ['gzip', 'gz'],
    ['bzip2', 'bz2'],
    ['zstd', 'zst'],
  ];

  test.each(STREAMS)(
    'every member of a %s file is read, by extension or by "compress"',
    async (compress, extension) => {
      const content = Buffer.concat([packed(compress, 'h\n1\n2'), packed(compress, '3\n4\n')]);
      expect((await print(folderWith({ [`a.${extension}`]: content }), { skipHeader: true })).stdout).toBe(
        '1\n23\n4\n',
      );
      const unnamed = folderWith({ a: content });
      expect((await print(unnamed, { compress, skipHeader: true })).stdout).toBe('1\n23\n4\n');
      expect((await print(unnamed)).output).toContain(`Set "compress": "${compress}"`);
    },
  );

  test('each entry of a zip archive has its own header and lines', async () => {
    const folder = folderWith({
      'a.zip': zipOf({ 'x.csv': 'n\n1', 'd/y.csv': 'n\n2\nbad\n', '__MACOSX/._x.csv': '\0\xff' }),
    });
    const { report, output } = await print(
      folder,
      { column: [{ name: 'n', type: 'long' }] },
      { setting: { errorLimit: { record: 0 } } },
    );
    expect(report.status).toBe('failed');
    expect(output).toContain('a.zip!d/y.csv, line 3');
    expect((await print(folder, { skipHeader: true })).stdout).toBe('1\n2\nbad\n');
  });

  test.each([...STREAMS, ['zip', 'zip']])(
    'a cut, damaged or empty %s file fails, whatever errorLimit allows',
    async (program, extension) => {
      const text = numberedLines(100_000);
      const whole = program === 'zip' ? zipOf({ a: text }, '-0') : packed(program, text);
      const damaged = Buffer.from(whole);
      damaged[whole.length >> 1] ^= 1;
      for (const content of [whole.subarray(0, whole.length >> 1), whole.subarray(0, -2), damaged, '']) {
        const out = tempDir();
        const { code, output } = await copy({ [`a.${extension}`]: content }, out, {
          setting: { errorLimit: { percentage: 1 } },
        });
        expect([code, textsIn(out)]).toEqual([1, []]);
        expect(output).toMatch(
          content === damaged ? `a.${extension}` : new RegExp(`a.${extension}.*cut short.*"compress"`),
        );
      }
    },
  );

  test('zeros after a gzip member are padding only if nothing follows them', async () => {
    const read = (...parts) =>
      print(folderWith({ 'a.gz': Buffer.concat([packed('gzip', '1\n'), ...parts]) }));
    for (const padding of [Buffer.alloc(1), Buffer.alloc(3e6)]) {
      expect(await read(padding)).toMatchObject({ code: 0, stdout: '1\n' });
      expect((await read(padding, packed('gzip', '2\n'))).code).toBe(1);
    }
  });

  test('"none" reads a misnamed file', async () => {
    expect((await print(folderWith({ 'a.gz': 'plain' }), { compress: 'none' })).stdout).toBe('plain\n');
  });

  test.each(STREAMS.slice(1))(
    'a large %s file is read with Node alone, and one changed bit is noticed',
    async (compress, extension) => {
      const PATH = tempDir();
      symlinkSync(process.execPath, join(PATH, 'node'));
      const read = (content) => {
        const reader = fileReader(folderWith({ [`a.${extension}`]: content }), { fileFormat: 'line' });
        return runDatax(job({ reader, writer: { name: 'streamwriter' } }), { env: { PATH }, args: ['-q'] });
      };
      const digest = (id) => createHash('sha512').update(String(id)).digest('base64');
      const text = `${Array.from({ length: 50_000 }, (_, id) => `${digest(id)}\n`).join('')}${'x'.repeat(2e6)}\n`;
      const content = packed(compress, text);
      expect((await read(content)).stdout === text).toBe(true);
      content[content.length >> 1] ^= 1;
      expect((await read(content)).report.status).toBe('failed');
    },
  );

  test('writing bzip2 without its program names the program', async () => {
    const PATH = tempDir();
    symlinkSync(process.execPath, join(PATH, 'node'));
    const { stderr } = await runDatax(copyJob({ a: 'a' }, tempDir(), { writer: { compress: 'bzip2' } }), {
      env: { PATH },
    });
    expect(stderr).toContain('the bzip2 program is needed');
  });
});

test('a large file is divided among threads, and gives the same file and line numbers', async () => {
  // Each value looks like a row to anything that cuts at a newline.
  const rows = Array.from({ length: 300_000 }, (_, id) => `${id},"${'x'.repeat(50)}\n${id},""y"""\n`);
  const content = `id,v\n${rows.toSpliced(299_000, 0, 'bad,z\n').join('')}`;
  const [out, dirtyFile] = [tempDir(), join(tempDir(), 'dirty.jsonl')];
  const { report, output } = await copy({ 'big.csv': content }, out, {
    reader: { column: [{ name: 'id', type: 'long' }, 'v'] },
    writer: { fileFormat: 'csv', singleFile: true },
    setting: { speed: { channel: 2 }, dirtyFile, errorLimit: { record: 1 } },
  });
  expect(output).toContain('2 task(s) over 2 channel(s)');
  expect(report).toMatchObject({ status: 'succeeded', recordsWritten: 300_000, recordsDirty: 1 });
  expect(textsIn(out)[0] === rows.join('')).toBe(true);
  expect(JSON.parse(readFileSync(dirtyFile, 'utf8')).origin.line).toBe(598_002);
});

test('very many files share tasks, and keep their order', async () => {
  const ids = Array.from({ length: 1001 }, (_, id) => String(id).padStart(4, '0'));
  const { stdout, report } = await print(folderWith(Object.fromEntries(ids.map((id) => [id, id]))));
  expect([stdout, report.tasks.length]).toEqual([`${ids.join('\n')}\n`, 501]);
});

test('the wrong encoding far into a file fails the job, whatever errorLimit allows', async () => {
  const content = Buffer.from(`${numberedLines(200_000)}0,café\n`, 'latin1');
  const { code, output } = await copy({ 'a.csv': content }, tempDir(), {
    setting: { errorLimit: { record: 100 } },
  });
  expect([code, output]).toEqual([1, expect.stringMatching(/a\.csv, line 200001: .*"encoding"/)]);
});

test.each(['x,b', '2,"b"c', '2,Smith, John', '2'])(
  'with no errorLimit, the row %s fails the job',
  async (row) => {
    const column = [
      { index: 0, type: 'long' },
      { index: 1, type: 'string' },
    ];
    const result = await print(folderWith({ 'a.csv': `1,a\n${row}\n3,c\n` }), { column });
    expect(result).toMatchObject({ code: 1, output: expect.stringContaining('a.csv, line 2') });
  },
);

test('empty fields become NULL in the numbers and dates of a table, and stay empty in its text', async () => {
  const db = createSqliteDatabase();
  await db.run('create table t (id integer, n integer, x real, day date, s text)');
  const reader = fileReader(folderWith({ 'a.csv': '1,,,,\n2,"", ,"",""\n' }));
  expect((await runDatax(job({ reader, writer: db.writer({ table: 't' }) }))).code).toBe(0);
  expect(await db.query('select n, x, day, s from t')).toEqual(Array(2).fill([null, null, null, '']));
});

test('a tab is a delimiter, and the keys that change nothing are accepted in silence', async () => {
  const parameter = {
    fieldDelimiter: '\t',
    compress: '',
    fileFormat: 'text',
    bufferSize: 8192,
    csvReaderConfig: { safetySwitch: true, captureRawRecord: false },
  };
  const { stdout, report } = await print(folderWith({ a: `a,b\t${'c'.repeat(100_001)}` }), parameter);
  expect([stdout.length, report.warnings]).toEqual([100_006, []]);
});

test('files with other columns than the first are refused', async () => {
  const json = await print(folderWith({ a: '{"id":1,"name":"Ann"}', b: '{"id":2,"city":"Oslo"}' }), {
    fileFormat: 'jsonl',
  });
  expect([json.code, json.stderr]).toEqual([1, expect.stringContaining('has the columns (id, city)')]);
  const csv = await print(folderWith({ a: 'id,name\n1,Ann', b: 'id,city\n2,Oslo' }), { skipHeader: true });
  expect([csv.code, csv.stderr]).toEqual([1, expect.stringContaining('has the columns (id, city)')]);
});

test('a JSON key is found in another case, unless the line has it as named too', async () => {
  const lines = '{"id":1}\n{"ID":2}\n{"ID":0,"id":3}\n{"x":0}';
  expect((await print(folderWith({ lines }), { fileFormat: 'jsonl', column: ['id'] })).stdout).toBe(
    '1\n2\n3\nnull\n',
  );
});

test('semicolons with decimal commas and no header are refused, until the job names its delimiter', async () => {
  const folder = folderWith({ a: 'Ann;1,5;Rome\nBob;2,5;Oslo\n' });
  expect(await print(folder)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Set "fieldDelimiter": ";"'),
  });
  expect((await print(folder, { fieldDelimiter: ',' })).code).toBe(0);
});

describe('hdfsreader', () => {
  const printHive = (content, parameter) => {
    const path = folderWith({ '000000_0': content });
    const reader = { name: 'hdfsreader', parameter: { defaultFS: 'file:///', path, ...parameter } };
    return runDatax(job({ reader, writer: { name: 'streamwriter' } }), { args: ['-q'] });
  };

  test("takes Hive's quotes for text and its \\N for NULL, under any delimiter", async () => {
    const { stdout } = await printHive('5|"Ace"\n6|\\N\n7|"open\n', { fieldDelimiter: '|' });
    expect(stdout).toBe('5\t"Ace"\n6\tnull\n7\t"open\n');
  });

  test.each([
    [{ ignoreIndex: [0] }, 'ignoreIndex applies only to parquet'],
    [{ hivePartitionColumn: [{ name: 'day' }] }, 'hivePartitionColumn would add no column'],
    [{ fileFormat: 'csv' }, 'parameter.fileType'],
    [{ header: true }, 'parameter.skipHeader'],
    [{ csvReaderConfig: { quoteChar: "'" } }, 'csvReaderConfig.textQualifier'],
    [{ csvReaderConfig: { trimWhitespaces: true } }, '"trimWhitespace"'],
  ])('refuses %j, which it would ignore', async (parameter, message) => {
    expect(await printHive('1,a\n', parameter)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
  });
});
