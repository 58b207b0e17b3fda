// The types of JSON, from and into JSON Lines.

import { describe, expect, test } from 'vitest';
import { DATABASES, workIn } from './helpers.js';

const STAR = ['--set', 'reader.column=["*"]'];
const COLUMNS = { auto: [], '*': STAR };
const objectsIn = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const jsonlOf = (objects) => objects.map((object) => `${JSON.stringify(object)}\n`).join('');
const ROWS = [
  { n: 9, x: 1.5, ok: true, o: { k: 1, s: 'a"\n' }, digits: '12', mixed: 1, at: '2024-02-29' },
  { n: null, x: 2, ok: false, o: [1, { k: [] }], digits: '13', mixed: 'a"b', at: null },
];

describe.each(Object.entries(COLUMNS))('under %s', (column, flags) => {
  test('JSON Lines keeps each value as it stands', async () => {
    const lines = `${jsonlOf(ROWS)}{"n":123456789012345678901234567890,"x":1.50,"ok":"\\u00e9\\/","o":{"a": 1},"digits":"","mixed":[],"at":1e5}\n`;
    const { copy, text } = workIn({ 'a.jsonl': lines, 'b.jsonl': '{"x":NaN}\n{"x":-Infinity}\n' });
    await copy('a.jsonl', 'out.jsonl', ...flags);
    expect(text('out.jsonl')).toBe(lines);
    await copy('b.jsonl', 'odd.jsonl', ...flags);
    expect(text('odd.jsonl')).toBe('{"x":"NaN"}\n{"x":"-Infinity"}\n');
  });

  for (const [title, create] of Object.entries({ ...DATABASES, Parquet: () => ({ at: 'a.parquet' }) }))
    test.skipIf(!create)(`${title} gets the types, and gives them back`, async () => {
      const { at } = await create();
      const { copy, text } = workIn({ 'a.jsonl': jsonlOf(ROWS) });
      expect((await copy('a.jsonl', at, ...flags)).types).toEqual({
        ...{ n: 'long', x: 'double', ok: 'bool', o: 'json', digits: 'string', mixed: 'string' },
        at: column === 'auto' ? 'dateOnly' : 'string',
      });
      await copy(at, ...(title === 'Parquet' ? [] : ['--table', 'a']), 'back.jsonl');
      const boolOf = title.startsWith('M') ? Number : Boolean;
      const expected = ROWS.map((row) => ({ ...row, ok: boolOf(row.ok), mixed: String(row.mixed) }));
      expect(objectsIn(text('back.jsonl'))).toEqual(expected);
    });
});

for (const title of ['MySQL', 'MariaDB'])
  test.skipIf(!DATABASES[title])(
    `${title} gets as text the JSON that a server might change or refuse`,
    async () => {
      const odd = [
        '{"a":1,"b":{"a":2},"a":3}',
        '[12345678901234567890123]',
        '[1e400]',
        '["\\ud800"]',
        '['.repeat(40) + ']'.repeat(40),
      ];
      const db = await DATABASES[title]();
      const members = odd.map((value, index) => `"c${index}":${value}`);
      const { copy } = workIn({ 'a.jsonl': `{${members},"plain":{"a":{"a":-0.5},"b":{"a":"\\":"}}}\n` });
      expect(Object.values((await copy('a.jsonl', db.at)).types)).toEqual([
        ...odd.map(() => 'string'),
        'json',
      ]);
      expect(await db.query(`select ${odd.map((_, index) => `c${index}`)} from a`)).toEqual([odd]);
    },
  );

test.skipIf(!DATABASES.PostgreSQL)("PostgreSQL's JSON and arrays are nested, and load again", async () => {
  const db = await DATABASES.PostgreSQL();
  await db.run(
    'create table a (id int, b jsonb, j json, i int[], n numeric[], t text[], f bool[], js jsonb[])',
    'create table b (like a)',
    `insert into a values
      (1, '{"k": [1.50]}', e'{"k":\\n1}', '{{1,2},{3,NULL}}', '{1.50,NaN}', array['a b', 'NULL', null, '', e'"\\\\,{é]'], '{t,f}', array['{"a": [1, "]"]}', '"x"', '[1]']::jsonb[]),
      (2, '"12"', '12', '[0:1]={1,2}', '{}', null, null, null)`,
  );
  const { copy, text } = workIn({});
  await copy(db.at, '--table', 'a', 'a.jsonl');
  expect(objectsIn(text('a.jsonl'))).toEqual([
    {
      ...{ id: 1, b: { k: [1.5] }, j: { k: 1 }, n: [1.5, 'NaN'], f: [true, false] },
      i: [
        [1, 2],
        [3, null],
      ],
      t: ['a b', 'NULL', null, '', '"\\,{é]'],
      js: [{ a: [1, ']'] }, 'x', [1]],
    },
    { id: 2, b: '12', j: 12, i: '[0:1]={1,2}', n: [], t: null, f: null, js: null },
  ]);
  await copy('a.jsonl', db.at, '--table', 'b', '--verify');
  const rowsOf = (table) => db.query(`select (b, j::jsonb, i, n, t, f, js)::text from ${table} order by id`);
  expect(await rowsOf('b')).toEqual(await rowsOf('a'));
});

test.skipIf(!DATABASES.PostgreSQL)('under *, a string that holds JSON still loads as that JSON', async () => {
  const db = await DATABASES.PostgreSQL();
  await db.run('create table a (j jsonb, i int[])');
  await workIn({ 'a.jsonl': jsonlOf([{ j: '{"k":1}', i: '{1,2}' }]) }).copy('a.jsonl', db.at, ...STAR);
  expect(await db.query("select j ->> 'k', i[2]::text from a")).toEqual([['1', '2']]);
});

test('text in a JSON column that is no JSON is written as a string', async () => {
  const db = DATABASES.SQLite();
  const texts = ['{"a":1', 'abc', '', '"a\nb"', '[1] 2', '{"a":\r\n[]}', ' "s" '];
  await db.run('create table a (j json)');
  for (const text of texts) await db.query('insert into a values (?)', [text]);
  const { copy, text } = workIn({});
  await copy(db.at, '--table', 'a', 'a.jsonl');
  expect(objectsIn(text('a.jsonl')).map(({ j }) => j)).toEqual([...texts.slice(0, -2), { a: [] }, 's']);
});
