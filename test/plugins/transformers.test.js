import { join } from 'node:path';
import { runJob } from 'datax-ts';
import { expect, test } from 'vitest';
import { newChannel } from '../channel/helpers.js';
import { expectExit, kill, paced, range, rows, spoolJob, sqliteTarget } from '../checkpoint/helpers.js';
import { fileReader, fileWriter, folderWith, textsIn } from '../files/helpers.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const DIRTY = Symbol('dirty');
const DROPPED = Symbol('dropped');

function withSteps(content, ...steps) {
  content.job.content[0].transformer = steps.map(([name, ...rest]) => ({
    name,
    parameter: /js|groovy/.test(name) ? { code: rest[0] } : { columnIndex: rest[0], paras: rest.slice(1) },
  }));
  return content;
}

/** What becomes of one value in the first of two columns. */
async function transform(step, value, type = 'string') {
  const out = tempDir();
  const column = [
    { name: 'v', type },
    { name: 'other', value: 'kept' },
  ];
  const reader = fileReader(folderWith({ a: JSON.stringify({ v: value }) }), { fileFormat: 'jsonl', column });
  const content = job({
    reader,
    writer: fileWriter(out, { fileFormat: 'jsonl' }),
    setting: { errorLimit: { record: 1 } },
    common: { column: { timeZone: 'UTC' } },
  });
  const report = await runJob(withSteps(content, step));
  if (report.error) throw new Error(report.error.message);
  if (report.recordsWritten === 0) return report.recordsDirty > 0 ? DIRTY : DROPPED;
  const { v, other } = JSON.parse(textsIn(out)[0].replace(/:(-?\d{16,})/, ':"$1n"'));
  expect(other).toBe('kept');
  return v;
}

