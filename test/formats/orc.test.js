import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { encode } from '../../plugins/formats/common/protobuf.ts';
import { FOOTER, MAGIC, POSTSCRIPT } from '../../plugins/formats/orc/messages.js';
import { Bookmark } from '../../src/sdk/files/read/bookmark.js';
import { expectExit } from '../checkpoint/helpers.js';
import { fileReader, fileWriter, folderWith } from '../files/helpers.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { hasArrow, orcOf, rowsInOrc } from '../support/orc/arrow.js';
import { HADOOP, hadoopClasspath } from '../support/servers/hadoop-jars.js';
import { orSkip } from '../support/servers/installations.js';
import { mavenClasspath, runJava } from '../support/servers/maven.js';
import { collect, memoryFiles, read, write } from '../unit/files/helpers.js';
import { TYPES } from '../unit/parquet/helpers.js';

const ORC = { fileFormat: 'orc' };
const SUPPORT = join(import.meta.dirname, '../support/orc');
const jarsOf = (name, pom) =>
  orSkip(HADOOP, async () =>
    [await hadoopClasspath(), await mavenClasspath(name, join(SUPPORT, pom))].join(':'),
  );
const JARS = {
  'ORC 1.9': await jarsOf('orc', 'pom.xml'),
  'Hive 2.1': await jarsOf('hive-orc', 'hive-2.pom.xml'),
};
const runWith = (reader, program, ...args) => runJava(JARS[reader], join(SUPPORT, program), ...args);
const readOrc = (bytes, name = 'in.orc') => read(bytes, ORC, { name });

const DATETIME = { type: 'date', temporal: 'datetime', scale: 9 };
const LONG = { type: 'long', bits: 64 };
const TIMES = [
  '1969-12-31 23:59:58.5',
  '1900-01-01 00:00:00.000000001',
  '2024-03-10 02:30:00.12',
  '2015-01-01 00:00:00',
];
/** pyarrow's type, ours, and each row's value. */
const COLUMNS = [
  ['int64', LONG, (i) => (i % 700 < 300 ? i * 3 : (i * i) % 97 === 1 ? 2n ** 63n - 1n : (i * 7919) % 50)],
  ['int64', LONG, (i) => (i % 90 === 0 ? 2 ** 40 + i : ((i * 7919) % 200) - 100)],
  ['int8', { type: 'long', bits: 8 }, (i) => ((i >> (i % 4)) % 256) - 128],
  ['int32', { type: 'long', bits: 32 }, (i) => -((i * i) >> 3) - 1],
  ['bool', { type: 'bool' }, (i) => i % 3 === 0],
  ['double', { type: 'double', float: 64 }, (i) => i / 8],
  [
    'decimal[38,2]',
    { type: 'double', precision: 38, scale: 2 },
    (i) => `${i % 2 ? '-' : ''}${'9'.repeat((i % 36) + 1)}.10`,
  ],
  ['string', { type: 'string' }, (i) => ['é', '', 'sent', '😀'][i % 4]],
  // Its dictionary is given up in the middle of the stripe.
  ['string', { type: 'string' }, (i) => `${i < 9000 ? i % 9 : i}`.padEnd(60, '.')],
  ['date32', { type: 'date', temporal: 'date' }, (i) => ['0001-01-01', '1582-10-10', '9999-12-31'][i % 3]],
  ['timestamp[ns]', DATETIME, (i) => TIMES[i % 4]],
  ['string', { type: 'string' }, () => null],
];
const ROWS = Array.from({ length: 20_001 }, (_, i) =>
  COLUMNS.map(([, , valueOf], at) =>
    at > 1 && (i + at) % 11 === 0 ? null : (valueOf(i)?.toString() ?? null),
  ),
);
const [ARROW_TYPES, OUR_TYPES] = [0, 1].map((part) => COLUMNS.map((column) => column[part]));
const linesOf = (rows) => rows.map((row) => JSON.stringify(row));

