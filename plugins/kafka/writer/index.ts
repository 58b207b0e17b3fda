import { DataxError, defineWriter } from 'datax-ts/plugin';
import { withRetries } from 'datax-ts/files';
import { LATEST, UNCOMMITTED } from '../client/apis.js';
import { Cluster } from '../client/cluster.js';
import { CODECS } from '../compression.js';
import { settingsOf, type ClusterOptions } from '../settings.js';
import { Encoder, type EncoderOptions } from './encoder.js';
import { KafkaLedger } from './ledger.js';
import { BatchMaker } from './parcel.js';
import { directTask, transactionalTask, type Buffers, type Sending } from './task.js';

/** The rows of a transaction wait in memory. */
const COMMIT = { bytes: 1 << 21, seconds: 1 };
/** Java's max.request.size, for an account that may not see the topic's limit. */
const USUAL_MESSAGE_BYTES = 1 << 20;

interface Options extends ClusterOptions, EncoderOptions {
  progressTopic: string;
}

export default defineWriter<Options>(async (context) => {
  const { options, signal } = context;
  const { settings, properties, place } = settingsOf(options);
  const codec = properties.oneOf('compression.type', CODECS) ?? 'none';
  const mostBytes = properties.number('max.request.size');
  const ledgerPlace = {
    topic: options.topic,
    progressTopic: options.progressTopic,
    idPrefix: properties.take('transactional.id') || 'datax',
    transactionTimeoutMs: properties.number('transaction.timeout.ms') ?? 60_000,
  };
  properties.takeSerializers('Serializer');
  properties.assertAllKnown();
  if (options.topic === options.progressTopic)
    throw new DataxError('CONFIG', `${options.topic} is the progressTopic, which holds checkpoints alone`);
  const checker = await Encoder.create(context);
  const cluster = new Cluster(settings);
  const spare: Buffers[] = [];
  let ledger: KafkaLedger | undefined;
  // Short runs then do not all fill the first partition.
  let turn = Math.floor(Math.random() * 2 ** 16);

  async function describe(
    own: AbortSignal,
  ): Promise<Pick<Sending, 'topic' | 'isCompacted'> & { limit: number }> {
    const topic = await cluster.topic(options.topic, own);
    const found = await cluster.settingsOf(topic, ['cleanup.policy', 'max.message.bytes'], own);
    const isCompacted = found.get('cleanup.policy')?.includes('compact') ?? false;
    if (isCompacted && options.keyColumn === undefined)
      throw new DataxError(
        'CONFIG',
        `the topic ${topic.name} is compacted, so its messages need a keyColumn`,
      );
    const topicBytes = Number(found.get('max.message.bytes') ?? mostBytes ?? USUAL_MESSAGE_BYTES);
    return { topic, isCompacted, limit: Math.min(topicBytes, mostBytes ?? Infinity) };
  }

  return {
    place: () => place,
    // The channels share one producer.
    staysOnThread: true,
    wantedTypes: () => ({ keeps: options.format === 'json' ? 'json' : 'none' }),
    needsOrder: () => options.keyColumn !== undefined,
    destroy: () => cluster.close(),

    async check(schemas) {
      for (const schema of schemas) checker.planFor(schema);
      await withRetries(context, () => describe(signal));
    },

    targetsWithRows: () =>
      withRetries(context, async () => {
        const topic = await cluster.topic(options.topic, signal);
        const ends = await cluster.offsets(topic, { time: LATEST, isolation: UNCOMMITTED }, signal);
        return ends.some((end) => end > 0) ? [topic.name] : [];
      }),

    checkpoint(given) {
      if (!given.exact) return { hasPostSql: false };
      const own = new KafkaLedger(cluster, ledgerPlace, given, signal);
      ledger = own;
      return { ledger: () => own, hasPostSql: false, commit: COMMIT };
    },

    async open(task) {
      const { topic, isCompacted, limit } = await describe(task.signal);
      const buffers = spare.pop() ?? { encoder: await Encoder.create(context), parcels: [] };
      const sending = {
        ...buffers,
        cluster,
        topic,
        isCompacted,
        maker: await BatchMaker.create(limit, codec),
        nextPartition: () => turn++ % topic.leaders.length,
      };
      const own = ledger ? transactionalTask(sending, ledger, task) : directTask(sending, context, task);
      return {
        ...own,
        async close() {
          await own.close?.();
          spare.push(buffers);
        },
      };
    },
  };
});