test.each([
  [['dx_substr', 0, '1', '2'], 'abcd', 'bc'],
  [['dx_substr', 0, '1', '99'], 'a成都', '成都'],
  [['dx_substr', 0, '0', '100'], 'x'.repeat(200), 'x'.repeat(100)],
  [['dx_substr', 0, '4', '1'], 'abcd', ''],
  [['dx_substr', 0, '5', '1'], 'abcd', DIRTY],
  [['dx_substr', 0, '3', '1'], '成都', DIRTY],
  [['dx_substr', 0, '0', '1'], null, null],
  [['dx_substr', 0, '2', '2'], '😀😁', '😁'],
  [['dx_substr', 0, '0', '1'], '😀', DIRTY],
  [['dx_substr', 0, '0', '7'], '2024-02-29T10:00:00', '2024-02', 'date'],
  [['dx_replace', 0, '1', '2', '***'], 'abcd', 'a***d'],
  [['dx_replace', 0, '2', '9', ''], 'abcd', 'ab'],
  [['dx_replace', 0, '5', '1', 'x'], 'abcd', DIRTY],
  [['dx_pad', 0, 'l', '6', 'xy'], 'abc', 'xyxabc'],
  [['dx_pad', 0, 'r', '4', ' '], 12, '12  ', 'long'],
  [['dx_pad', 0, 'l', '2', '0'], 'abc', 'ab'],
  [['dx_pad', 0, 'r', '3', 'ab'], null, 'aba'],
  [['dx_pad', 0, 'r', '3', '🚚'], null, DIRTY],
  [['dx_digest', 0, 'MD5', 'toUpperCase'], 'abc', '900150983CD24FB0D6963F7D28E17F72'],
  [['dx_digest', 0, 'sha1', 'toLowerCase'], null, 'da39a3ee5e6b4b0d3255bfef95601890afd80709'],
  [['dx_map', 0, '+', '0.2'], '0.10', '0.30'],
  [['dx_map', 0, '-', '1'], '9007199254740994', '9007199254740993', 'long'],
  [['dx_map', 0, '*', '-1.5'], '0.5', '-0.75'],
  [['dx_map', 0, '/', '3'], '-2', '-0.67'],
  [['dx_map', 0, '/', '4'], '1.0', '0.3'],
  [['dx_map', 0, '%', '2'], '-7.5', '-1.5'],
  [['dx_map', 0, '^', '2'], '1.5e1', '225'],
  [['dx_map', 0, '+', '1'], 'one', DIRTY],
  [['dx_filter', 0, 'like', 'a.c'], 'abc', DROPPED],
  [['dx_filter', 0, 'like', 'b'], 'abc', 'abc'],
  [['dx_filter', 0, 'not like', 'a.*'], 'xa', DROPPED],
  [['dx_filter', 0, '=', ''], '', DROPPED],
  [['dx_filter', 0, '=', ''], ' ', ' '],
  [['dx_filter', 0, '=', ''], null, null],
  [['dx_filter', 0, '>', '9'], '10', '10'],
  [['dx_filter', 0, '>', '9'], 10, DROPPED, 'long'],
  [['dx_filter', 0, '=', '9007199254740992'], '9007199254740993', '9007199254740993n', 'long'],
  [['dx_filter', 0, '==', '1.5'], '1.50', DROPPED, 'double'],
  [['dx_filter', 0, '<', '1000'], '1970-01-01 00:00:00.5', DROPPED, 'date'],
  [['dx_filter', 0, '>=', '1000'], '1970-01-01 00:00:00', '1970-01-01 00:00:00', 'date'],
  [['dx_filter', 0, '=', 'true'], true, DROPPED, 'bool'],
  [['dx_filter', 0, 'not like', 'x'], null, DROPPED],
  [['dx_filter', 0, '=', 'null'], null, DROPPED, 'long'],
  [['dx_filter', 0, '!=', '1'], null, DROPPED, 'long'],
  [['dx_filter', 0, '!=', 'null'], null, null],
  [['dx_filter', 0, '<=', '1'], null, null, 'long'],
  [
    ['dx_js', 'record.setColumn(0, new LongColumn(record.getColumn(0).asLong() * 2)); return record;'],
    '21',
    42,
  ],
  [
    ['dx_js', "record.set('v', record.get('v') + 1n); return record;"],
    '9007199254740992',
    '9007199254740993n',
    'long',
  ],
  [
    ['dx_js', 'record.set(0, record.getColumn(0).asDouble() + 1); return record;'],
    '9007199254740993',
    DIRTY,
    'long',
  ],
  [
    ['dx_js', 'record.setColumn(0, new StringColumn(md5(record.get(0)))); return record;'],
    '',
    'd41d8cd98f00b204e9800998ecf8427e',
  ],
  [
    ['dx_js', 'record.set(0, record.getColumn(0).asDate()); return record;'],
    '2024-02-29 10:00:00',
    '2024-02-29T10:00:00Z',
    'date',
  ],
  [['dx_js', 'record.set(0, record.get(0).trim()); return record;'], null, DIRTY],
  [['dx_js', 'record.set(0, record.get(0).size); return record;'], 'x', DIRTY],
  [
    ['dx_js', 'record.set(0, new DoubleColumn(-record.getColumn(0).asDouble())); return record;'],
    '0',
    -0,
    'double',
  ],
  [['dx_js', 'record.set(0, record.get(0)); return record;'], '1.5', 1.5, 'double'],
  [
    ['dx_js', 'record.set(0, record.getColumn(0).asDouble()); return record;'],
    '0.1234567890123456789',
    DIRTY,
    'double',
  ],
  [
    ['dx_js', 'record.set(0, record.getColumn(0).asDate()); return record;'],
    '2024-02-29 10:00:00.123456',
    '2024-02-29T10:00:00.123456Z',
    'date',
  ],
  [['dx_js', 'return null;'], 'x', DROPPED],
])('%j turns %j into %s', async (step, value, expected, type) => {
  expect(await transform(step, value, type)).toBe(expected);
});

