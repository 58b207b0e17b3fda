import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { readerChecks } from 'datax-ts/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { examples, filesAmong, parsed } from '../examples/manual.js';
import { fileWriter, folderWith, loaded, textsIn } from '../files/helpers.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { literal, query } from '../support/duckdb.js';
import { read } from '../unit/files/helpers.js';

const paths = (...given) => given.map((index) => ({ index }));
const readJson = (text, options, chunkSize) =>
  read(text, { fileFormat: 'json', ...options }, { name: 'in.json', chunkSize });

describe.each([1, 7, 1 << 16])('in chunks of %i bytes', (chunkSize) => {
  const rowsOf = async (text, options) => (await readJson(text, options, chunkSize)).rows;

  test.each([
    '[{"a":1.50,"b":"x"},{"b":"y"}]',
    '\uFEFF [\r\n\t{\r\n"a" : 1.50,\r\n"b": "x"\r\n},\r\n{"b":"y"}\r\n]\r\n',
    '{\n "a": 1.50,\n "b": "x"\n}\n{\n "b": "y"\n}',
    '[{"a":1.50,"b":"x"}][][{"b":"y"}]',
    '{"a":1.50,"b":"x"}\n{"b":"y"}',
  ])('%j has two rows', async (text) => {
    for (const column of [undefined, paths('$.a', '$.b')])
      expect(await rowsOf(text, { column })).toEqual([
        ['1.50', 'x'],
        [null, 'y'],
      ]);
  });

  test('paths take each value from its own item', async () => {
    const text = `{"skip":[{"rows":[1]},"]\\"",-1e5],"rows":[
      {"id":123456789012345678901234567890,"a":{"b":[0.10,
        {"c": "x y"}]},"a b":"\\u00e9\\n"},
      {"a":null,"ID":1,"\\u0061 b":"e"},{"id":null,"a":{"b":{"0":1}}}],"after":null}`;
    const column = paths(
      '$.rows[*].id',
      'rows[*].a.b[0]',
      "$['rows'][*]['a b']",
      '$.rows[*].a.b',
      '$.rows[*].id',
    );
    const { rows, names } = await readJson(text, { column }, chunkSize);
    const id = '123456789012345678901234567890';
    expect(rows).toEqual([
      [id, '0.10', 'é\n', '[0.10,{"c":"x y"}]', id],
      [null, null, 'e', null, null],
      [null, null, null, '{"0":1}', null],
    ]);
    expect(names).toEqual(['id', 'a_b_0', 'a b', 'a_b', 'id_2']);
    expect(await rowsOf('{"a":[1,"x",20]}', { column: paths('$.a[*]') })).toEqual([['1'], ['x'], ['20']]);
  });

  test('an item without one sure value is dirty, at its own line', async () => {
    const bad = ['{"a":{"b":1,"b":2}}', '{"a":{"b":1},"a":{}}', '{"a":{"b":"\\ud800"}}', '5'];
    const good = '{"a":{"b":1},\n"c":1,"c":"\\ud800"}';
    const text = `[\n${[good, good, good, good, good, ...bad].join(',\n')}]`;
    const { rows, dirty, lines } = await readJson(text, { column: paths('$.a.b') }, chunkSize);
    expect([rows.length, dirty.length]).toEqual([5, 4]);
    expect(lines).toEqual([2, 4, 6, 8, 10]);
  });

  test.each([
    ['[{"a":1},{"a":2}', {}, 'cut short'],
    ['[{"a":1},{"a":"2', {}, 'cut short'],
    ['[{"a":1},]', {}, 'not valid JSON'],
    ['[{"a":1}{"a":1}]', {}, 'not valid'],
    ['[\n{"a":1},\n\n{"a":01}]', {}, 'line 4: this item is not valid JSON'],
    ['[{"a":1}] x', {}, 'other text follows'],
    [Buffer.from('[{"a":"\xff"}]', 'latin1'), {}, 'not valid UTF-8'],
    ['{"b":[]}', { resultKey: 'a' }, 'is missing. The document has the keys ["b"]'],
    ['{"a":[],"a":[]}', { resultKey: 'a' }, 'is there twice'],
    ['{"a":{"x":1}}', { column: paths('$.a[*].x') }, 'is an object, not a list'],
    ['[{"a":1}]', { column: paths('$.a', '$.b.c') }, 'the key "$.b.c"'],
    [`{"b":${'['.repeat(2000)}`, { resultKey: 'a' }, 'levels deep'],
    [`[{"a":"${'x'.repeat(200)}`, { maxRecordBytes: 100 }, 'maxRecordBytes'],
  ])('failure %# is named', async (text, options, message) => {
    const whole = readJson(text, options, chunkSize).then(({ rows }) => rows);
    await expect(whole).rejects.toThrow(message);
  });
});

