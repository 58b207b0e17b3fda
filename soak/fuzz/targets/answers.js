// What servers answer over HTTP. A damaged answer must not pass for a shorter listing, or for a load that has arrived.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Cluster } from '../../../plugins/doris/writer/cluster.js';
import { listFolder } from '../../../plugins/hdfs/web/listing.js';
import { listKeys } from '../../../plugins/s3/listing.js';
import { parseXml } from '../../../plugins/s3/xml.js';
import { DataxError } from '../../../src/errors.js';
import { NEVER } from '../../../test/unit/files/helpers.js';
import { mutateText } from '../mutate.js';
import { attempt, orUndefined } from '../oracle.js';

const log = { info() {}, warn() {}, debug() {} };
const drawFiles = (random) =>
  random.list(1, 5, (index) => [
    `f${index}${random.text(4, [...'a +%&<\r"é🚚', '%41'])}`,
    random.below(2 ** 40),
  ]);

/** A copy in which one member is missing or of another type. */
function withOddMember(random, value) {
  if (typeof value !== 'object' || random.chance(0.15))
    return random.pick([undefined, null, '', 'a', '3', -1, 0.5, [], {}]);
  const key = random.pick(Object.keys(value));
  return Object.assign(structuredClone(value), { [key]: withOddMember(random, value[key]) });
}

export const s3 = {
  make(random) {
    const files = drawFiles(random);
    const isEncoded = random.chance(0.5);
    const spelled = (key) =>
      isEncoded
        ? encodeURIComponent(key).replaceAll('%20', random.pick(['+', '%20']))
        : key.replace(/[&<\r]/g, (sign) => `&#${sign.charCodeAt(0)};`);
    const pages = files.map(([key, size], index) => {
      const isLast = index === files.length - 1;
      const next = `<IsTruncated>${!isLast}</IsTruncated>${isLast ? '' : `<NextContinuationToken>${index + 1}</NextContinuationToken>`}`;
      const item = `<Key>${spelled(key)}</Key><LastModified>2024-02-29T00:00:00.000Z</LastModified><Size>${size}</Size>`;
      return `<ListBucketResult>${isEncoded ? '<EncodingType>url</EncodingType>' : ''}<Contents>${item}</Contents>${next}</ListBucketResult>`;
    });
    const at = random.below(pages.length * 2);
    const without = (name) => pages[at].replace(new RegExp(`<${name}>.*</${name}>`, 's'), '');
    if (at < pages.length)
      pages[at] = random.pick([
        pages[at].slice(0, random.below(pages[at].length)),
        ...['Key', 'Size', 'IsTruncated', 'NextContinuationToken'].map(without),
      ]);
    return { files, pages, isSound: at >= pages.length };
  },
  async check({ files, pages, isSound }) {
    const client = {
      nameOf: String,
      ask({ query }) {
        const page = parseXml(pages[query['continuation-token'] ?? 0]);
        if (!page) throw new DataxError('IO', 'the page is not whole');
        return page;
      },
    };
    const found = [];
    const { error } = await attempt(async () => {
      for await (const { key, size } of listKeys(client, '')) found.push([key, size]);
    });
    if (error && !isSound) return 'refused';
    assert.deepEqual(found, files);
    return 'read';
  },
};

export const webHdfs = {
  make(random) {
    const files = drawFiles(random);
    const pages = files.map(([pathSuffix, length], index) => ({
      DirectoryListing: {
        partialListing: {
          FileStatuses: { FileStatus: [{ pathSuffix, length, type: 'FILE', modificationTime: 1 }] },
        },
        remainingEntries: files.length - 1 - index,
      },
    }));
    const at = random.below(pages.length * 2);
    if (at < pages.length) pages[at] = withOddMember(random, pages[at]);
    return { files, pages, isSound: at >= pages.length };
  },
  async check({ files, pages, isSound }) {
    const end = {
      DirectoryListing: { partialListing: { FileStatuses: { FileStatus: [] } }, remainingEntries: 0 },
    };
    const answers = [...pages, end];
    const client = { retrying: { log, signal: NEVER }, ask: async () => answers.shift() };
    const { value: entries } = await attempt(() => listFolder(client, '/in'));
    if (!entries && !isSound) return 'refused';
    // An empty last page is a sound one.
    const listed = JSON.stringify(pages.at(-1))?.includes('"FileStatus":[]') ? files.slice(0, -1) : files;
    assert.deepEqual(
      entries.map(({ size }) => size),
      listed.map(([, size]) => size),
    );
    if (isSound)
      assert.deepEqual(
        entries.map(({ path }) => path),
        files.map(([name]) => `/in/${name}`),
      );
    return 'read';
  },
};

let reply;
let cluster;

async function startCluster() {
  const server = createServer((request, response) =>
    request.resume().on('end', () => response.end(request.method === 'PUT' ? reply : '{"state":"VISIBLE"}')),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origins = [`http://127.0.0.1:${server.address().port}`];
  return new Cluster({ origins, username: 'etl', password: '', timeoutSec: 5, labelKeepSec: 5, log });
}

export const streamLoad = {
  make(random) {
    const Status = random.pick(['Success', 'Success', 'Publish Timeout', 'Fail']);
    const sound = {
      Status,
      Message: 'OK',
      NumberLoadedRows: 3,
      NumberFilteredRows: 0,
      NumberUnselectedRows: 0,
    };
    const text = JSON.stringify(sound);
    return random.pick([
      text,
      mutateText(random, text, [...'012-",']),
      JSON.stringify(withOddMember(random, sound)) ?? '',
    ]);
  },
  async check(text) {
    reply = text;
    cluster ??= await startCluster();
    const body = { rows: 3, length: 1, chunks: () => [Buffer.from('x')] };
    const { error } = await attempt(() =>
      cluster.load({ place: { database: 'd', table: 't' }, label: 'l', headers: {}, body }),
    );
    if (error) return 'refused';
    const { Status, NumberLoadedRows, NumberFilteredRows, NumberUnselectedRows } = orUndefined(() =>
      JSON.parse(text),
    );
    assert(Status === 'Publish Timeout' || (Status === 'Success' && NumberLoadedRows === 3), text);
    assert(!(NumberFilteredRows > 0 || NumberUnselectedRows > 0), text);
    return 'read';
  },
};