test.each([
  [['dx_substr', 0, '-1', '2'], 'paras must be a start and a length'],
  [['dx_substr', 0, '1'], 'paras must have at least 2'],
  [['dx_substr', 2, '0', '1'], 'columnIndex is 2, but the rows have 2'],
  [['dx_pad', 0, 'l', '3', ''], 'paras must be'],
  [['dx_map', 0, '/', '0.0'], 'no divisor of 0'],
  [['dx_filter', 0, 'like', '('], 'not a regular expression'],
  [['dx_filter', 0, '>', 'many'], 'an operator and a number'],
  [['dx_js', 'return record +'], 'the code is not JavaScript'],
  [
    ['dx_groovy', 'Column c = record.getColumn(0); return record;'],
    '{"name":"dx_js","parameter":{"code":"let c = record.getColumn(0); return record;"}}',
  ],
  [['dx_sub', 0], 'dx_substr'],
])('%j fails before anything is written', async (step, message) => {
  const target = await sqliteTarget();
  await target.db.run("insert into t values (0, 'é😀 0')");
  const reader = fileReader(folderWith({ a: rows(0, 2) }), {
    column: [{ index: 0, type: 'long' }, { index: 1 }],
  });
  const report = await runJob(
    withSteps(job({ reader, writer: target.writer({ preSql: ['delete from t'] }) }), step),
  );
  expect(report.error.message).toContain(message);
  await target.expectAll(1);
});

test.each([
  ['record.get(0);', 'return record'],
  ['return recrod;', 'recrod is not defined'],
  ["record.get('w'); return record;", 'there is no column "w"'],
])('the code %j fails the job', async (code, message) => {
  await expect(transform(['dx_js', code], 'x')).rejects.toThrow(message);
});

test("steps run in order, and are counted in DataX's words", async () => {
  const dirtyFile = join(tempDir(), 'dirty');
  const content = job({
    reader: fileReader(folderWith({ a: 'drop\nx\nkeep\n' })),
    writer: { name: 'streamwriter' },
    setting: { dirtyFile, errorLimit: { record: 1 } },
  });
  withSteps(content, ['dx_filter', 0, '=', 'drop'], ['dx_substr', 0, '2', '2'], ['dx_pad', 0, 'l', '3', '_']);
  const result = await runDatax(content, { args: ['--summary', 'datax'] });
  expect(result.stdout).toContain('\n_ep\n');
  expect(result.stdout).toMatch(
    /s \| Transfermor Success 2 records \| Transformer Error 1 records \| Transformer Filter 1 records \| Transformer usedTime [\d.]+s \| Percentage/,
  );
  expect(result.stdout).toMatch(/Transformer过滤记录总数 +: +1\n/);
  expect(result.report).toMatchObject({
    recordsRead: 2,
    recordsWritten: 1,
    dirtySamples: [{ origin: { line: 2 } }],
  });
});

test('a column that a script adds gets into a created table', async () => {
  const db = createSqliteDatabase();
  const content = job({
    reader: fileReader(folderWith({ a: 'ab\n' })),
    writer: db.writer({ table: 't', createTable: true, column: ['text', 'size'] }),
  });
  await runJob(
    withSteps(content, ['dx_js', 'record.addColumn(new LongColumn(record.get(0).length)); return record;']),
  );
  expect(await db.query('select text, size from t')).toEqual([['ab', 2n]]);
});

test.each([false, true])('a filtered spool resumes exactly, with a file channel: %s', async (isBuffered) => {
  const [spool, target, channel] = [folderWith({ a: rows(0, 4000) }), await sqliteTarget(), newChannel()];
  const load = (setting) => {
    const content = withSteps(spoolJob(spool, target.writer(), { commitCount: 100 }, setting), [
      'dx_filter',
      0,
      'like',
      '.*[1-9]',
    ]);
    return isBuffered ? channel.on(content) : content;
  };
  const run = startDatax(load(paced(isBuffered ? 2000 : 200)));
  await target.waitForRows();
  expect(await kill(run)).toBe(true);
  expectExit(await runDatax(load()));
  expect(await target.ids()).toEqual(range(0, 400).map((id) => id * 10));
});

