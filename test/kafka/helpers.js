import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { job, runDatax, tempDir } from '../support/datax.js';
import { consume, createTopic, produce, throughProxy } from '../support/kafka/topics.js';
import { startProxy } from '../support/proxy.js';
import { orSkip } from '../support/servers/installations.js';
import { KAFKA, startKafka } from '../support/servers/kafka.js';

export const classpath = await orSkip(KAFKA, KAFKA.findOrInstall);

/** Starts a broker for the suite. Gives a function that makes a fresh topic on it. */
export function useKafka() {
  let server;
  beforeAll(async () => void (server = await startKafka(classpath)));
  afterAll(() => server?.stop());
  return async (...settings) => {
    const name = `test_${randomBytes(6).toString('hex')}`;
    await createTopic(server, name, ...settings);
    return topicOn(server, name);
  };
}

function topicOn(server, name) {
  const address = { brokerList: `127.0.0.1:${server.port}`, topic: name, column: ['*'] };
  return {
    server,
    name,
    reader: (own) => ({ name: 'kafkareader', parameter: { ...address, ...own } }),
    writer: (own) => ({ name: 'kafkawriter', parameter: { ...address, ...own } }),
    fill: (messages, options) => produce(server, name, messages, options),
    messages: () => consume(server, name),
    texts: async () => (await consume(server, name)).map(({ value }) => value?.toString() ?? null),
    /** A proxy that clients stay on. `alter` gets each chunk and its direction. */
    async proxy(alter = () => {}) {
      const proxy = await startProxy(server, (chunk, direction) => {
        alter(chunk, direction);
        return direction === 'toClient' ? throughProxy(chunk, server.port, proxy.port) : chunk;
      });
      return { ...proxy, brokerList: `127.0.0.1:${proxy.port}` };
    },
  };
}

/** A folder of JSON Lines files that runs add to, with their checkpoints in it. */
export function linesFolder() {
  const path = tempDir();
  const lines = () =>
    readdirSync(path)
      .filter((name) => !name.startsWith('.'))
      .sort()
      .flatMap((name) => readFileSync(join(path, name), 'utf8').split('\n').slice(0, -1));
  return {
    writer: {
      name: 'txtfilewriter',
      parameter: { path, fileName: 'rows', fileFormat: 'jsonl', writeMode: 'append' },
    },
    lines,
    rows: () => lines().map((line) => JSON.parse(line)),
    ids: () => ascending(lines().map((line) => JSON.parse(line).id)),
  };
}

/** A reader of a file with these objects. */
export function fileOf(objects, column = ['*']) {
  const path = join(tempDir(), 'rows.jsonl');
  writeFileSync(
    path,
    objects.map((one) => `${typeof one === 'string' ? one : JSON.stringify(one)}\n`).join(''),
  );
  return { name: 'txtfilereader', parameter: { path, fileFormat: 'jsonl', column } };
}

export const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
export const ascending = (numbers) => numbers.map(Number).sort((a, b) => a - b);
export const idsIn = (texts) => ascending(texts.map((text) => JSON.parse(text).id));

/** Messages such as {"id":7}, spread over so many partitions. */
export const numbered = (from, to, partitions = 1) =>
  range(from, to).map((id) => ({ partition: id % partitions, value: `{"id":${id}}` }));

export const jobOf = (reader, writer, setting = {}) =>
  job({
    reader,
    writer,
    setting: { speed: { channel: 1 }, ...setting },
    common: { column: { timeZone: 'UTC' } },
  });

export const run = (reader, writer, setting, options) => runDatax(jobOf(reader, writer, setting), options);

export function expectSuccess(result) {
  expect(result.code, result.output).toBe(0);
  return result;
}

export function expectFailure(result, pattern) {
  expect(result.output).toMatch(pattern);
  expect(result.code).not.toBe(0);
  return result;
}

export const load = async (...given) => expectSuccess(await run(...given));

export const TOLERANT = { errorLimit: { record: 10_000 } };
