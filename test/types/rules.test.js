// Which type each kind of column gets in each target, and that its values come back.

import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { literal, query } from '../support/duckdb.js';
import { csvOf, DATABASES, workIn } from './helpers.js';

const ONLY_TEXT = [
  ...[
    '007',
    '-01',
    '00.5',
    '+1',
    '-0',
    ' 1',
    '1 ',
    '"1,000"',
    '""',
    '-',
    '.5',
    '5.',
    '1.2.3',
    '0x1F',
    '1_0',
    '１',
  ],
  ...[
    '1e5',
    '12E3',
    '1e+5',
    '1e-400',
    '1.5e+400',
    'NaN',
    '9223372036854775808',
    '-9223372036854775809',
    '1'.repeat(30),
  ],
  ...['true', '2024-02-29', '1-2', '1:2'],
].map((field) => ['1', field]);
const NO_DATES = [
  ...[
    '01/02/2024',
    '2023-02-29',
    '2024-04-31',
    '2024-13-01',
    '2024-00-10',
    '0000-00-00',
    '0000-01-01',
    '2024-1-2',
  ],
  ...[
    '10000-01-01',
    '-2024-01-01',
    '2024-01-01 ',
    '2024-01-01 10:00',
    '2024-01-01 24:00:00',
    '2024-01-01 23:59:60',
  ],
  ...[
    '2024-01-01 10:00:00.',
    '2024-01-01 10:00:00.1234567',
    '2024-01-01T10:00:00+02:00',
    '2024-01-01_10:00:00',
  ],
  ...[
    '2024-01-01T10:00:00+00:30',
    '2024-01-01T10:00:00Zx',
    '24:00:00',
    '10:00',
    '10:60:00',
    'TRUE',
    'True',
    'truee',
    't',
  ],
].map((field) => [field]);
const MIXED = [
  ['2024-01-01', '2024-01-01 10:00:00'],
  ['2024-01-01 10:00:00', '2024-01-01 10:00:00Z'],
  ['1.5', '1e5'],
  ['1.50', '2.5e-7'],
  [''],
];

/** Each has the fields, the type, and the types in targets that differ. `back` is how a copy prints the values, if not so. */
const CASES = [
  ...[...ONLY_TEXT, ...NO_DATES, ...MIXED].map((fields) => ({ fields, type: 'string' })),
  { fields: ['0', '1', '', '"12"'], type: 'long', back: ['0', '1', '', '12'] },
  { fields: ['9007199254740991', '-5'], type: 'long' },
  { fields: ['9223372036854775807', '-9223372036854775808'], type: 'long', jsonl: 'string' },
  { fields: ['1.50', '-0.05', '12.00'], type: 'decimal(15,2)', jsonl: 'double' },
  { fields: ['123456789012345678901234567890.12', '0.10'], type: 'decimal(38,2)', jsonl: 'string' },
  { fields: ['2.5', '3', '0.30000000000000004', '-1112.991442767603', '1.0000076293945312'], type: 'double' },
  { fields: ['2.5', '1.5e-7', '1e+21', '9.313225746154785e-10'], type: 'double', isRespelled: true },
  { fields: ['2.25', '3.0'], type: 'double', isRespelled: true },
  ...[
    ['1.50', '2.5'],
    ['1.0', '1'],
  ].map((fields) => ({ fields, type: 'string', PostgreSQL: 'decimal', SQLite: 'decimal' })),
  ...[
    ['9007199254740993', '0.5', 1],
    ['0.10000000000000001', '0.5', 17],
  ].map(([one, other, scale]) => ({
    fields: [one, other],
    type: `decimal(38,${scale})`,
    PostgreSQL: 'decimal',
    SQLite: 'decimal',
    jsonl: 'string',
    isRespelled: true,
  })),
  { fields: ['1.25', 'NaN', '-Infinity', '-0'], type: 'string', PostgreSQL: 'double', parquet: 'double' },
  { fields: ['true', 'false'], type: 'bool', mysqlBack: ['1', '0'] },
  { fields: ['2024-02-29', '0001-01-01', '1582-10-10', '9999-12-31'], type: 'dateOnly', jsonl: 'string' },
  { fields: ['00:00:00', '23:59:59.125'], type: 'time', jsonl: 'string' },
  {
    fields: ['2024-03-31 02:30:00', '9999-12-31T23:59:59.999999'],
    type: 'datetime',
    jsonl: 'string',
    back: ['2024-03-31 02:30:00', '9999-12-31 23:59:59.999999'],
  },
  {
    fields: ['2024-01-01T10:00:00Z', '2024-01-01 10:00:00+00', '2024-01-01T10:00:00.125+00:00'],
    type: 'instant',
    jsonl: 'string',
    isInstant: true,
  },
  { fields: ['1969-01-01T10:00:00Z'], type: 'instant', jsonl: 'string', MySQL: 'string', isInstant: true },
];

