import assert from 'node:assert/strict';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { Client } from '@opensearch-project/opensearch';
import { job } from '../../test/support/jobs.js';
import { OPENSEARCH, startOpenSearch } from '../../test/support/servers/opensearch.js';
import { measureDatax, SETTING } from '../datax.js';
import { CSV, linkInto, NULL_FORMAT, textFiles, wholeFile } from '../files/csv.js';
import { measure } from '../measure.js';
import { ORDERS } from '../mysql/shapes.js';
import { tenfold } from './common.js';

const PROGRAM = join(import.meta.dirname, '../elasticsearch-program.js');
const MAX_PEAK = 200;
const INDEX = 'orders';
const TYPES = 'long integer keyword double double date date keyword keyword text'.split(' ');
const COLUMN = Object.keys(ORDERS.columns).map((name, at) => ({ name, type: TYPES[at] }));
/** For the line that loads its rows ten times. */
const HALF = { ...ORDERS, name: 'half_of_orders', count: (rows) => Math.floor(rows / 2) };

async function node(stage) {
  const server = await startOpenSearch(await stage.install(OPENSEARCH), { javaArgs: ['-Xms1g', '-Xmx1g'] });
  const client = new Client({ node: server.url });
  stage.onClose(() => client.close().finally(server.stop));
  return { url: server.url, client };
}

const withDatax = (own) => async (stage, endpoint, shape, copies) => {
  // Two files, so that both sizes use both channels.
  const { halves } = await stage.use(textFiles, shape, CSV);
  const path = linkInto(stage.freshFolder('copies'), Array(copies).fill(halves).flat());
  const reader = { name: 'txtfilereader', parameter: { path, column: ['*'], nullFormat: NULL_FORMAT } };
  const writer = {
    name: 'elasticsearchwriter',
    parameter: { endpoint, index: INDEX, column: COLUMN, ...own },
  };
  return measureDatax(job({ reader, writer, setting: SETTING, common: { column: { timeZone: 'UTC' } } }));
};

const withScript = async (stage, url, shape) =>
  measure([[process.execPath, PROGRAM, url, INDEX, await stage.use(wholeFile, shape)]]);

/** Loads a new index. Gives the load's measures, the count of the documents and a sum of their checksums. */
async function loaded(stage, load, shape, copies) {
  const { url, client } = await stage.use(node);
  const properties = Object.fromEntries(COLUMN.map(({ name, type }) => [name, { type }]));
  await client.indices.delete({ index: INDEX, ignore_unavailable: true });
  await client.indices.create({ index: INDEX, body: { mappings: { properties } } });
  const result = await load(stage, url, shape, copies);
  let [count, sum] = [0, 0];
  for await (const document of client.helpers.scrollDocuments({
    index: INDEX,
    size: 10_000,
    sort: '_doc',
    body: {},
  })) {
    count++;
    sum += crc32(JSON.stringify(document)) % 1_000_003;
  }
  return { result, sums: [count, sum] };
}

/** It also warms the server up. */
const expectedSums = async (stage, shape) => (await loaded(stage, withScript, shape, 1)).sums;

const loading =
  (load, shape = ORDERS, copies = 1) =>
  async (stage) => {
    const expected = await stage.use(expectedSums, shape);
    const { result, sums } = await loaded(stage, load, shape, copies);
    assert.deepEqual(
      sums,
      expected.map((sum) => sum * copies),
    );
    return result;
  };

const work = 'CSV → OpenSearch';
const pair = {
  work,
  against: 'a script on the client',
  runs: 2,
  ours: loading(withDatax({ primaryKeyInfo: { column: ['id'] } })),
  baseline: loading(withScript),
  note: 'The script makes an object of each order, reads CSV with csv-parse, and sends 1,024 at a time.',
};

export const elasticsearch = {
  name: 'elasticsearch',
  title: 'OpenSearch',
  // The server indexes far fewer rows a second than a database stores.
  share: 1 / 10,
  lines: [
    { ...pair, name: 'csv-to-opensearch-cpu', metric: 'cpu', maxRatio: 0.5, maxPeak: MAX_PEAK },
    { ...pair, name: 'csv-to-opensearch', maxRatio: 1 },
    {
      ...tenfold('csv-to-opensearch-tenfold', work, (copies) => loading(withDatax(), HALF, copies)),
      maxValue: MAX_PEAK,
    },
  ],
};
