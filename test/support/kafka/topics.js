// Topics as kafkajs sees them, which shares no code with the plugins.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';

const HOST = Buffer.from('127.0.0.1');

export async function createTopic({ admin }, topic, partitions = 1, settings = {}, layout = {}) {
  const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
  await admin.createTopics({
    topics: [{ topic, numPartitions: partitions, configEntries, ...layout }],
    waitForLeaders: false,
  });
  // The broker hears of it a moment after the controller.
  for (let tries = 1; ; await sleep(20), tries++) {
    try {
      return void (await admin.fetchTopicOffsets(topic));
    } catch (error) {
      if (tries === 500) throw error;
    }
  }
}

/** Runs `work` with a connected producer, whose partitioner is kafkajs's port of Java's. */
export async function withProducer({ kafka }, options, work) {
  const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;
  const producer = kafka.producer({ createPartitioner, allowAutoTopicCreation: false, ...options });
  await producer.connect();
  return work(producer).finally(() => producer.disconnect());
}

/** A message is kafkajs's object, or only its value. */
export const produce = (server, topic, messages, options) =>
  withProducer(server, {}, (producer) =>
    producer.send({
      topic,
      messages: messages.map((one) => (typeof one === 'string' ? { value: one } : one)),
      ...options,
    }),
  );

/** Gives `take` each committed message, with its `partition`, up to the offsets that the topic has now. */
export async function eachMessage({ kafka, admin }, topic, take) {
  const offsets = await admin.fetchTopicOffsets(topic);
  const ends = new Map(
    offsets.filter(({ low, high }) => low !== high).map((one) => [one.partition, Number(one.high)]),
  );
  if (ends.size === 0) return;
  const consumer = kafka.consumer({
    groupId: randomUUID(),
    maxWaitTimeInMs: 20,
    allowAutoTopicCreation: false,
  });
  const drained = new Promise((resolve, reject) => {
    consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || reject(payload.error));
    consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload: { partition, lastOffset } }) => {
      if (Number(lastOffset) + 1 >= ends.get(partition)) ends.delete(partition);
      if (ends.size === 0) resolve();
    });
  });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    autoCommit: false,
    eachBatch: ({ batch }) =>
      batch.messages.forEach((message) => take({ ...message, partition: batch.partition })),
  });
  await drained.finally(() => consumer.disconnect());
}

/** The committed messages, partition by partition. */
export async function consume(server, topic) {
  const messages = [];
  await eachMessage(server, topic, (message) => messages.push(message));
  return messages.sort((a, b) => a.partition - b.partition);
}

/** A broker tells clients its own address. This puts a proxy's port into a chunk in its place, so that they stay there. */
export function throughProxy(chunk, brokerPort, proxyPort) {
  const address = Buffer.concat([HOST, Buffer.of(0, 0, brokerPort >> 8, brokerPort & 255)]);
  for (let at = chunk.indexOf(address); at >= 0; at = chunk.indexOf(address, at + 1))
    chunk.writeInt32BE(proxyPort, at + HOST.length);
  return chunk;
}

/** The start of a request that commits a transaction: its number and version, a serial number and the client's id. */
// eslint-disable-next-line no-control-regex
export const END_OF_TRANSACTION = /\x00\x1a\x00\x01.{4}\x00\x05datax/s;
