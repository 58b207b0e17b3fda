import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { job, runDatax, tempDir } from '../support/datax.js';
import { allHits, connectToOpenSearch } from '../support/opensearch.js';
import { orSkip } from '../support/servers/installations.js';
import { OPENSEARCH, startOpenSearch } from '../support/servers/opensearch.js';

export const installation = await orSkip(OPENSEARCH, OPENSEARCH.findOrInstall);

/** Starts a server for the suite. Gives a function that names a fresh index on it, and creates that if given a body. */
export function useOpenSearch() {
  let server;
  let client;
  beforeAll(async () => {
    server = await startOpenSearch(installation);
    client = connectToOpenSearch(server.url);
  });
  afterAll(() => client?.close().finally(server.stop));
  return async (body) => {
    const index = `t${randomBytes(6).toString('hex')}`;
    if (body) await client.indices.create({ index, body });
    const hits = () => allHits(client, index);
    return {
      ...server,
      client,
      index,
      hits,
      writer: (own) => ({
        name: 'elasticsearchwriter',
        parameter: { endpoint: server.url, index, column: ['*'], ...own },
      }),
      byId: async () => Object.fromEntries((await hits()).map(({ _id, _source }) => [_id, _source])),
      sources: async () => (await hits()).map(({ _source }) => _source),
      refresh: () => client.indices.refresh({ index, ignore_unavailable: true }),
      /** By name, the index and those that were made for it. */
      indexes: async () => (await client.indices.get({ index: `${index}*` })).body,
    };
  };
}

/**
 * A proxy to a server. `handle` gets each request and a function that passes it on, perhaps with another body. It
 * returns the answer, or nothing to cut the connection.
 */
export async function frontOf({ url }, handle, listener = createServer()) {
  listener.on('request', async (request, response) => {
    const { method, headers, url: path } = request;
    const body = await buffer(request);
    async function pass(sent = body) {
      const own = Object.entries(headers).filter(([name]) => /^content-(type|encoding)/.test(name));
      const answer = await fetch(url + path, { method, headers: own, body: sent.length ? sent : undefined });
      return { status: answer.status, text: await answer.text() };
    }
    const answer = await handle({ method, path, headers, body, isBulk: path.includes('_bulk') }, pass);
    if (answer) response.writeHead(answer.status).end(answer.text);
    else request.socket.destroy();
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => listener.close().closeAllConnections());
  return `127.0.0.1:${listener.address().port}`;
}

/** A proxy that answers some items itself, with the status that `statusOf` gives for their document. */
export function refusing(es, statusOf) {
  return frontOf(es, async ({ isBulk, body }, pass) => {
    if (!isBulk) return pass();
    const pairs = body.toString().match(/.+\n.+\n/g);
    const statuses = pairs.map((pair) => statusOf(JSON.parse(pair.split('\n')[1])));
    const passed = pairs.filter((_, at) => !statuses[at]).join('');
    const real = passed ? JSON.parse((await pass(passed)).text).items : [];
    const error = { type: 'rejected_execution_exception', reason: 'the queue is full' };
    const items = statuses.map((status) => (status ? { index: { status, error } } : real.shift()));
    return { status: 200, text: JSON.stringify({ items }) };
  });
}

/** A reader of these rows, whose values are texts or null. */
export function readerOf(rows, types = {}) {
  const path = join(tempDir(), 'rows.jsonl');
  writeFileSync(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
  const column = Object.keys(rows[0]).map((name) => ({ name, type: types[name] ?? 'string' }));
  return { name: 'txtfilereader', parameter: { path: [path], fileFormat: 'jsonl', column } };
}

export const jobOf = (source, writer, setting) =>
  job({
    reader: Array.isArray(source) ? readerOf(source) : source,
    writer,
    setting: { speed: { channel: 1 }, ...setting },
    common: { column: { timeZone: 'Asia/Shanghai' } },
  });

export const run = (source, writer, setting, options) => runDatax(jobOf(source, writer, setting), options);

export async function load(...given) {
  const result = await run(...given);
  expect(result.code, result.output).toBe(0);
  return result;
}

export async function expectFailure(running, text) {
  const { code, output } = await running;
  expect(output).toContain(text);
  expect(code).not.toBe(0);
}

export const numbered = (count) =>
  Array.from({ length: count }, (_, id) => ({ id: String(id), note: `n${id}` }));

export const TOLERANT = { errorLimit: { record: 10_000 } };
export const KEYED = [
  { name: 'id', type: 'id' },
  { name: 'note', type: 'keyword' },
];
