import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { literal, parquetOf, queryFile } from '../../support/duckdb.js';
import { SEED, write } from '../files/helpers.js';
import { MANY_ROWS, PARQUET, readParquet, TYPES, writeParquet } from './helpers.js';

const inOneColumn = (values) => values.map((value) => [value]);
const declared = (type) => ({ column: [{ name: 'c0', type }] });
const textsIn = async (bytes) => (await queryFile(bytes, 'select c0::varchar from FILE')).flat();

async function expectBothRead(type, column, values) {
  const { bytes, dirty } = await writeParquet(inOneColumn([null, ...values]), [column]);
  expect(dirty).toEqual([]);
  const expected = `select unnest([${['null', ...values.map(literal)]}])::${type}::varchar`;
  expect(await textsIn(bytes)).toEqual((await queryFile(bytes, expected)).flat());
  expect(await queryFile(bytes, 'select distinct typeof(c0) from FILE')).toEqual([[type]]);
  return (await readParquet(bytes)).rows.slice(1).map(String);
}

test.each(TYPES)('DuckDB and we read each %s as it was written', async (type, column, values) => {
  expect(await expectBothRead(type, column, values)).toEqual(values);
});

const scaled = (unscaled, scale) =>
  String(unscaled).replace(/\d+/, (digits) =>
    digits.padStart(scale + 1, '0').replace(new RegExp(`\\d{${scale}}$`), '.$&'),
  );
const decimals = (precision, scale) =>
  fc
    .integer({ min: 1, max: precision })
    .chain((digits) => fc.bigInt(1n - 10n ** BigInt(digits), 10n ** BigInt(digits) - 1n))
    .map((unscaled) => scaled(unscaled, scale));
const timestamps = fc
  .tuple(
    fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true }),
    fc.nat(8),
  )
  .map(([date, digit]) => `${date.toISOString().slice(0, -1).replace('T', ' ')}07${digit + 1}`);

test.each([
  ['BIGINT', { type: 'long' }, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String)],
  ['DECIMAL(18,4)', { type: 'double', precision: 18, scale: 4 }, decimals(18, 4)],
  ['DECIMAL(38,9)', { type: 'double', precision: 38, scale: 9 }, decimals(38, 9)],
  [
    'DOUBLE',
    { type: 'double' },
    fc.oneof(fc.double(), decimals(19, 9).map(Number), decimals(9, 3).map(Number)).map(String),
  ],
  ['TIMESTAMP', { type: 'date', temporal: 'datetime', scale: 6 }, timestamps],
])('and any %s', async (type, column, arbitrary) => {
  const values = fc.sample(arbitrary, { seed: SEED, numRuns: 1000 });
  expect(await expectBothRead(type, column, values)).toEqual(values);
});

test('and bytes', async () => {
  const { bytes } = await writeParquet([[Buffer.of(0, 255, 128)], [Buffer.of()], [null]], ['bytes']);
  expect(await queryFile(bytes, 'select hex(c0) from FILE')).toEqual([['00FF80'], [''], [null]]);
});

test.each([
  [undefined, 'SNAPPY'],
  ['none', 'UNCOMPRESSED'],
  ['gzip', 'GZIP'],
  ['zstd', 'ZSTD'],
])('compress %s gives pages in %s', async (compress, codec) => {
  const { rows, schemas } = await readParquet(await parquetOf(MANY_ROWS));
  const { bytes } = await writeParquet(rows, schemas[0], { compress });
  expect(await queryFile(bytes, 'select distinct compression from parquet_metadata(FILE)')).toEqual([
    [codec],
  ]);
  const differing = `(from FILE except all ${MANY_ROWS}) union all (${MANY_ROWS} except all from FILE)`;
  expect(await queryFile(bytes, differing)).toEqual([]);
});

