// What one would write on kafkajs alone: `load BROKER TOPIC FILE` or `dump BROKER TOPIC FILE`, for the benchmark's orders.

import { once } from 'node:events';
import { createReadStream, createWriteStream } from 'node:fs';
import { parse } from 'csv-parse';
import kafkajs from 'kafkajs';

const BATCH_ROWS = 2000;
const [direction, broker, topic, file] = process.argv.slice(2);
const kafka = new kafkajs.Kafka({
  brokers: [broker],
  logLevel: kafkajs.logLevel.NOTHING,
  connectionTimeout: 30_000,
});

async function load() {
  const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  await producer.connect();
  let messages = [];
  for await (const row of createReadStream(file).pipe(parse())) {
    const [id, customer, status, amount, ratio, placed, due, email, city, note] = row;
    const order = {
      id: Number(id),
      customer: Number(customer),
      status,
      amount: Number(amount),
      ratio: Number(ratio),
      placed,
      due,
      email,
      city,
      note: note === '\\N' ? null : note,
    };
    if (messages.push({ value: JSON.stringify(order) }) < BATCH_ROWS) continue;
    await producer.send({ topic, messages });
    messages = [];
  }
  if (messages.length > 0) await producer.send({ topic, messages });
  await producer.disconnect();
}

function lineOf({ value }) {
  const { id, customer, status, amount, ratio, placed, due, email, city, note } = JSON.parse(value);
  const quoted = note === null ? '\\N' : `"${note.replaceAll('"', '""')}"`;
  return `${id},${customer},${status},${amount},${ratio},${placed},${due},${email},${city},${quoted}\n`;
}

async function dump() {
  const output = createWriteStream(file);
  const admin = kafka.admin();
  await admin.connect();
  let left = (await admin.fetchTopicOffsets(topic)).reduce((sum, { high }) => sum + Number(high), 0);
  await admin.disconnect();
  const consumer = kafka.consumer({ groupId: `dump-${process.pid}`, maxWaitTimeInMs: 20 });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await new Promise((resolve) =>
    consumer.run({
      async eachBatch({ batch: { messages } }) {
        if (!output.write(messages.map(lineOf).join(''))) await once(output, 'drain');
        left -= messages.length;
        if (left === 0) resolve();
      },
    }),
  );
  await consumer.disconnect();
  await once(output.end(), 'close');
}

await (direction === 'load' ? load() : dump());
