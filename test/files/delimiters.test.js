// A delimiter that the job does not set, and titles above the header.

import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { printSpool } from '../spool/helpers.js';
import { folderWith, load, loaded, refusal } from './helpers.js';

const ROWS = [
  ['1', 'a, b; c|d', '2.5'],
  ['2', 'two\nlines', '-1'],
];
const saved = (sign, header = true) =>
  [...(header ? [['id', 'note', 'price']] : []), ['1', '"a, b; c|d"', '2.5'], ['2', '"two\nlines"', '-1']]
    .map((cells) => `${cells.join(sign)}\n`)
    .join('');
const byIndex = (...types) => ({ column: types.map((type, index) => ({ index, type })) });
const BY_NAME = { column: [{ name: 'id', type: 'long' }, 'note', { name: 'price', type: 'double' }] };
const HEADER = { skipHeader: true };

describe('without fieldDelimiter', () => {
  const SIGNS = [',', ';', '\t', '|'];
  const filesOf = (header) => Object.fromEntries(SIGNS.map((sign, n) => [`${n}.csv`, saved(sign, header)]));

  test.each([
    ['columns by name', true, BY_NAME],
    ['columns by index', false, byIndex('long', 'string', 'double')],
    ['all columns', true, HEADER],
    ['all columns and no header', false, {}],
  ])('each file has its own, with %s', async (_, header, parameter) => {
    expect(await loaded(filesOf(header), parameter)).toEqual(SIGNS.flatMap(() => ROWS));
  });

  test('so it has in a spool, which sets aside a file that fits two', async () => {
    const spool = folderWith({
      'a.csv': 'a;b\n1;x\n',
      'b.csv.gz': gzipSync('a|b\n2|y\n'),
      'c.csv': 'a;b|c\n1;2|3\n',
    });
    const { printed, report } = await printSpool(spool, HEADER);
    expect(printed.sort()).toEqual(['1\tx', '2\ty']);
    expect(report.error.message).toMatch(/c\.csv, line 1: .*"fieldDelimiter"/);
  });

  test.each([
    [
      'decimal commas under a header',
      'id;price\n1;2,5\n2;3,5\n',
      HEADER,
      [
        ['1', '2,5'],
        ['2', '3,5'],
      ],
    ],
    ['a type that fits only one', '1;2,5\n', byIndex('long', 'string'), [['1', '2,5']]],
    [
      'a type that fits only the comma',
      '1,a;b\n2,c;d\n',
      byIndex('long', 'string'),
      [
        ['1', 'a;b'],
        ['2', 'c;d'],
      ],
    ],
    [
      'lists under a header',
      'id,tags\n1,a;b;c\n2,d;e;f\n',
      HEADER,
      [
        ['1', 'a;b;c'],
        ['2', 'd;e;f'],
      ],
    ],
    ['lists in the only column', 'tags\na;b\nc;d\n', HEADER, [['a;b'], ['c;d']]],
    [
      'prose',
      '1,so; then\n2,well; now\n3,no; yes\n',
      {},
      [
        ['1', 'so; then'],
        ['2', 'well; now'],
        ['3', 'no; yes'],
      ],
    ],
    ["Excel's first line", 'sep=;\n1,5;2\n', {}, [['1,5', '2']]],
    ["Hive's text", '1\u0001a\n', { fileFormat: 'text' }, [['1', 'a']]],
    [
      'pipes that end lines',
      'a;b|c;d|',
      { lineDelimiter: '|' },
      [
        ['a', 'b'],
        ['c', 'd'],
      ],
    ],
  ])('%s', async (_, text, parameter, rows) => {
    expect(await loaded(text, parameter)).toEqual(rows);
  });

  test('records that are longer than the usual sample show it too', async () => {
    const long = 'x,'.repeat(40_000);
    expect(await loaded(`id;note\n1;"${long}"\n2;b\n`, HEADER)).toEqual([
      ['1', long],
      ['2', 'b'],
    ]);
  });

  test('a ragged row is dirty, as it is among commas', async () => {
    expect(await refusal('a;b\n1;2\n3\n4;5\n', HEADER)).toMatch(/line 3.*1 field\(s\), but 2/);
  });

  test.each([
    ['decimal commas and no header', '1;2,5\n2;3,5\n', {}],
    ['a header with both', 'a,b;c\n1,2;3\n', HEADER],
    ['a first column that may be the whole line', 'a;b\nc;d\n', byIndex('string')],
    ['a number that may end at its comma', '2,5;3,5\n', byIndex('double')],
    ['lists in a file with a ragged row', '1,a;b,c\n2,d;e\n3,f;g,h\n', {}],
  ])('%s fits two, and is refused', async (_, text, parameter) => {
    expect(await refusal(text, parameter)).toContain('Set "fieldDelimiter": ";", or "," if that is right');
  });

  test('a file that commas would also divide, though unevenly, brings a warning', async () => {
    const { rows, report } = await load('1;2,5\n2;3\n3;4,5\n');
    expect(rows).toEqual([
      ['1', '2,5'],
      ['2', '3'],
      ['3', '4,5'],
    ]);
    expect(report.warnings).toEqual([expect.stringContaining('Set fieldDelimiter')]);
  });
});

