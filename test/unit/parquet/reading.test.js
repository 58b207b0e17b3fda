import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Bookmark } from '../../../src/sdk/files/read/bookmark.js';
import { literal, parquetOf, query, queryFile } from '../../support/duckdb.js';
import { collect, memoryFiles } from '../files/helpers.js';
import { MANY_ROWS, PARQUET, readParquet, TYPES } from './helpers.js';

const valuesOf = async (select, options) => (await readParquet(await parquetOf(select), options)).rows;
const asText = (rows) => rows.map((row) => row.map((cell) => cell?.toString() ?? null).join('|'));

describe.each(['v1', 'v2'])('a file that DuckDB writes in %s', (version) => {
  test.each(TYPES)('keeps each %s', async (type, column, values) => {
    const list = [...values.map(literal), 'null'];
    const bytes = await parquetOf(`select unnest([${list}])::${type} as v`, `parquet_version ${version}`);
    const { rows, schemas } = await readParquet(bytes);
    expect(schemas).toMatchObject([[{ name: 'v', ...column }]]);
    expect(rows.map(([cell]) => cell?.toString() ?? null)).toEqual([...values, null]);
  });

  test.each(['uncompressed', 'snappy', 'gzip', 'zstd', 'brotli', 'lz4_raw'])(
    'is read under %s',
    async (codec) => {
      const options = `parquet_version ${version}, compression ${codec}, row_group_size 4096`;
      const { rows } = await readParquet(await parquetOf(MANY_ROWS, options));
      expect(asText(rows).join('\n')).toBe(asText(await query(MANY_ROWS)).join('\n'));
    },
  );
});

test('those files have every encoding that DuckDB knows', async () => {
  const found = new Set();
  for (const version of ['v1', 'v2']) {
    const bytes = await parquetOf(MANY_ROWS, `parquet_version ${version}, row_group_size 4096`);
    for (const [encoding] of await queryFile(bytes, 'select encodings from parquet_metadata(FILE)'))
      found.add(encoding);
  }
  expect([...found].sort().join(' ')).toBe(
    'BYTE_STREAM_SPLIT DELTA_BINARY_PACKED DELTA_LENGTH_BYTE_ARRAY PLAIN PLAIN_DICTIONARY RLE_DICTIONARY',
  );
});

test.each(['pages-v1', 'pages-v2'])("pyarrow's %s, with INT96 timestamps, is read", async (name) => {
  const { rows } = await readParquet(
    readFileSync(new URL(`../../fixtures/parquet/${name}.parquet`, import.meta.url)),
  );
  const expected =
    await query(`select make_timestamp_ns((i - 50) * 86400000000007)::varchar, if(i % 7 > 0, 'name ' || i, null),
    (i - 50) || '.05', i % 3 = 0, i / 4, replace(range(i % 4)::varchar, ' ', '') from range(100) t(i)`);
  expect(asText(rows)).toEqual(asText(expected));
});

test('bytes, UUIDs, intervals, enums and milliseconds are read', async () => {
  const uuid = '00112233-4455-6677-8899-aabbccddeeff';
  expect(
    await valuesOf(`select unhex('00ff80'), uuid '${uuid}', interval '14 months 3 days 1.5 seconds',
      'b'::enum('a', 'b'), timestamp_ms '1969-12-31 23:59:59.999'`),
  ).toEqual([[Buffer.of(0, 255, 128), uuid, 'P14M3DT1.5S', 'b', '1969-12-31 23:59:59.999']]);
});

test('lists, structs and maps become JSON with exact numbers', async () => {
  expect(
    await valuesOf(`from (values
      ([9007199254740993, null], {'a': 1.10, 'b': ['x"']}, map {1: [date '2024-02-29']}, [[], null, [true]]),
      ([], {'a': null, 'b': null}, map {}, [[false, null]]),
      (null, null, null, null))`),
  ).toEqual([
    ['[9007199254740993,null]', '{"a":1.10,"b":["x\\""]}', '{"1":["2024-02-29"]}', '[[],null,[true]]'],
    ['[]', '{"a":null,"b":null}', '{}', '[[false,null]]'],
    [null, null, null, null],
  ]);
});