const named = (valueOf) => Object.fromEntries(CASES.map((one, index) => [`c${index}`, valueOf(one)]));
const ids = { id: ['1', '2', '3', '4', '5'] };
const CSV = csvOf({ ...ids, ...named(({ fields }) => fields) });
const cellsOf = (csv) =>
  parse(csv, { columns: true, cast: (value, { quoting }) => (value === '' && !quoting ? null : value) });
const withoutZeros = (number) => number.replace(/(\.\d*?)0+$/, '$1').replace(/\.$/, '');

function expectTypes(types, target) {
  for (const [index, one] of CASES.entries())
    expect(types[`c${index}`], one.fields.join(' ')).toBe(one[target] ?? one.type);
}

function expectValues(csv, target) {
  const [given, found] = [CSV, csv].map((text) => cellsOf(text).sort((a, b) => a.id - b.id));
  for (const [index, one] of CASES.entries()) {
    const type = one[target] ?? one.type;
    const back = (target === 'MySQL' && one.mysqlBack) || one.back;
    const meaning = (cell) => {
      if (cell === null || type === 'string') return cell;
      if (one.isInstant) return Date.parse(cell.replace(' ', 'T').replace(/\+00$/, 'Z'));
      if (one.isRespelled) return type === 'double' ? Number(cell) : withoutZeros(cell);
      // MySQL prints a column's every decimal of a second.
      return cell.includes(':') ? withoutZeros(cell) : cell;
    };
    const expected = given.map((row, at) =>
      back && type !== 'string' ? back[at] || null : row[`c${index}`],
    );
    expect(
      found.map((row) => meaning(row[`c${index}`])),
      one.fields.join(' '),
    ).toEqual(expected.map(meaning));
  }
}

const DECLARATIONS = {
  PostgreSQL: [
    "select data_type from information_schema.columns where table_name = 'a' order by ordinal_position",
    'bigint, text, numeric, double precision, boolean, date, time without time zone, timestamp without time zone, timestamp with time zone',
  ],
  MySQL: [
    "select data_type from information_schema.columns where table_name = 'a' and table_schema = database() order by ordinal_position",
    'bigint, longtext, decimal, double, tinyint, date, time, datetime, timestamp',
  ],
  SQLite: [
    "select type from pragma_table_info('a')",
    'INTEGER, TEXT, DECIMAL(15,2), REAL, BOOLEAN, DATE, TIME, DATETIME, TIMESTAMPTZ',
  ],
};
const USUAL = csvOf({
  id: ['1', '2'],
  zip: ['007', '10115'],
  price: ['1.50', '2.25'],
  ratio: ['0.5', '0.125'],
  paid: ['true', 'false'],
  day: ['2024-02-29'],
  opens: ['08:00:00'],
  placed: ['2024-02-29T10:00:00'],
  seen: ['2024-02-29T10:00:00Z'],
});