test('a step for each of many columns keeps every value, and holds few tables of offsets', async () => {
  const [width, out] = [300, tempDir()];
  const lines = (show) =>
    range(0, 1000)
      .map(
        (row) =>
          `${range(0, width)
            .map((column) => show((row + column) % 97))
            .join()}\n`,
      )
      .join('');
  const content = withSteps(
    job({
      reader: fileReader(folderWith({ a: lines(String) })),
      writer: fileWriter(out, { fileFormat: 'csv' }),
    }),
    ...range(0, width).map((column) => ['dx_pad', column, 'l', '3', '0']),
  );
  const before = process.memoryUsage().arrayBuffers;
  let most = 0;
  const report = await runJob(content, {
    onLog: () => (most = Math.max(most, process.memoryUsage().arrayBuffers)),
  });
  expect(report.error).toBeNull();
  expect(textsIn(out)).toEqual([lines((value) => String(value).padStart(3, '0'))]);
  expect(most - before).toBeLessThan(100 << 20);
});

test('dx_js finds each of thousands of columns by its name', async () => {
  const [names, out] = [range(0, 4096).map((column) => `c${column}`), tempDir()];
  const reader = fileReader(folderWith({ a: `${names.join()}\n${range(0, 4096).join()}\n` }), {
    skipHeader: true,
  });
  const code =
    "for (let i = 0; i < 4096; i++) record.set('c' + i, 'c' + record.get('c' + i)); return record;";
  await runJob(withSteps(job({ reader, writer: fileWriter(out, { fileFormat: 'csv' }) }), ['dx_js', code]));
  expect(textsIn(out)).toEqual([`${names.join()}\n`]);
});

/** The first column of what becomes of these values, each beside its index. */
async function transformAll(step, values, type) {
  const out = tempDir();
  const lines = values.map((v, n) => JSON.stringify({ v, n })).join('\n');
  const column = [{ name: 'v', type }, { name: 'n' }];
  const reader = fileReader(folderWith({ a: lines }), { fileFormat: 'jsonl', column });
  const writer = fileWriter(out, { fileFormat: 'jsonl' });
  const report = await runJob(
    withSteps(job({ reader, writer, setting: { errorLimit: { percentage: 1 } } }), step),
  );
  expect(report.error).toBeNull();
  return textsIn(out).flatMap((text) =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line)),
  );
}

test.each([
  [['dx_substr', 0, '2', '129'], (text) => text.length >= 2 && text.slice(2, 131)],
  [['dx_replace', 0, '3', '2', 'é*'], (text) => text.length >= 3 && `${text.slice(0, 3)}é*${text.slice(5)}`],
  [['dx_pad', 0, 'l', '128', 'xyz'], (text) => text.padStart(128, 'xyz').slice(0, 128)],
  [['dx_pad', 0, 'r', '129', '.'], (text) => text.padEnd(129, '.').slice(0, 129)],
  [['dx_pad', 0, 'r', '6', '都'], (text) => text.padEnd(6, '都').slice(0, 6)],
  [['dx_js', "record.set(0, record.get(0) + '!'); return record;"], (text) => `${text}!`],
])('%j agrees with a string on text of each length, wherever ASCII ends', async (step, expected) => {
  const texts = [...Array(140).keys()].flatMap((length) => {
    const ascii = 'abcdefghijklmnopq'.repeat(9).slice(0, length);
    return [ascii, ...[0, 2, 4, 6, length].map((at) => `${ascii.slice(0, at)}成${ascii.slice(at)}`)];
  });
  const found = await transformAll(step, texts, 'string');
  expect(found.map(({ v }) => v)).toEqual(texts.map(expected).filter((text) => text !== false));
});

test('dx_filter tells numbers apart that have the same float', async () => {
  const numbers = [
    '0.1',
    '0.10000000000000000001',
    '0.09999999999999999999',
    '1e-1',
    '0.2',
    '-5',
    '1e400',
    '0.100',
  ];
  const kept = await transformAll(['dx_filter', 0, '<=', '0.1'], numbers, 'double');
  expect(kept.map(({ n }) => Number(n))).toEqual([1, 4, 6]);
});
