import { consume, createTopic, produce } from '../../test/support/kafka/topics.js';
import { kindOf, rowOf } from '../rows.js';
import { SILENCE_SEC } from './databases.js';
import { READ_AS } from './files.js';
import { FORMATS } from './formats.js';

const LINE_BREAK = Buffer.from('\n');

/** A topic of JSON messages, filled and read through kafkajs. The broker gives a source's batches their codec. */
export async function openTopic({ end, server, port, name }, { columns }) {
  const { partitions, codec, isKeyed, isSource } = end;
  const stored = isSource && codec !== 'none' ? codec : 'uncompressed';
  await createTopic(server, name, partitions, { 'compression.type': stored, 'max.message.bytes': 1 << 25 });
  const properties = { 'request.timeout.ms': SILENCE_SEC * 1000 };
  const parameter = { brokerList: `127.0.0.1:${port}`, topic: name, properties };
  return {
    reader: () => ({
      name: 'kafkareader',
      parameter: { ...parameter, column: columns.map((one) => ({ name: one, type: READ_AS[kindOf(one)] })) },
    }),
    writer: () => ({
      name: 'kafkawriter',
      parameter: {
        ...parameter,
        column: columns,
        keyColumn: isKeyed ? 'step' : undefined,
        properties: { ...properties, 'compression.type': codec },
      },
    }),
    add: (rows) =>
      produce(
        server,
        name,
        rows.map((row) => ({ value: FORMATS.jsonl.encode(columns, [row]) })),
      ),
    async read() {
      const lines = (await consume(server, name)).flatMap(({ value }) => [value, LINE_BREAK]);
      return FORMATS.jsonl.decode(columns, Buffer.concat(lines)).map((cells) => rowOf(columns, cells));
    },
    remove: () => server.admin.deleteTopics({ topics: [name] }),
  };
}