describe.skipIf(!hasArrow)('with pyarrow', () => {
  test.each([
    ['uncompressed', '0.11', 0],
    ['zlib', '0.12', 1],
    ['snappy', '0.11', 1],
    ['zstd', '0.12', 0],
    ['lz4', '0.12', 0.5],
  ])('its %s file of version %s is read, also stripe by stripe', async (compression, version, share) => {
    const options = {
      compression,
      file_version: version,
      dictionary_key_size_threshold: share,
      stripe_size: 30_000,
    };
    const { texts, files } = await memoryFiles({ a: await orcOf(ROWS, ARROW_TYPES, options) }, ORC);
    const ranges = await texts.divide(files[0], 3);
    expect(ranges.length).toBeGreaterThan(1);
    expect(linesOf((await collect(texts, files[0], ranges)).rows)).toEqual(linesOf(ROWS));
  });

  test.each(['none', 'zlib', 'snappy', 'zstd', 'lz4'])('it reads our %s file', async (compress) => {
    const { bytes } = await write(ROWS, { ...ORC, compress }, OUR_TYPES, 1003);
    expect(linesOf(await rowsInOrc(bytes))).toEqual(linesOf(ROWS));
  });

  test('a job goes on from a position within or between stripes', async () => {
    const { texts, files } = await memoryFiles(
      { a: await orcOf(ROWS, ARROW_TYPES, { stripe_size: 30_000 }) },
      ORC,
    );
    let done = 0;
    for await (const { rowCount, position } of texts.read(
      files[0],
      () => {},
      undefined,
      await Bookmark.create(undefined, 700),
    )) {
      done += rowCount;
      const rest = texts.read(files[0], () => {}, undefined, await Bookmark.create(position, 1));
      expect((await rest.next()).value?.row(0)).toEqual(ROWS[done]);
      await rest.return();
    }
    expect(done).toBe(ROWS.length);
  });

  test('nested values are JSON', async () => {
    const rows = [['{"l":[9007199254740993,null],"m":{"1":"é\\"","2":null}}'], [null], ['{"l":[],"m":{}}']];
    expect((await readOrc(await orcOf(rows, ['nested']))).rows).toEqual(rows);
  });

  test('it reads a single file that was joined from parts', async () => {
    const to = tempDir();
    const reader = fileReader(folderWith({ a: '1\n2\n', b: '3\n' }));
    const writer = fileWriter(to, { ...ORC, singleFile: true });
    expectExit(await runDatax(job({ reader, writer, setting: { speed: { channel: 2 } } })));
    expect(await rowsInOrc(readFileSync(join(to, readdirSync(to)[0])))).toEqual([['1'], ['2'], ['3']]);
  });
});

describe.skipIf(!JARS['ORC 1.9'])('with Java', () => {
  test.each(Object.keys(JARS))('%s counts our rows, and no filter makes it skip one', async (reader) => {
    const rows = [
      ['1', 'a', '2024-03-10 02:30:00.000000001'],
      ['2', null, '1969-01-01 00:00:00.5'],
    ];
    const folder = folderWith({ ours: (await write(rows, ORC, [LONG, 'string', DATETIME])).bytes });
    const printed = await runWith(reader, 'Reading.java', join(folder, 'ours'));
    expect(printed).toContain('2 rows, 1 in c1');
    const lines = rows.map((row) => `row ${row.map(String).join(' ')}`);
    expect(printed.match(/^row .*/gm)).toEqual(Array(4).fill(lines).flat());
  });

  test('its zone, both calendars, short decimals, padding and unions are read', async () => {
    const folder = tempDir();
    const rows = [
      ['1988-07-01 12:00:00.123456789', '2024-02-29', '1.500'],
      ['1969-12-31 23:59:59.5', '1000-01-01', '-12345678901234567.001'],
      ['1850-01-01 00:00:00', '1582-10-04', '0.000'],
      ['0001-01-02 00:00:00', '0001-01-01', '100.000'],
    ];
    await runWith('ORC 1.9', 'Writing.java', folder, ...rows.flat());
    const expected = rows.map((row, i) => [
      ...row,
      'é  ',
      JSON.stringify({ tag: i % 2, value: i % 2 ? 'x' : i }),
    ]);
    for (const calendar of ['hybrid', 'gregorian'])
      expect((await readOrc(readFileSync(join(folder, calendar)))).rows, calendar).toEqual(expected);
  });
});