describe('a title above the header', () => {
  const TITLES = [
    'Stock report\n',
    'Stock report;;\n;;\n',
    '# Exported: 2024-01-05\n# By: Ann\n',
    'Stock;May\n\n',
  ];
  const files = Object.fromEntries(TITLES.map((title, n) => [`${n}.csv`, title + saved(';')]));

  test.each([
    ['columns by name', BY_NAME],
    ['columns by index', { ...byIndex('long', 'string', 'double'), ...HEADER }],
    ['all columns', HEADER],
  ])('is passed with a warning, with %s', async (_, parameter) => {
    const { rows, report } = await load(files, parameter);
    expect(rows).toEqual(TITLES.flatMap(() => ROWS));
    expect(report.warnings.map((warning) => /"skipLines": (\d)/.exec(warning)?.[1])).toEqual([
      '1',
      '2',
      '2',
      '2',
    ]);
  });

  test('is passed above words alone if a blank line sets it off', async () => {
    expect(await loaded('Contacts\n\nname,city\nAnn,Oslo\n', HEADER)).toEqual([['Ann', 'Oslo']]);
  });

  test('is not a header whose first column has no name', async () => {
    expect(await loaded(',value\nmodel,small\nsteps,10\n', HEADER)).toEqual([
      ['model', 'small'],
      ['steps', '10'],
    ]);
  });

  test('costs no row if there is no header below it', async () => {
    const parameter = { ...byIndex('string', 'string'), ...HEADER, allowRaggedRows: true };
    expect(await loaded('Stock\n\nx,N/A\ny,1\n', parameter)).toEqual([
      ['x', 'N/A'],
      ['y', '1'],
    ]);
  });

  test.each([
    ['rows above a header', '1,a\n2,\nid,note\n3,c\n', { column: ['id', 'note'] }],
    [
      'a title above a line that fits the columns',
      'Setup\nmodel,small\nsteps,10\n',
      { ...byIndex('string', 'string'), ...HEADER },
    ],
    ['one column whose values have commas', 'name\nSmith, John\nDoe, Jane\n', HEADER],
  ])('is not seen in %s', async (_, text, parameter) => {
    expect(await refusal(text, parameter)).toContain('skipLines');
  });
});

test('the header that auto implies does not cost a file without one its first row', async () => {
  const auto = { column: 'auto' };
  expect(await refusal('Ann,1990\nBob,1985\n', auto)).toMatch(/line 1: .*Set skipHeader/);
  expect(await loaded('Ann,1990\nBob,1985\n', { ...auto, skipHeader: false })).toHaveLength(2);
  expect(await loaded('Ann,1990\nBob,1985\n', { ...auto, skipHeader: true })).toHaveLength(1);
  for (const text of ['1,Ann,\n2,Bob,5\n', '1,Ann,NA\n2,Bob,5\n', '1,Ann\n'])
    expect(await refusal(text, auto)).toMatch(/line 1: .*Set skipHeader/);
  expect(await loaded(',0,1\n0,5,6\n', auto)).toEqual([['0', '5', '6']]);
  expect(await loaded('land,2023,2024-01-05\nx,5,6\n', auto)).toEqual([['x', '5', '6']]);
});

test('auto takes no rows for a title', async () => {
  const auto = { column: 'auto' };
  const genres = 'genres\nDrama\n\nAction|Comedy\nDrama|War\n';
  expect(await refusal(genres, auto)).toContain('the header of the only column');
  expect(await loaded(genres, { ...auto, fieldDelimiter: ',' })).toHaveLength(4);
  const twoTables = 'city,note\nParis,x\n\nid,name,age\n1,Ann,30\n';
  expect(await refusal(twoTables, auto)).toContain('may be rows. Set "skipLines": 3');
  expect(await loaded(twoTables, { ...auto, skipLines: 3 })).toEqual([['1', 'Ann', '30']]);
  for (const title of ['Stock\n', 'Stock report\n\n', 'Date:;May\nBy:;Ann\n\n'])
    expect(await loaded(`${title}id;name;age\n1;Ann;30\n`, auto)).toEqual([['1', 'Ann', '30']]);
});

test('a header may leave columns unnamed', async () => {
  const auto = { column: 'auto' };
  expect(await loaded('id,,city\n1,Ann,Oslo\n', auto)).toEqual([['1', 'Ann', 'Oslo']]);
  const survey = 'Who,Which,\nAnn,tea,milk\n';
  expect(await refusal(survey, auto)).toContain('Otherwise set skipHeader to true');
  expect(await loaded(survey, { ...auto, ...HEADER })).toEqual([['Ann', 'tea', 'milk']]);
});