test('a list may be longer than a run of values', async () => {
  const rows = await valuesOf('select range(i * 20000) from range(4) t(i)');
  expect(rows.map(([json]) => JSON.parse(json).length)).toEqual([0, 20000, 40000, 60000]);
});

test('a date that no cell can hold makes only its own row dirty', async () => {
  const { rows, dirty } = await readParquet(
    await parquetOf(`from (values (1, date '2024-01-01', timestamp '2024-01-01'), (2, 'infinity', null),
      (3, null, '10000-01-01'), (4, null, '-infinity'), (5, null, null)) t(id, day, moment)`),
  );
  expect(rows.map(([id]) => Number(id))).toEqual([1, 5]);
  expect(dirty.map(({ line, column }) => `${line} ${column}`)).toEqual(['2 day', '3 moment', '4 moment']);
});

test('columns are chosen by name or index, and the others may be unreadable', async () => {
  const bytes = await parquetOf("select 7 as id, 1::variant as odd, '1.50' as Price");
  await expect(readParquet(bytes)).rejects.toThrow('in.parquet: column "odd" has the type VARIANT');
  const column = [{ name: 'price', type: 'double' }, { index: 0, type: 'string' }, { value: 'x' }];
  expect((await readParquet(bytes, { column })).rows).toEqual([['1.50', '7', 'x']]);
  await expect(readParquet(bytes, { column: ['cost'] })).rejects.toThrow(/in\.parquet.*cost/);
});

describe('row groups', () => {
  const COUNT = 2048 * 4 + 5;
  const ids = Array.from({ length: COUNT }, (_, id) => id);
  const idsOf = (rows) => rows.map(([id]) => Number(id));
  const groups = (first = 0) =>
    parquetOf(`select i + ${first}, [i] from range(${COUNT}) t(i)`, 'row_group_size 2048');

  async function readFrom(from, bytes) {
    const { texts, files } = await memoryFiles({ 'in.parquet': bytes }, PARQUET);
    const bookmark = await Bookmark.create(from, 1024);
    const [found, stops] = [[], []];
    for await (const batch of texts.read(files[0], () => {}, undefined, bookmark)) {
      found.push(...idsOf([...batch.rows()]));
      stops.push({ done: found.length, position: JSON.parse(JSON.stringify(batch.position)) });
      batch.memory.release();
    }
    expect(bookmark.contentId).toBe(await texts.contentId(files[0]));
    return { found, stops };
  }

  test.each([
    [2, 2],
    [3, 3],
    [50, 5],
  ])('divided among %i channels make %i ranges with each row once', async (channels, count) => {
    const { texts, files } = await memoryFiles({ 'in.parquet': await groups() }, PARQUET);
    const ranges = await texts.divide(files[0], channels);
    expect(ranges).toHaveLength(count);
    const { rows, lines } = await collect(texts, files[0], ranges);
    expect(idsOf(rows)).toEqual(ids);
    expect(lines).toEqual(ids.map((id) => id + 1));
  });

  test('resume inside a group and at its end, but only in the same file', async () => {
    const bytes = await groups();
    const { stops } = await readFrom(undefined, bytes);
    expect(stops).toHaveLength(9);
    for (const { done, position } of stops)
      expect((await readFrom(position, bytes)).found).toEqual(ids.slice(done));
    await expect(readFrom(stops[0].position, await groups(1))).rejects.toThrow(
      'is not the file that was loaded',
    );
  });
});

test.each([
  ['short texts', "if(i % 9 = 0, null, md5(i::varchar) || repeat('é', i % 40))", 60_000],
  ['texts longer than a step of unpacking', 'repeat(md5(i::varchar), i * 9001)', 7],
])('a page of megabytes of %s is read', async (_, value, count) => {
  const select = `select ${value} from range(${count}) t(i)`;
  expect(asText(await valuesOf(select)).join('\n') === asText(await query(select)).join('\n')).toBe(true);
});