test("a file's streams are read into the memory of the file before it", async () => {
  const rows = Array.from({ length: 4000 }, (_, i) => [`${i}`.padEnd(2000, '.')]);
  const { texts, files } = await memoryFiles(
    { a: (await write(rows, { ...ORC, compress: 'none' })).bytes },
    ORC,
  );
  await collect(texts, files[0]);
  const allocate = vi.spyOn(Buffer, 'allocUnsafeSlow');
  onTestFinished(() => allocate.mockRestore());
  expect((await collect(texts, files[0])).rows).toEqual(rows);
  // Its window has 1 MiB, and a run of its cells half of that.
  expect(allocate.mock.calls.filter(([size]) => size >= 1 << 20)).toEqual([]);
});

test.each(TYPES.filter(([name]) => name !== 'FLOAT'))(
  'the edges of %s read back',
  async (_, type, values) => {
    const rows = values.filter((value) => !value.startsWith('1969-12-31 ')).map((value) => [value]);
    expect((await readOrc((await write(rows, ORC, [type])).bytes)).rows).toEqual(rows);
  },
);

test('a time that ORC would move by a second is dirty', async () => {
  const rows = [['1969-12-31 23:59:59.001'], ['1969-12-31 23:59:59.000999']];
  const { bytes, dirty } = await write(rows, ORC, [DATETIME]);
  expect(dirty).toMatchObject([{ row: 0, reason: expect.stringContaining('a second late') }]);
  expect((await readOrc(bytes)).rows).toEqual([rows[1]]);
});

test.each([
  ['it is encrypted', { encryption: {} }, {}],
  ['transactional Hive table', { metadata: [{ name: 'hive.acid.key.index' }] }, {}],
  ['the codec LZO is not supported', {}, { codec: 3 }],
  ['version 1.9999 of the format', {}, { version: [1, 9999] }],
  ['its schema is damaged', { types: [{ kind: 10, subtypes: [0] }] }, {}],
  ['a stripe lies outside the file', { stripes: [{ offset: 3, dataLength: 2 ** 40 }] }, {}],
])('a tail is refused with "%s"', async (message, inFooter, inPostscript) => {
  const footer = encode(FOOTER, { types: [{ kind: 12 }], ...inFooter });
  const postscript = encode(POSTSCRIPT, { footerLength: footer.length, magic: 'ORC', ...inPostscript });
  await expect(
    readOrc(Buffer.concat([MAGIC, footer, postscript, Buffer.of(postscript.length)])),
  ).rejects.toThrow(message);
});

test('transactional tables and cut files are refused by name', async () => {
  const header = ['operation', 'originalTransaction', 'bucket', 'rowId', 'currentTransaction', 'row'];
  await expect(readOrc((await write([header], { ...ORC, header })).bytes)).rejects.toThrow(
    'transactional Hive',
  );
  const { bytes } = await write([['a']], ORC);
  await expect(readOrc(bytes, 't/delta_0000001_0000001_0000/0_0')).rejects.toThrow('transactional Hive');
  for (let size = 1; size < bytes.length; size++)
    await expect(readOrc(bytes.subarray(0, size))).rejects.toThrow('in.orc cannot be read as ORC');
});

test("hdfswriter and hdfsreader take DataX's keys, beside a file without rows or columns", async () => {
  const path = folderWith({ empty: (await write([], ORC, [])).bytes });
  const shared = { defaultFS: 'file:///', path, fileType: 'ORC', fieldDelimiter: '\t' };
  const column = [
    { name: 'id', type: 'INT' },
    { name: 'at', type: 'TIMESTAMP' },
  ];
  const parameter = { ...shared, column, fileName: 'part', writeMode: 'append', compress: 'NONE' };
  const from = fileReader(folderWith({ a: '7,2024-02-29 23:30:00\n' }));
  expectExit(await runDatax(job({ reader: from, writer: { name: 'hdfswriter', parameter } })));
  const chosen = [
    { index: 1, type: 'string' },
    { index: 0, type: 'long' },
  ];
  const reader = { name: 'hdfsreader', parameter: { ...shared, column: chosen, skipEmptyOrcFile: true } };
  const { stdout, stderr } = await runDatax(job({ reader, writer: { name: 'streamwriter' } }), {
    args: ['-q'],
  });
  expect(stdout, stderr).toBe('2024-02-29 23:30:00\t7\n');
});
