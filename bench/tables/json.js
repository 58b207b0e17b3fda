import assert from 'node:assert/strict';
import { appendFileSync, createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { startApi } from '../../test/http/server.js';
import { literal } from '../../test/support/duckdb.js';
import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { DUCKDB, measureCopy } from '../duckdb.js';
import { measure } from '../measure.js';
import { tenfold } from './common.js';

const PROGRAM = join(import.meta.dirname, '../peers/json-program.js');
const PAGE_ROWS = 1000;
const MAX_PEAK = 200;
const PATHS = ['id', 'customer.id', 'customer.name', 'status', 'total', 'created', 'note'];
const NOTES = [null, 'Leave it at the door', 'Ring twice, then say "hello"', '请在工作日送货'];

function orderOf(id) {
  const customer = { id: (id * 7919) % 100_000, name: `Customer ${id % 9973}` };
  const created = new Date(1.7e12 + id * 61_000).toISOString();
  const status = ['new', 'paid', 'shipped'][id % 3];
  return {
    id,
    customer,
    status,
    total: ((id * 37) % 100_000) + 0.25,
    created,
    tags: ['web', 'eu'],
    note: NOTES[id % 4],
  };
}

/** The fixture of the orders, as the items of each page and as the lines that they must become. */
function pages({ rows }) {
  const quoted = (value) => (/[",]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
  const lineOf = (order) =>
    `${PATHS.map((path) => quoted(path.split('.').reduce((from, key) => from[key], order)))}\n`;
  return Array.from({ length: Math.ceil(rows / PAGE_ROWS) }, (_, page) => {
    const orders = Array.from({ length: PAGE_ROWS }, (__, row) => orderOf(page * PAGE_ROWS + row));
    return {
      items: Buffer.from(JSON.stringify(orders).slice(1, -1)),
      lines: Buffer.from(orders.map(lineOf).join('')),
    };
  });
}

/** The fixture of one document with the orders so many times. */
async function document(stage, copies) {
  const file = join(stage.freshFolder(`json-${copies}`), 'orders.json');
  let before = '{"orders":[';
  for (const { items } of Array(copies)
    .fill(await stage.use(pages))
    .flat()) {
    appendFileSync(file, Buffer.concat([Buffer.from(before), items]));
    before = ',';
  }
  appendFileSync(file, ']}');
  return file;
}

async function api(stage) {
  const all = await stage.use(pages);
  const server = await startApi(({ query: { copies, pageIndex } }) => {
    if (pageIndex > all.length * copies) return { orders: [] };
    // A page that came twice would fail the job, so its first order gets one more key.
    const { items } = all[(pageIndex - 1) % all.length];
    return Buffer.concat([
      Buffer.from(`{"orders":[{"page":${pageIndex},`),
      items.subarray(1),
      Buffer.from(']}'),
    ]);
  });
  stage.onClose(server.close);
  return server.url;
}

const SOURCES = {
  file: (stage, copies) => stage.use(document, copies),
  api: async (stage, copies) => `${await stage.use(api)}/?copies=${copies}`,
};
const READERS = {
  file: (path) => ['jsonfilereader', { path }],
  api: (url) => ['httpreader', { connection: { url }, pageParams: { pageSize: { value: PAGE_ROWS } } }],
};

function withDatax(kind, source, path) {
  const [name, own] = READERS[kind](source);
  const reader = { name, parameter: { ...own, resultKey: 'orders', column: PATHS } };
  const parameter = { path, fileName: 'orders', writeMode: 'truncate', fileFormat: 'csv', nullFormat: '' };
  return measureDatax(job({ reader, writer: { name: 'txtfilewriter', parameter }, setting: SETTING }));
}

const withScript = (kind, source, path) =>
  measure([[process.execPath, PROGRAM, kind, source, join(path, 'orders')]]);

function withDuckdb(_, file, path) {
  const type =
    'struct(id bigint, customer struct(id bigint, name text), status text, total double, created text, note text)[]';
  const orders = `select unnest(orders) o from read_json(${literal(file)}, columns = {orders: '${type}'}, maximum_object_size = 2000000000)`;
  return measureCopy(
    `select ${PATHS.map((one) => `o.${one}`)} from (${orders})`,
    path,
    'header false, overwrite',
  );
}

function converting(kind, convert, copies = 1) {
  return async (stage) => {
    const folder = stage.freshFolder('output');
    const result = await convert(kind, await SOURCES[kind](stage, copies), folder);
    let sum = 0;
    for (const name of readdirSync(folder))
      for await (const chunk of createReadStream(join(folder, name))) sum = crc32(chunk, sum);
    const expected = Array(copies)
      .fill(await stage.use(pages))
      .flat();
    assert.equal(
      sum,
      expected.reduce((before, { lines }) => crc32(lines, before), 0),
    );
    return result;
  };
}

function linesOf(name, work, kind, against) {
  const pair = { work, against, ours: converting(kind, withDatax), baseline: converting(kind, withScript) };
  return [
    { ...pair, name: `${name}-cpu`, metric: 'cpu', maxRatio: 0.5, maxPeak: MAX_PEAK },
    { ...pair, name, maxRatio: 1 },
    {
      ...tenfold(`${name}-tenfold`, work, (copies) => converting(kind, withDatax, copies), pair.ours),
      maxValue: MAX_PEAK,
    },
  ];
}

const ofFiles = linesOf('json-to-csv', 'JSON document → CSV', 'file', 'a script on `JSON.parse`');

export const json = {
  name: 'json',
  title: 'JSON documents and HTTP',
  share: 1 / 2,
  lines: [
    ...ofFiles,
    { ...ofFiles[1], ...DUCKDB, name: 'json-to-csv-duckdb', baseline: converting('file', withDuckdb) },
    ...linesOf('http-to-csv', 'Pages of 1,000 rows → CSV', 'api', 'a script on `fetch`'),
  ],
};