test.each([
  ['$..a', 'recursive descent'],
  ['$.*', 'wildcard for keys'],
  ['$.a[?(@.b)]', 'a filter'],
  ['$.a[1:2]', 'a slice'],
  ["$['a','b']", 'a union'],
  ['$.a[-1]', 'a negative index'],
  ['$.a.length()', 'a function'],
  ['$.a[*].b[*]', 'a second wildcard'],
  ['$.a[', 'no JSONPath'],
  ['$.b[*].c', 'not in the same list'],
])('the path %s is refused', async (path, message) => {
  await expect(readJson('[]', { column: paths(path, '$.a[*].c') })).rejects.toThrow(message);
});

test('deep, long and much repeated values come whole', async () => {
  const values = ['['.repeat(200_000) + ']'.repeat(200_000), `"${'x'.repeat(3_000_000)}"`];
  const text = `[${values.map((value) => `{"a":${value}}`)}]`;
  const { rows } = await readJson(text, { column: paths('$.a', '$.a', '$.a'), maxRecordBytes: 1 << 26 });
  expect(rows.flat().map((cell) => cell.length)).toEqual([400_000, 400_000, 400_000, 3e6, 3e6, 3e6]);
});

test('a large pretty-printed document agrees with DuckDB, on any number of channels', async () => {
  const items = Array.from({ length: 20_000 }, (_, id) => ({
    id,
    user: { name: `é"${id}\n`, pad: 'x'.repeat(900) },
  }));
  const path = join(folderWith({ 'in.json': JSON.stringify(items, null, 2) }), 'in.json');
  const to = tempDir();
  const reader = {
    name: 'jsonfilereader',
    parameter: { path, column: [{ index: '$.id', type: 'long' }, 'user.name'] },
  };
  const writer = fileWriter(to, { fileFormat: 'parquet' });
  const { code, output } = await runDatax(job({ reader, writer, setting: { speed: { channel: 2 } } }));
  expect(code, output).toBe(0);
  const written = await query(`select id, user_name from read_parquet(${literal(`${to}/*`)})`);
  expect(written).toEqual(
    await query(`select id, "user".name as user_name from read_json(${literal(path)})`),
  );
  expect(written).toHaveLength(items.length);
});

test('txtfilereader and datax copy take a .json file of either kind', async () => {
  expect(await loaded({ 'a.json.gz': gzipSync('[{"a":1},\n{"a":2}]'), 'b.json': '{"a":3}\n' }, {})).toEqual([
    ['1'],
    ['2'],
    ['3'],
  ]);
  const cwd = folderWith({ 'a.json': '{\n"rows": [{"a": 1}, {"b": {"c": 1.0}}]\n}' });
  const copy = (...words) => runCommand(['copy', 'a.json', '-', '--format', 'jsonl', ...words], { cwd });
  expect((await copy()).stdout).toBe('{"rows":[{"a":1},{"b":{"c":1.0}}]}\n');
  expect((await copy('--set', 'reader.resultKey=rows')).stdout).toBe(
    '{"a":1,"b":null}\n{"a":null,"b":{"c": 1.0}}\n',
  );
});

test('a spool loads a document, and sets a cut one aside', async () => {
  const spoolDir = folderWith({ 'a.json': '[{"a":1},{"a":2}]', 'b.json': '[{"a":3},{"a"' });
  const reader = { name: 'spooldirreader', parameter: { spoolDir, minFileAgeSec: 0, column: ['a'] } };
  const to = tempDir();
  const { output } = await runDatax(job({ reader, writer: fileWriter(to, { writeMode: 'append' }) }), {
    endsProcess: true,
  });
  expect(output).toContain('cut short');
  expect(readdirSync(spoolDir), output).toContain('a.json.COMPLETED');
});

test("the manual's job", async () => {
  const texts = examples('docs/json.md', 'json json');
  const cwd = folderWith(filesAmong(texts));
  const { code, output } = await runDatax(parsed(texts[1]), { cwd });
  expect(code, output).toBe(0);
  expect(textsIn(join(cwd, 'out'))).toEqual(['1,Ann\n2,\n']);
});

describe('the test kit', () => {
  const folder = mkdtempSync(join(tmpdir(), 'datax-test-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const rows = Array.from({ length: 30 }, (_, id) => [String(id), `n${id}`]);
  const path = join(folder, 'in.json');
  writeFileSync(path, JSON.stringify({ rows: rows.map(([id, name]) => ({ id, a: { name } })) }, null, 1));
  const options = { path, singleLine: false, column: paths('$.rows[*].id', '$.rows[*].a.name') };
  for (const { name, run } of readerChecks('jsonfilereader', { options, rows })) test(name, run);
});
