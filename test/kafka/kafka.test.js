// One file, so that one broker serves all.

import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import kafkajs from 'kafkajs';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as kit from '../../dist/testing.js';
import { examples, parsed, readText, ROOT } from '../examples/manual.js';
import { runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createTopic, END_OF_TRANSACTION, withProducer } from '../support/kafka/topics.js';
import { startKafka } from '../support/servers/kafka.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledIf, sweepSteps } from '../support/sweep.js';
import {
  ascending,
  classpath,
  expectFailure,
  expectSuccess,
  fileOf,
  idsIn,
  jobOf,
  linesFolder,
  load,
  numbered,
  range,
  run,
  TOLERANT,
  useKafka,
} from './helpers.js';

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'];
const PATIENT = { timeout: 60_000, interval: 100 };
const crashingAt = (step, env) => ({
  env: { ...env, CRASH_AT: String(step), NODE_OPTIONS: `--import=${join(ROOT, 'test/fixtures/crash.js')}` },
});
const objects = (from, to) => range(from, to).map((id) => ({ id }));
const slowly = (record, setting) => ({ speed: { channel: 1, record }, ...setting });

describe.skipIf(!classpath)('Kafka', () => {
  const newTopic = useKafka();

  describe('reading', () => {
    test('a run ends at the offsets that it found, and the next goes on, also in new partitions', async () => {
      const [topic, target] = [await newTopic(5), linesFolder()];
      const again = () => load(topic.reader(), target.writer, { speed: { channel: 2 } });
      expect((await again()).report.recordsWritten).toBe(0);
      await topic.fill(numbered(0, 50, 5));
      expect((await again()).output).not.toContain('Files');
      await topic.server.admin.createPartitions({ topicPartitions: [{ topic: topic.name, count: 7 }] });
      await expect.poll(() => topic.server.admin.fetchTopicOffsets(topic.name), PATIENT).toHaveLength(7);
      await topic.fill(numbered(50, 80, 7));
      expect((await again()).report.recordsWritten).toBe(30);
      expect((await again()).report.tasks).toEqual([]);
      expect(target.ids()).toEqual(range(0, 80));
    });

    test('values arrive exactly, and each bad message is a dirty row', async () => {
      const [topic, target] = [await newTopic(), linesFolder()];
      const sound = [
        '{"id":1,"n":12345678901234567890.10,"o":{"a":[1e400]}}',
        '{\r\n "o": "é\\n😀",\n "id": 2\n}\n',
        '{}',
      ];
      const bad = [
        '',
        ' \n',
        'plain',
        '[1]',
        '{"id":1}\n{"id":2}',
        '{"o":"a\nb"}',
        '{"id":1,"id":2}',
        '{"id":',
      ];
      await topic.fill([
        ...bad,
        ...sound,
        { value: Buffer.from('{"o":"\xff"}', 'latin1') },
        { key: 'k', value: null },
      ]);
      expectFailure(
        await run(topic.reader(), target.writer),
        /offset 0: the message is not one valid JSON object/,
      );
      const dirtyFile = join(tempDir(), 'dirty.jsonl');
      const { report } = await load(topic.reader(), target.writer, { ...TOLERANT, dirtyFile });
      expect(target.lines()).toEqual([
        sound[0],
        '{"id":2,"n":null,"o":"é\\n😀"}',
        '{"id":null,"n":null,"o":null}',
      ]);
      expect(report.recordsDirty).toBe(bad.length + 2);
      const listed = readFileSync(dirtyFile, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect(listed.slice(0, bad.length).map(({ values }) => values.value)).toEqual(bad);
      expect(JSON.stringify(listed.at(-1))).toContain('tombstone');
    });

    test('under * the columns of the first run stay, whatever comes later', async () => {
      const [topic, target] = [await newTopic(), linesFolder()];
      await topic.fill(['{"a":1,"b":2}']);
      await load(topic.reader(), target.writer);
      await topic.fill(['{"b":4,"a":3}', '{"c":5}']);
      const { output } = await load(topic.reader(), target.writer, TOLERANT);
      expect(target.lines().sort()).toEqual(['{"a":1,"b":2}', '{"a":3,"b":4}']);
      expect(output).toMatch(/"line":2,"unit":"offset".*the key .*c.* is not in the first messages/);
    });

    test('a key that was listed for one run is a column under * from then on, in every partition', async () => {
      const [topic, target] = [await newTopic(2), linesFolder()];
      await topic.fill(numbered(0, 2, 2));
      await load(topic.reader(), target.writer);
      for (const [partition, column] of [['id', 'b'], ['*']].entries()) {
        await topic.fill([{ partition, value: `{"b":1,"id":${partition + 2}}` }]);
        await load(topic.reader({ column }), target.writer);
      }
      expect(target.lines().sort().slice(2)).toEqual(['{"id":2,"b":1}', '{"id":3,"b":1}']);
    });

    test('a row that the writer refuses is named by its offset', async () => {
      const [source, topic] = [await newTopic(), await newTopic(1, { 'max.message.bytes': 500 })];
      await source.fill(['{"id":0}', { value: null }, '{"id":2}', `{"id":"${'x'.repeat(500)}"}`]);
      const refused = await run(source.reader({ tombstones: 'skip' }), topic.writer());
      expectFailure(refused, new RegExp(`${source.name}-0, offset 3: its message is larger`));
    });

    test('the parts of a message are columns, beside typed keys and constants', async () => {
      const [topic, target] = [await newTopic(2), linesFolder()];
      const at = (timestamp, key, value) => ({ partition: 1, timestamp, key, value, headers: { h: 'v' } });
      await topic.fill([
        at('1700000000123', 'k', '{"id":"7"}'),
        at('5', 'x', '{"id":"x"}'),
        at('5', Buffer.of(255), '{"id":8}'),
        at('1000', null, '{"id":9}'),
        at('2000', '', null),
      ]);
      const metas = ['key', 'partition', 'offset', 'timestamp', 'value'].map((meta) => ({ meta }));
      const column = [{ name: 'id', type: 'long' }, ...metas, { name: 'one', type: 'long', value: 1 }];
      const { report } = await load(topic.reader({ column, tombstones: 'row' }), target.writer, TOLERANT);
      expect(target.rows().map(Object.values)).toEqual([
        [7, 'k', 1, 0, '2023-11-14T22:13:20.123Z', '{"id":"7"}', 1],
        [9, null, 1, 3, '1970-01-01T00:00:01Z', '{"id":9}', 1],
        [null, '', 1, 4, '1970-01-01T00:00:02Z', null, 1],
      ]);
      expect(report.recordsDirty).toBe(2);
    });

    test('text and bytes are taken as they are', async () => {
      const topic = await newTopic();
      await topic.fill(['a\nb', '', { value: null }, { value: Buffer.of(255, 0) }]);
      const valuesOf = async (own) => {
        const target = linesFolder();
        await load(topic.reader(own), target.writer, TOLERANT);
        return target.rows().map(({ value }) => value);
      };
      expect(await valuesOf({ format: 'text' })).toEqual(['a\nb', '', null]);
      expect(await valuesOf({ format: 'bytes', tombstones: 'skip' })).toEqual(['YQpi', '', '/wA=']);
    });

    test('a key that no message has is refused, and missingKeyValue stands in for an absent one alone', async () => {
      const [topic, target] = [await newTopic(), linesFolder()];
      await topic.fill(['{"id":1,"a":null}', '{"id":2}']);
      expectFailure(await run(topic.reader({ column: ['id', 'b'] }), target.writer), /none has "b"/);
      await load(topic.reader({ column: ['id', 'a'], missingKeyValue: '\\N' }), target.writer);
      expect(target.rows()).toEqual([
        { id: 1, a: null },
        { id: 2, a: '\\N' },
      ]);
    });

    test('aborted messages never arrive, and an open transaction waits for a later run', async () => {
      const [topic, target] = [await newTopic(), linesFolder()];
      await withProducer(
        topic.server,
        { transactionalId: topic.name, maxInFlightRequests: 1, idempotent: true },
        async (producer) => {
          const sent = async (from, to) => {
            const transaction = await producer.transaction();
            await transaction.send({ topic: topic.name, messages: numbered(from, to) });
            return transaction;
          };
          await (await sent(0, 3)).commit();
          const aborted = await sent(100, 103);
          await topic.fill(numbered(3, 5));
          await aborted.abort();
          const open = await sent(5, 8);
          await topic.fill(numbered(8, 10));
          await load(topic.reader(), target.writer);
          expect(target.ids()).toEqual(range(0, 5));
          await open.commit();
        },
      );
      await expect.poll(async () => (await topic.texts()).length, PATIENT).toBe(10);
      await load(topic.reader(), target.writer);
      expect(target.ids()).toEqual(range(0, 10));
    });

    test('a compacted topic is read across its gaps', async () => {
      const settings = { 'cleanup.policy': 'compact', 'segment.ms': 1, 'min.cleanable.dirty.ratio': 0 };
      const [topic, target] = [await newTopic(1, settings), linesFolder()];
      for (const from of [0, 20, 40]) {
        const messages = numbered(from, from + 20).map((one, at) => ({
          ...one,
          key: at % 5 ? 'same' : `${from + at}`,
        }));
        await topic.fill(messages, { compression: kafkajs.CompressionTypes.GZIP });
      }
      await expect.poll(async () => (await topic.texts()).length, PATIENT).toBe(29);
      await load(topic.reader(), target.writer);
      expect(target.ids()).toEqual(idsIn(await topic.texts()));
    });

    test.each(CODECS)("it reads %s as Java's codec writes it", async (codec) => {
      const [topic, target] = [
        await newTopic(1, { 'compression.type': codec, 'max.message.bytes': 1 << 23 }),
        linesFolder(),
      ];
      const texts = [
        randomBytes(70_000).toString('base64'),
        'é'.repeat(1_500_000),
        ...range(0, 300).map(String),
      ];
      await topic.fill(texts);
      await load(topic.reader({ format: 'text' }), target.writer);
      expect(
        target
          .rows()
          .map(({ value }) => value)
          .join() === texts.join(),
      ).toBe(true);
    });

    test('a batch that is damaged on its way fails the job', async () => {
      const [topic, target] = [await newTopic(), linesFolder()];
      await topic.fill(['{"id":"sound"}']);
      const { brokerList } = await topic.proxy(
        (chunk) => chunk.includes('sound') && chunk.write('f', chunk.indexOf('sound')),
      );
      expectFailure(
        await run(topic.reader({ brokerList }), target.writer),
        /offset 0 is damaged: .* wrong checksum/,
      );
    });

    test('startAt and --restart say where to begin, and maxMessageNumber starves no partition', async () => {
      const topic = await newTopic(2);
      const stamped = (messages, timestamp) =>
        messages.map((one) => ({ ...one, timestamp: String(timestamp) }));
      const now = Date.now();
      await topic.fill([...stamped(numbered(0, 4, 2), now - 9000), ...stamped(numbered(4, 5, 2), now)]);
      const [late, timed, limited] = [linesFolder(), linesFolder(), linesFolder()];
      const fromLatest = topic.reader({ properties: { 'auto.offset.reset': 'latest' } });
      await load(fromLatest, late.writer);
      await topic.fill(numbered(5, 8, 2));
      await load(fromLatest, late.writer);
      expect(late.ids()).toEqual([5, 6, 7]);
      await load(topic.reader({ startAt: new Date(now - 1000).toISOString() }), timed.writer);
      expect(timed.ids()).toEqual([4, 5, 6, 7]);
      await load(topic.reader({ maxMessageNumber: 4 }), limited.writer);
      expect(limited.ids()).toEqual([0, 1, 2, 3]);
      await load(topic.reader(), limited.writer, {}, { args: ['--restart'] });
      expect(limited.ids()).toEqual(ascending([...range(0, 4), ...range(0, 8)]));
    });

    test('removed offsets and a topic that is made again fail the job until it agrees', async () => {
      const [topic, target] = [await newTopic(), linesFolder()];
      const { admin } = topic.server;
      const agreeing = topic.reader({ onLostOffsets: 'continue' });
      await topic.fill(numbered(0, 2));
      await load(topic.reader(), target.writer);
      await topic.fill(numbered(2, 6));
      await admin.deleteTopicRecords({ topic: topic.name, partitions: [{ partition: 0, offset: '4' }] });
      expectFailure(
        await run(topic.reader(), target.writer),
        /removed the offsets 2 to 3 .*"onLostOffsets": "continue"/,
      );
      await load(agreeing, target.writer);
      expect(target.ids()).toEqual([0, 1, 4, 5]);

      await admin.deleteTopics({ topics: [topic.name] });
      await expect.poll(() => admin.listTopics(), PATIENT).not.toContain(topic.name);
      await createTopic(topic.server, topic.name);
      await topic.fill(numbered(10, 16));
      expectFailure(await run(topic.reader(), target.writer), /deleted and made again/);
      await load(agreeing, target.writer);
      await load(topic.reader(), target.writer);
      expect(target.ids()).toEqual([0, 1, 4, 5, ...range(10, 16)]);
    });

    test('a watch takes what comes, across a lost connection, until a signal', async () => {
      const [topic, target] = [await newTopic(3), linesFolder()];
      const proxy = await topic.proxy();
      const watch = startDatax(
        jobOf(topic.reader({ watch: true, pollDelay: 20, brokerList: proxy.brokerList }), target.writer),
      );
      for (const end of [6, 12]) {
        await topic.fill(numbered(end - 6, end, 3));
        await expect.poll(target.ids, PATIENT).toEqual(range(0, end));
        await proxy.drop();
      }
      watch.child.kill('SIGTERM');
      expectSuccess(await watch.finished);
    });

    test('check, preview and status change nothing, and verify is refused', async () => {
      const [topic, target] = [await newTopic(), linesFolder()];
      await topic.fill(['{"id":41}', '{"id":42}']);
      const file = join(tempDir(), 'job.json');
      writeFileSync(file, JSON.stringify(jobOf(topic.reader(), target.writer)));
      expectSuccess(await runCommand(['check', file]));
      expect(expectSuccess(await runCommand(['preview', file])).stdout).toContain('42');
      expect(expectSuccess(await runCommand(['status', file])).stdout).toContain(
        'next offset 0, end offset 2, lag 2',
      );
      expectFailure(await runCommand(['verify', file]), /cannot be verified/);
      expect(target.lines()).toEqual([]);
    });
  });

  describe('writing', () => {
    test('rows become exact JSON, with nulls', async () => {
      const topic = await newTopic();
      const types = {
        id: 'long',
        amount: 'double',
        note: 'string',
        body: 'bytes',
        at: 'instant',
        doc: 'json',
      };
      const line =
        '{"id":9223372036854775807,"amount":12345678901234567890.1234567890,"note":"é\\n😀","body":"/wA=","at":"2024-02-29T23:30:00.000001Z","doc":{"a":[1.10]}}';
      const column = Object.entries(types).map(([name, type]) => ({ name, type }));
      await load(fileOf([line, '{"id":2}'], column), topic.writer());
      expect(await topic.texts()).toEqual([
        line,
        '{"id":2,"amount":null,"note":null,"body":null,"at":null,"doc":null}',
      ]);
    });

    test('an instant keeps its zone as a key and as text', async () => {
      const topic = await newTopic();
      const column = ['key', 'at'].map((name) => ({ name, type: 'instant' }));
      const rows = [{ key: '2024-01-01T10:00:00+02:00', at: '2024-01-01T10:00:00.5+02:00' }];
      await load(fileOf(rows, column), topic.writer({ format: 'text', keyColumn: 'key' }));
      expect((await topic.messages()).map(({ key, value }) => `${key} ${value}`)).toEqual([
        '2024-01-01T08:00:00Z 2024-01-01T08:00:00.5Z',
      ]);
    });

    test("keys go to Java's partitions in their order", async () => {
      const [topic, twin] = [await newTopic(7), await newTopic(7)];
      const keyOf = (id) => 'é'.repeat(id % 2) + 'key'.repeat(id % 4) + (id % 31 || '');
      const rows = range(0, 600).map((id) => ({ user: keyOf(id), note: String(id) }));
      await load(fileOf(rows), topic.writer({ format: 'text', keyColumn: 'user' }), {
        speed: { channel: 3 },
      });
      await twin.fill(rows.map(({ user, note }) => ({ key: Buffer.from(user), value: note })));
      const placed = async (one) =>
        (await one.messages()).map(({ partition, key, value }) => `${partition} ${key} ${value}`);
      expect(await placed(topic)).toEqual(await placed(twin));
    });

    test.each(CODECS)("Java's codec reads its %s", async (codec) => {
      const topic = await newTopic(1, { 'compression.type': 'uncompressed' });
      let sent = 0;
      const { brokerList } = await topic.proxy(
        (chunk, direction) => (sent += direction === 'toServer' ? chunk.length : 0),
      );
      const notes = [
        randomBytes(70_000).toString('base64'),
        ...range(0, 100).map((id) => `${id} é`.repeat(1000)),
      ];
      const properties = { 'compression.type': codec };
      await load(
        fileOf(notes.map((note) => ({ note }))),
        topic.writer({ brokerList, format: 'text', properties }),
      );
      expect((await topic.texts()).join() === notes.join()).toBe(true);
      expect(sent).toBeLessThan(200_000);
    });

    test('a message that is too large, or lacks the key that compaction needs, is a dirty row', async () => {
      const topic = await newTopic(1, { 'max.message.bytes': 1000, 'cleanup.policy': 'compact' });
      // The batch and the record take 71 bytes beside the value.
      const rows = [929, 930, 5, 929].map((size, id) => ({
        key: id === 2 ? null : id,
        note: 'x'.repeat(size),
      }));
      expectFailure(
        await run(fileOf(rows), topic.writer()),
        /is compacted, so its messages need a keyColumn/,
      );
      const { output } = await load(
        fileOf(rows),
        topic.writer({ format: 'text', keyColumn: 'key' }),
        TOLERANT,
      );
      expect((await topic.messages()).map(({ key }) => String(key))).toEqual(['0', '3']);
      expect(output).toMatch(/larger than the 1000 bytes[^]*its key is NULL/);
    });

    test('a split without positions is one transaction, however large', async () => {
      sampledIf(false);
      const topic = await newTopic(2);
      const folder = join(tempDir(), 'widereader');
      mkdirSync(folder);
      writeFileSync(
        join(folder, 'plugin.json'),
        '{"name":"widereader","type":"reader","apiVersion":1,"description":"d","options":{"type":"object"}}',
      );
      const rows = 'for (let id = 0; id < 100; id++) yield [{ id, note: String(id % 10).repeat(200_000) }];';
      writeFileSync(join(folder, 'index.js'), `export default () => ({ *read() { ${rows} } });`);
      await load(
        { name: 'widereader', parameter: {} },
        topic.writer(),
        { resume: true },
        { args: ['--plugin-dir', folder] },
      );
      const found = (await topic.texts()).map((text) => JSON.parse(text));
      expect(ascending(found.map(({ id }) => id))).toEqual(range(0, 100));
      expect(found.every(({ id, note }) => note === String(id % 10).repeat(200_000))).toBe(true);
    });

    test.each([
      ['the reply to a commit', { resume: true }, END_OF_TRANSACTION],
      ['the reply to a batch', { resume: true }, /"id":/],
      ['the reply to a batch, without transactions,', { resume: false }, /"id":/],
    ])('when %s is lost, each row arrives once', async (_, setting, afterClientSends) => {
      const topic = await newTopic(2);
      let arm;
      const proxy = await topic.proxy((chunk) => chunk.includes('{"id":') && arm());
      const dropped = new Promise(
        (resolve) => (arm = () => ((arm = () => {}), resolve(proxy.drop({ afterClientSends })))),
      );
      const { output } = await load(
        fileOf(objects(0, 300)),
        topic.writer({ brokerList: proxy.brokerList }),
        slowly(1000, setting),
      );
      await dropped;
      expect(output).toContain('Trying again');
      expect(idsIn(await topic.texts())).toEqual(range(0, 300));
    });

    test('a kill before or after any commit loses and repeats nothing, from topic to topic', async () => {
      const source = await newTopic(2);
      await source.fill(numbered(0, 40, 2));
      const last = await sweepSteps({ every: 5, first: 5 }, async (step) => {
        const topic = await newTopic(2);
        const { signal } = await run(source.reader(), topic.writer(), {}, crashingAt(step));
        await load(source.reader(), topic.writer());
        expect(idsIn(await topic.texts())).toEqual(range(0, 40));
        return signal === 'SIGKILL';
      });
      expect(last).toBeGreaterThanOrEqual(5);
    });

    test('a job that is killed in a commit holds up no other job, and its rows stay unseen', async () => {
      const [topic, other] = [await newTopic(), await newTopic()];
      const source = await newTopic();
      await source.fill(numbered(0, 5));
      expect((await run(source.reader(), topic.writer(), {}, crashingAt(5))).signal).toBe('SIGKILL');
      await load(source.reader(), other.writer());
      await load(source.reader(), other.writer());
      expect(idsIn(await other.texts())).toEqual(range(0, 5));
      expect(await topic.texts()).toEqual([]);
    });

    test('two jobs with one transactional id take turns', async () => {
      sampledIf(false);
      const topic = await newTopic();
      const folder = tempDir();
      for (const file of range(0, 20))
        writeFileSync(
          join(folder, `${file}.jsonl`),
          objects(file * 50, file * 50 + 50)
            .map((one) => `${JSON.stringify(one)}\n`)
            .join(''),
        );
      const reader = {
        name: 'spooldirreader',
        parameter: { spoolDir: folder, fileFormat: 'jsonl', column: ['id'], commitCount: 10 },
      };
      await Promise.all([0, 1].map(() => load(reader, topic.writer(), slowly(500))));
      expect(idsIn(await topic.texts())).toEqual(range(0, 1000));
    });

    test('a topic for checkpoints that would lose them is refused', async () => {
      const [topic, progress] = [await newTopic(), await newTopic()];
      const writer = topic.writer({ progressTopic: progress.name });
      expectFailure(
        await run(fileOf(objects(0, 2)), writer, { resume: true }),
        /Set its cleanup.policy to compact/,
      );
      await load(fileOf(objects(0, 2)), writer, { resume: true, delivery: 'at-least-once' });
      expect([await topic.texts(), await progress.texts()]).toEqual([['{"id":0}', '{"id":1}'], []]);
    });
  });

  describe('connecting', () => {
    let shared;
    const jaas = (module, { username, password }) =>
      `org.apache.kafka.common.security.${module} required username="${username}" password="${password}";`;
    const secured = ({ securePort, certificate }, properties) => ({
      brokerList: `127.0.0.1:${securePort}`,
      properties: { 'security.protocol': 'SASL_SSL', 'ssl.truststore.location': certificate, ...properties },
    });

    test.each(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'])(
      '%s logs in over TLS, and no password is shown',
      async (mechanism) => {
        sampledIf(mechanism === 'PLAIN');
        const [topic, target] = [await newTopic(), linesFolder()];
        const { server } = topic;
        const module = mechanism === 'PLAIN' ? 'plain.PlainLoginModule' : 'scram.ScramLoginModule';
        const as = (login) =>
          secured(server, { 'sasl.mechanism': mechanism, 'sasl.jaas.config': jaas(module, login) });
        await topic.fill(numbered(0, 3));
        const wrong = await run(topic.reader(as({ ...server, password: 'Wrong-77' })), target.writer);
        const right = await load(
          topic.reader(as(server)),
          target.writer,
          {},
          { args: ['--loglevel', 'debug'] },
        );
        expectFailure(wrong, /the login of datax at .* has failed/);
        expect(target.ids()).toEqual([0, 1, 2]);
        expect(JSON.stringify([wrong, right])).not.toMatch(new RegExp(`Wrong-77|${server.password}`));
      },
    );

    test("certificates are verified, and the client's own is shown", async () => {
      const topic = await newTopic();
      const { mutualPort, certificate, keystore } = topic.server;
      const send = (properties, host = '127.0.0.1') =>
        run(
          fileOf(objects(0, 1)),
          topic.writer({ brokerList: `kafkas://${host}:${mutualPort}`, properties }),
        );
      const own = { 'ssl.truststore.location': certificate, 'ssl.keystore.location': keystore };
      expectFailure(await send({ 'ssl.keystore.location': keystore }), /TLS to .* has failed: self.signed/);
      expectFailure(await send(own, 'localhost'), /does not match/);
      const noKeystore = { ...own, 'ssl.keystore.location': join(ROOT, 'package.json') };
      expectFailure(await send(noKeystore), /keystore in properties cannot be used: .* PEM or PKCS12/);
      expectSuccess(await send(own));
      expect(await topic.texts()).toEqual(['{"id":0}']);
    });

    test("a job cannot change where a named connection's login goes", async () => {
      const [topic, folder] = [await (shared ??= newTopic()), tempDir()];
      const { username, password, securePort, certificate } = topic.server;
      // The certificate is not for this name.
      const url = `kafkas://${username}@localhost:${securePort}`;
      const bus = { url, password, properties: { 'ssl.truststore.location': certificate } };
      writeFileSync(join(folder, 'connections.json'), JSON.stringify({ bus }));
      const runWith = (own) =>
        run(
          topic.reader({ brokerList: undefined, connection: 'bus', ...own }),
          linesFolder().writer,
          {},
          { args: ['--config', folder] },
        );
      for (const own of [
        { brokerList: `127.0.0.1:${securePort}` },
        { properties: { 'ssl.truststore.location': 'other.pem' } },
        { properties: { 'sasl.mechanism': 'PLAIN' } },
        { properties: { 'security.protocol': 'SASL_PLAINTEXT' } },
      ])
        expectFailure(await runWith(own), /only the connection "bus" .* may say where its login goes/);
      const unchecked = { properties: { 'ssl.endpoint.identification.algorithm': '' } };
      expectFailure(await runWith(unchecked), /does not match/);
    });

    test('check refuses a file channel that core.json gives the reader, and names the way out', async () => {
      const [topic, folder] = [await (shared ??= newTopic()), tempDir()];
      const coreWith = (kind) => ({ transport: { channel: { class: kind } } });
      writeFileSync(join(folder, 'core.json'), JSON.stringify({ core: coreWith('file') }));
      const check = (core) => {
        const file = join(tempDir(), 'job.json');
        writeFileSync(file, JSON.stringify({ ...jobOf(topic.reader(), linesFolder().writer), core }));
        return runCommand(['check', file, '--config', folder]);
      };
      expectFailure(await check({}), /Set core.transport.channel.class to "memory"/);
      expectSuccess(await check(coreWith('memory')));
    });

    test.each([
      ['reader', { topic: 'absent' }, /has no topic "absent"/],
      ['writer', { topic: 'absent' }, /has no topic "absent"/],
      [
        'reader',
        { properties: { 'group.id': 'g' } },
        /"group.id" in properties is not supported. Offsets are kept/,
      ],
      ['reader', { properties: { 'isolation.level': 'read_uncommitted' } }, /can only be read_committed/],
      ['reader', { properties: { 'sasl.mechanism': 'PLAIN' } }, /does not go with this security.protocol/],
      ['reader', { startAt: '2025-02-30T00:00:00Z' }, /startAt must be/],
      ['reader', { format: 'text', column: ['id'] }, /names a key of a JSON object/],
      [
        'writer',
        { properties: { 'value.serializer': 'io.Avro' } },
        /"value.serializer" in properties can only be/,
      ],
      ['writer', { properties: { 'bootstrap.servers': '127.0.0.1:1' } }, /differs from brokerList/],
      ['writer', { column: ['a', 'b'] }, /column has 2 name\(s\), but the rows have 1/],
      ['writer', { keyColumn: 'ID' }, /keyColumn is "ID", and the columns are id/],
    ])('the %s refuses %j', async (side, own, pattern) => {
      const topic = await (shared ??= newTopic());
      const ends = { reader: fileOf(objects(0, 1)), writer: linesFolder().writer, [side]: topic[side](own) };
      expectFailure(await run(ends.reader, ends.writer), pattern);
    });

    test('a job may not read the topic that it writes', async () => {
      const topic = await (shared ??= newTopic());
      expectFailure(await run(topic.reader(), topic.writer()), /would read its own messages/);
    });

    test('a listener of another kind is named as the cause', async () => {
      const topic = await (shared ??= newTopic());
      const reader = topic.reader({ brokerList: `127.0.0.1:${topic.server.securePort}` });
      expectFailure(await run(reader, linesFolder().writer), /a listener for this security.protocol/);
    });

    test('datax copy takes URLs, with a login and properties', async () => {
      const [topic, folder] = [await newTopic(), tempDir()];
      const { username, password, securePort, certificate } = topic.server;
      const url = `kafkas://${username}:${password}@127.0.0.1:${securePort}?sasl.mechanism=SCRAM-SHA-512&ssl.truststore.location=${certificate}`;
      writeFileSync(join(folder, 'in.csv'), 'id,name\n1,a\n2,b\n');
      const copy = async (...words) =>
        expectSuccess(await runCommand(['copy', ...words, '--table', topic.name], { cwd: folder }));
      await copy('in.csv', url, '--key', 'name');
      expect((await topic.messages()).map(({ key, value }) => `${key} ${value}`)).toEqual([
        'a {"id":1,"name":"a"}',
        'b {"id":2,"name":"b"}',
      ]);
      await copy(url, 'sqlite:out.db');
      expect(
        expectSuccess(
          await runCommand(['copy', 'sqlite:out.db', '-', '--table', topic.name], { cwd: folder }),
        ).stdout,
      ).toBe('id,name\n1,a\n2,b\n');
    });

    test('a copy goes on in its own table, and refuses one that has other rows or has lost its own', async () => {
      const [topic, cwd] = [await newTopic(), tempDir()];
      const url = `kafka://127.0.0.1:${topic.server.port}`;
      const copy = (...words) => runCommand(['copy', url, ...words, '--table', topic.name], { cwd });
      const database = createSqliteDatabase(join(cwd, 'out.db'));
      await database.run('create table other (id integer)', 'insert into other values (7)');
      for (const id of [0, 1]) {
        await topic.fill(numbered(id, id + 1));
        expectSuccess(await copy('sqlite:out.db', '--to-table', 'own'));
      }
      expectFailure(await copy('sqlite:out.db', '--to-table', 'other'), /there are already rows in/);
      expect(await database.query('select count(*) from own')).toEqual([[2n]]);
      await database.run('drop table own');
      expectFailure(await copy('sqlite:out.db', '--to-table', 'own'), /has lost the rows .* --restart/);
      expectSuccess(await copy('sqlite:out.db', '--to-table', 'own', '--restart'));
      expect(await database.query('select count(*) from own')).toEqual([[2n]]);
      expectFailure(await copy('out.csv'), /Copy into a folder/);
    });
  });

  describe('the test kit', () => {
    const columns = [
      { name: 'id', type: 'long' },
      { name: 'note', type: 'string' },
    ];
    const rows = range(0, 12).map((id) => [id, `é😀 ${id}`]);
    async function readerCase() {
      const topic = await newTopic(2);
      await topic.fill([
        'bad',
        ...rows.map(([id, note]) => ({ partition: id % 2, value: JSON.stringify({ id, note }) })),
      ]);
      return { options: topic.reader({ column: columns }).parameter, rows, dirty: 1 };
    }
    async function writerCase() {
      const topic = await newTopic(2, { 'max.message.bytes': 500_000 });
      const readBack = async () =>
        (await topic.texts()).map((text) => [/\d+/.exec(text)[0], JSON.parse(text).note]);
      return {
        options: topic.writer().parameter,
        columns,
        rows,
        dirtyRow: [99, 'x'.repeat(500_000)],
        readBack,
      };
    }
    const quick = {
      reader: kit.readerChecks('kafkareader', readerCase),
      writer: kit.writerChecks('kafkawriter', writerCase),
    };
    const jobs = {
      reader: kit.readerJobChecks('kafkareader', readerCase),
      writer: kit.writerJobChecks('kafkawriter', writerCase),
    };
    for (const side of ['reader', 'writer'])
      for (const check of [...quick[side], ...jobs[side]])
        test(`${side}: ${check.name}`, () => {
          sampledIf(quick[side].includes(check) && !/abort|slow/.test(check.name));
          return check.run();
        });
  });

  describe('the manual', () => {
    test('its job loads a topic into SQLite', async () => {
      const [topic, cwd] = [await newTopic(), tempDir()];
      await topic.fill(['{"id":1,"customer":"Ann"}']);
      const [text] = examples('docs/kafka.md', 'json');
      const local = {
        'kafka1:9092': `127.0.0.1:${topic.server.port}`,
        '"topic": "orders"': `"topic": "${topic.name}"`,
      };
      for (let runs = 0; runs < 2; runs++) expectSuccess(await runDatax(parsed(text, local), { cwd }));
      const { stdout } = await runCommand(['copy', 'sqlite:shop.db', '-', '--table', 'orders'], { cwd });
      expect(stdout).toBe('id,customer,offset\n1,Ann,0\n');
    });

    test("its spool's lines wait in the file channel while Kafka is down", async () => {
      const [topic, spool] = [await newTopic(), tempDir()];
      const [command] = examples('docs/kafka.md#in-place-of-flume', 'sh');
      const proxy = await topic.proxy();
      const [, variables] = /^datax job\/spool-to-kafka.json -p "(.*)"$/m.exec(command);
      const local = variables
        .replace('/var/spool/logs', spool)
        .replace('kafka1:9092', proxy.brokerList)
        .replace('=logs', `=${topic.name}`);
      const options = { args: ['-p', local], env: { DATAX_STATE_DIR: tempDir() } };
      const lines = ['GET /a, "b"\t1', '', 'é 2'];
      writeFileSync(join(spool, 'access.log'), `${lines.join('\n')}\n`);
      proxy.refuse();
      const running = startDatax(readText('job/spool-to-kafka.json'), options);
      await expect.poll(() => readdirSync(spool), PATIENT).toContain('access.log.COMPLETED');
      proxy.accept();
      expectSuccess(await running.finished);
      // Another machine's file has the same name and content.
      const other = tempDir();
      writeFileSync(join(other, 'access.log'), `${lines.join('\n')}\n`);
      const args = ['-p', local.replace(spool, other).replace('=web1', '=web2')];
      expectSuccess(await runDatax(readText('job/spool-to-kafka.json'), { args }));
      expect(await topic.texts()).toEqual([...lines, ...lines]);
    });
  });

  describe('brokers that fail', () => {
    test('a job goes on after its leader has died', async () => {
      sampledIf(false);
      const { server } = await newTopic();
      const second = await startKafka(classpath, { joins: server });
      onTestFinished(second.stop);
      const layout = {
        numPartitions: -1,
        replicaAssignment: [
          { partition: 0, replicas: [2, 1] },
          { partition: 1, replicas: [1, 2] },
        ],
      };
      const [source, topic] = [await newTopic(2, {}, layout), await newTopic(2, {}, layout)];
      const progress = await newTopic(
        1,
        { 'cleanup.policy': 'compact' },
        { ...layout, replicaAssignment: layout.replicaAssignment.slice(0, 1) },
      );
      await source.fill(numbered(0, 2000, 2));
      const running = run(source.reader(), topic.writer({ progressTopic: progress.name }), slowly(300));
      await expect.poll(async () => (await topic.texts()).length, PATIENT).toBeGreaterThan(0);
      await second.stop();
      expect(expectSuccess(await running).output).toContain('Trying again');
      expect(idsIn(await topic.texts())).toEqual(range(0, 2000));
    });

    test('a partition that has lost its end fails the job, also once it has grown again', async () => {
      sampledIf(false);
      const [topic, target] = [await newTopic(), linesFolder()];
      await topic.fill(numbered(0, 5));
      await load(topic.reader(), target.writer);
      await topic.server.restart('SIGKILL', (data) =>
        writeFileSync(join(data, `${topic.name}-0`, `${'0'.repeat(20)}.log`), ''),
      );
      await topic.fill(numbered(5, 15));
      expectFailure(
        await run(topic.reader(), target.writer),
        /was cut back to offset 0 after the job had read it up to 5/,
      );
      await load(topic.reader({ onLostOffsets: 'continue' }), target.writer);
      expect(target.ids()).toEqual(range(0, 15));
    });
  });
});