describe("Hive's timestamp", () => {
  const wallClock = { type: 'date', temporal: 'datetime', scale: 9 };
  const values = ['1500-01-01 00:00:00', '1969-12-31 23:59:59.999999', '9999-12-31 23:59:59.123456789'];

  test('is INT96, and keeps nanoseconds and far years', async () => {
    const asItIs = { parquetUtcTimestamp: true };
    const { bytes } = await writeParquet(inOneColumn(values), [wallClock], {
      ...declared('TIMESTAMP'),
      ...asItIs,
    });
    expect(await queryFile(bytes, "select type from parquet_schema(FILE) where name = 'c0'")).toEqual([
      ['INT96'],
    ]);
    // DuckDB stops at microseconds.
    expect(await textsIn(bytes)).toEqual(values.map((value) => value.slice(0, 26)));
    expect(await readParquet(bytes, asItIs)).toMatchObject({
      rows: inOneColumn(values),
      schemas: [[wallClock]],
    });
  });

  test('is otherwise an instant in UTC', async () => {
    const { bytes } = await writeParquet([['2024-07-01 20:00:00.5']], [wallClock], declared('timestamp'));
    expect(await textsIn(bytes)).toEqual(['2024-07-02 02:00:00.5']);
    expect((await readParquet(bytes)).schemas).toMatchObject([[{ temporal: 'instant' }]]);
  });
});

test.each([
  ['9223372036854775808', 'long', {}, 'not between'],
  ['0.12345678901234567890', 'double', {}, '"round": true'],
  ['1e400', 'double', {}, 'too large'],
  ['2024-01-01 00:00:00.1234567', { type: 'date', temporal: 'datetime' }, {}, '"round": true'],
  ['2263-01-01 00:00:00', { type: 'date', temporal: 'datetime', scale: 9 }, {}, '1677 to 2262'],
  ['2023-02-30', { type: 'date', temporal: 'date' }, {}, 'not a real date'],
  ['-01:00:00', { type: 'date', temporal: 'time' }, {}, 'not within one day'],
  ['128', 'long', declared('tinyint'), 'not between -128 and 127'],
  ['999.995', 'double', declared('decimal(5,2)'), 'does not fit decimal(5,2)'],
  ['NaN', 'double', declared('decimal(5,2)'), 'not a number'],
  ['abcd', 'string', declared('varchar(3)'), 'longer than 3'],
  [null, 'long', { parquetSchema: 'message m { required int64 c0; }' }, 'cannot be NULL'],
])('%s is dirty where it does not fit', async (value, column, options, reason) => {
  const { bytes, dirty } = await writeParquet([[value]], [column], options);
  expect(dirty).toMatchObject([{ reason: expect.stringContaining(reason) }]);
  expect(await textsIn(bytes)).toEqual([]);
});

test.each([
  ['decimal(5,2)', 'double', '-2e1', '1.005', ['-20.00', '1.01']],
  ['decimal', 'string', '0.5000', '0.0049', ['0.50', '0.00']],
  ['float', 'double', '0.1', '0.123456789', ['0.1', '0.12345679']],
  ['double', 'long', '9007199254740992', '9007199254740993', Array(2).fill('9007199254740992.0')],
  [
    'time',
    { type: 'date', temporal: 'time' },
    '01:02:03.1000000',
    '01:02:03.1234567',
    ['01:02:03.1', '01:02:03.123456'],
  ],
])('a declared %s rounds only if the job says so', async (type, column, held, finer, texts) => {
  const strict = await writeParquet([[held], [finer]], [column], declared(type));
  expect(strict.dirty).toMatchObject([{ row: 1, reason: expect.stringContaining('"round": true') }]);
  expect(await textsIn(strict.bytes)).toEqual([texts[0]]);
  const rounded = await writeParquet([[held], [finer]], [column], { ...declared(type), round: true });
  expect(await textsIn(rounded.bytes)).toEqual(texts);
});