for (const [title, create] of Object.entries(DATABASES))
  describe.skipIf(!create)(title, () => {
    const target = title.replace('MariaDB', 'MySQL');

    test('each column gets its type, and its values come back', async () => {
      const db = await create();
      const { copy, text } = workIn({ 'a.csv': CSV });
      expectTypes((await copy('a.csv', db.at, '--verify')).types, target);
      await copy(db.at, '--table', 'a', 'back.csv');
      expectValues(text('back.csv'), target);
    });

    test('the created table has the usual types, and takes the same file again with no inference', async () => {
      const db = await create();
      const { copy } = workIn({ 'a.csv': USUAL });
      await copy('a.csv', db.at);
      const [sql, declarations] = DECLARATIONS[target];
      expect((await db.query(sql)).flat().join(', ')).toBe(declarations);
      expect((await copy('a.csv', db.at, '--mode', 'append')).types).toEqual({});
      const rows = await db.query('select * from a order by id');
      expect([rows[1], rows[3]]).toEqual([rows[0], rows[2]]);
    });

    test("a table's text columns get each field as it is spelled", async () => {
      const db = await create();
      const names = USUAL.split('\n')[0].split(',');
      await db.run(`create table a (${names.map((name) => `${name} varchar(40)`)})`);
      await workIn({ 'a.csv': USUAL }).copy('a.csv', db.at);
      expect(await db.query('select * from a order by id')).toEqual(cellsOf(USUAL).map(Object.values));
    });

    test('an empty file creates no table and says so, and a header alone creates one', async () => {
      const db = await create();
      const { copy } = workIn({ 'empty.csv': '', 'bare.csv': 'a,b\n' });
      const { report } = await copy('empty.csv', db.at);
      expect(report.warnings.join()).toContain('The table empty was not created, since the source is empty');
      const bare = await copy('bare.csv', db.at);
      expect([bare.types, bare.report.warnings]).toEqual([{ a: 'string', b: 'string' }, []]);
      expect(await db.query('select a, b from bare')).toEqual([]);
    });
  });

test('Parquet', async () => {
  const { copy, text, cwd } = workIn({ 'a.csv': CSV, 'b.csv': USUAL });
  expectTypes((await copy('a.csv', 'a.parquet')).types, 'parquet');
  await copy('a.parquet', 'back.csv');
  expectValues(text('back.csv'), 'parquet');
  await copy('b.csv', 'b.parquet');
  const described = await query(`describe from ${literal(join(cwd, 'b.parquet'))}`);
  expect(described.map(([, type]) => type).join(', ')).toBe(
    'BIGINT, VARCHAR, DECIMAL(15,2), DOUBLE, BOOLEAN, DATE, TIME, TIMESTAMP, TIMESTAMP WITH TIME ZONE',
  );
});

test('JSON Lines keeps the spelling of every field', async () => {
  const { copy, text } = workIn({ 'a.csv': CSV });
  expectTypes((await copy('a.csv', 'a.jsonl')).types, 'jsonl');
  await copy('a.jsonl', 'back.csv');
  expect(cellsOf(text('back.csv'))).toEqual(cellsOf(CSV));
});

test('from CSV to CSV nothing is inferred', async () => {
  const { copy, text } = workIn({ 'a.csv': CSV });
  expect((await copy('a.csv', 'b.csv')).types).toEqual({});
  expect(cellsOf(text('b.csv'))).toEqual(cellsOf(CSV));
});

test.skipIf(!DATABASES.PostgreSQL)('the CSV of a table comes back with no value changed', async () => {
  const db = await DATABASES.PostgreSQL();
  await db.run(
    'create table a (id bigint, n numeric, f float8, code text, at timestamptz, day date, span interval, list int[])',
    `insert into a values
      (1, 1.50, 0.1 + 0.2::float8, '007', '2024-11-03 05:30:00+00', '2024-02-29', '1 day', '{1,2}'),
      (2, 2.5, 1e-5, '', '2024-11-03 06:30:00.25+00', 'infinity', '10:00:00', null),
      (3, 100, 'NaN', null, '1900-01-01 00:00:00+00', null, null, '{}')`,
  );
  const { copy } = workIn({});
  await copy(db.at, '--table', 'a', 'b.csv');
  await copy('b.csv', db.at);
  const rowsOf = (table) => db.query(`select t::text from ${table} t order by id`);
  expect(await rowsOf('b')).toEqual(await rowsOf('a'));
});
