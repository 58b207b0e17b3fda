import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { job } from '../../test/support/jobs.js';
import { createTopic, eachMessage } from '../../test/support/kafka/topics.js';
import { KAFKA, startKafka } from '../../test/support/servers/kafka.js';
import { measureDatax, SETTING } from '../datax.js';
import { lineSums, linkInto, NULL_FORMAT, TYPED_COLUMNS, wholeFile } from '../files/csv.js';
import { measure } from '../measure.js';
import { ORDERS } from '../mysql/shapes.js';
import { againstScript, QUARTER } from './common.js';

const PROGRAM = join(import.meta.dirname, '../kafka-program.js');
const PARTITIONS = 4;
/** The script spreads each 2,000 messages over the partitions. */
const SCRIPT_BATCH_ROWS = 2000 / PARTITIONS;
const NAMES = Object.keys(ORDERS.columns);
const SCRIPT = {
  against: 'a script on kafkajs',
  note: 'The script makes an object of each order, reads CSV with csv-parse, and sends 2,000 at a time without a transaction.',
};

async function broker(stage) {
  const server = await startKafka(await stage.install(KAFKA));
  stage.onClose(server.stop);
  return { server, brokerList: `127.0.0.1:${server.port}` };
}

async function newTopic(stage) {
  const { server, brokerList } = await stage.use(broker);
  const topic = randomUUID();
  await createTopic(server, topic, PARTITIONS);
  return { server, brokerList, topic };
}

const withDatax = (reader, writer) => measureDatax(job({ reader, writer, setting: SETTING }));
const withScript = (direction, { brokerList, topic }, file) =>
  measure([[process.execPath, PROGRAM, direction, brokerList, topic, file]]);

async function loadWithDatax(stage, { brokerList, topic }, copies) {
  const path = linkInto(stage.freshFolder('copies'), Array(copies).fill(await stage.use(wholeFile, ORDERS)));
  // The script leaves dates as their text too.
  const column = TYPED_COLUMNS.map((one) => (one.type === 'date' ? { ...one, type: 'string' } : one));
  const reader = { name: 'txtfilereader', parameter: { path, column, nullFormat: NULL_FORMAT } };
  return withDatax(reader, { name: 'kafkawriter', parameter: { brokerList, topic, column: NAMES } });
}

const loadWithScript = async (stage, place) => withScript('load', place, await stage.use(wholeFile, ORDERS));

function dumpWithDatax({ brokerList, topic }, path) {
  const parameter = {
    path,
    fileName: 'orders',
    writeMode: 'append',
    fileFormat: 'csv',
    nullFormat: NULL_FORMAT,
  };
  const reader = { name: 'kafkareader', parameter: { brokerList, topic, column: NAMES } };
  return withDatax(reader, { name: 'txtfilewriter', parameter });
}

const dumpWithScript = (place, path) => withScript('dump', place, join(path, 'orders'));

/** The fixture of a topic with the orders so many times, as the script sends them. */
async function source(stage, copies) {
  const place = await newTopic(stage);
  if (copies === 1) {
    await loadWithScript(stage, place);
    return place;
  }
  const values = [];
  await eachMessage(place.server, (await stage.use(source, 1)).topic, ({ value }) => values.push(value));
  const { brokerList, topic } = place;
  const path = stage.freshFolder('messages');
  const text = Buffer.from(values.map((value) => `${value}\n`).join(''));
  writeFileSync(join(path, 'all'), text);
  // A reader's buffers grow with the size of the batches, so these must be as large as the script's.
  const properties = { 'max.request.size': Math.ceil((text.length / values.length) * SCRIPT_BATCH_ROWS) };
  const copied = linkInto(stage.freshFolder('copies'), Array(copies).fill(join(path, 'all')));
  await withDatax(
    { name: 'txtfilereader', parameter: { path: copied, fileFormat: 'line' } },
    { name: 'kafkawriter', parameter: { brokerList, topic, column: ['*'], format: 'text', properties } },
  );
  return place;
}

/** The count of the messages, and the sums of hashes of their bytes and, if asked for, of their parsed values. */
async function storedSums({ server, topic }, parses) {
  const sums = { count: 0, bytes: 0, values: 0 };
  await eachMessage(server, topic, ({ value }) => {
    sums.count++;
    sums.bytes += crc32(value) % 1_000_003;
    if (parses) sums.values += crc32(Object.values(JSON.parse(value)).join()) % 1_000_003;
  });
  return sums;
}

const expectedMessages = async (stage) => storedSums(await stage.use(source, 1), true);

/** The fixture of the sums of datax's messages. It spells numbers unlike the script, and parsing those of every run would be slow. */
async function provenMessages(stage) {
  const [place, expected] = [await newTopic(stage), await stage.use(expectedMessages)];
  await loadWithDatax(stage, place, 1);
  const sums = await storedSums(place, true);
  assert.deepEqual([sums.count, sums.values], [expected.count, expected.values]);
  return sums;
}

async function expectedLines(stage) {
  const folder = stage.freshFolder('expected');
  await dumpWithScript(await stage.use(source, 1), folder);
  return lineSums(folder);
}

function loading(load, copies = 1) {
  return async (stage) => {
    const place = await newTopic(stage);
    const expected = await stage.use(load === loadWithScript ? expectedMessages : provenMessages);
    const result = await load(stage, place, copies);
    const { count, bytes } = await storedSums(place, false);
    assert.deepEqual([count, bytes], [expected.count * copies, expected.bytes * copies]);
    await place.server.admin.deleteTopics({ topics: [place.topic] });
    return result;
  };
}

function dumping(dump, copies = 1) {
  return async (stage) => {
    const [place, expected] = [await stage.use(source, copies), await stage.use(expectedLines)];
    const folder = stage.freshFolder('output');
    const result = await dump(place, folder);
    assert.deepEqual(
      await lineSums(folder),
      expected.map((sum) => sum * copies),
    );
    return result;
  };
}

export const kafka = {
  name: 'kafka',
  title: 'Kafka',
  share: QUARTER,
  lines: [
    ...againstScript('csv-to-kafka', 'CSV → Kafka', loading, loadWithDatax, loadWithScript, SCRIPT),
    ...againstScript('kafka-to-csv', 'Kafka → CSV', dumping, dumpWithDatax, dumpWithScript, SCRIPT),
  ],
};