test.each([{}, declared('timestamp')])(
  'under %j, 0000-00-00 is dirty unless the source lets it be NULL',
  async (options) => {
    const zero = (zeroDateIsNull) =>
      writeParquet([['0000-00-00 00:00:00']], [{ type: 'date', zeroDateIsNull }], options);
    expect((await zero(false)).dirty).toMatchObject([{ reason: expect.stringContaining('convertToNull') }]);
    expect(await textsIn((await zero(true)).bytes)).toEqual([null]);
  },
);

test.each([
  [{ type: 'double', precision: 77, scale: 0 }, '9'.repeat(77)],
  [{ type: 'double', precision: 39, scale: 30 }, `123456789.${'1'.repeat(30)}`],
  [{ type: 'double', precision: 2, scale: -37 }, `12${'0'.repeat(37)}`],
  [{ type: 'long', precision: 39 }, '9'.repeat(39)],
])('a number of over 38 digits, %j, is written as text', async (column, value) => {
  const { bytes } = await writeParquet([[value]], [column]);
  expect(await queryFile(bytes, 'select c0, typeof(c0) from FILE')).toEqual([[value, 'VARCHAR']]);
});

test('parquetSchema gives names and types', async () => {
  const parquetSchema =
    'message m { optional binary a (UTF8); optional fixed_len_byte_array(16) b (DECIMAL(20, 3)); }';
  const { bytes } = await writeParquet([['x', '1.5']], undefined, { parquetSchema });
  expect(await queryFile(bytes, 'select a, b, typeof(b) from FILE')).toEqual([
    ['x', '1.500', 'DECIMAL(20,3)'],
  ]);
});

test.each([
  [{ compress: 'bzip2' }, 'Use snappy, gzip, zstd or none'],
  [declared('array<int>'), 'Use one of tinyint'],
  [{ parquetSchema: 'message m { repeated int32 a; }' }, 'Only flat columns'],
  [{ header: ['a', 'b'] }, 'header'],
])('%j is refused', async (options, message) => {
  await expect(writeParquet([['x']], undefined, options)).rejects.toThrow(message);
});

describe('dictionaries', () => {
  /** Each column's value for a row, and whether its chunk has a dictionary. */
  const COLUMNS = {
    one: ['long', () => '7', true],
    few: ['long', (row) => (row % 9 ? String((row * 7919) % 257) : null), true],
    late: ['long', (row) => (row < 70_000 ? null : String(row % 2)), true],
    fillsUp: ['long', (row) => String(row < 70_000 ? row % 100 : row), true],
    distinct: ['long', String, false],
    nothing: ['long', () => null, false],
    flag: ['bool', (row) => String(row % 3 === 0), false],
    wide: [
      { type: 'double', precision: 30, scale: 1 },
      (row) => `${row % 50}${'0'.repeat(25)}.5`.replace(/^0+/, '0'),
      true,
    ],
    alike: ['string', (row) => (row % 5 ? `${'x'.repeat(row % 20)}${row % 33}${'y'.repeat(8)}` : ''), true],
    growsLong: ['string', (row) => (row < 70_000 ? 'a' : `${row % 9000}`.padEnd(40)), true],
  };

  test('hold the values of a column while those are few, and plain pages follow', async () => {
    const columns = Object.values(COLUMNS);
    const rows = Array.from({ length: 150_001 }, (_, row) => columns.map(([, valueOf]) => valueOf(row)));
    const { bytes } = await write(
      rows,
      PARQUET,
      columns.map(([type]) => type),
      9001,
    );
    const chunks = await queryFile(
      bytes,
      'select dictionary_page_offset > 0 is true from parquet_metadata(FILE)',
    );
    expect(chunks.flat()).toEqual(columns.map(([, , hasDictionary]) => String(hasDictionary)));
    const textOf = (all) => all.map((row) => row.map(String).join()).join('\n');
    expect(textOf(await queryFile(bytes, 'from FILE')) === textOf(rows)).toBe(true);
    expect(textOf((await readParquet(bytes)).rows) === textOf(rows)).toBe(true);
  });
});
