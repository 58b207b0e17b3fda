import { DataxError, defineReader, type Json } from 'datax-ts/plugin';
import { EARLIEST, LATEST } from '../client/apis.js';
import { Cluster } from '../client/cluster.js';
import { settingsOf, type ClusterOptions } from '../settings.js';
import { fieldsOf, type MessageFormat } from './columns.js';
import { TopicSource, type SourceOptions } from './source.js';

const ZONED_TIME = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d{1,3})?)?(Z|[+-]\d\d:\d\d)$/;

interface Options extends ClusterOptions, SourceOptions {
  column: Json[];
  format: MessageFormat;
  startAt?: string;
  onLostOffsets: 'fail' | 'continue';
}

function startTimeOf(startAt: string): number {
  if (startAt === 'earliest') return EARLIEST;
  if (startAt === 'latest') return LATEST;
  const day = ZONED_TIME.exec(startAt)?.[1];
  const time = Date.parse(startAt);
  // A Date takes February 30 for a day of March.
  if (day && time >= 0 && new Date(day).toISOString().startsWith(day)) return time;
  throw new DataxError(
    'CONFIG',
    `startAt must be earliest, latest or a time with its zone such as 2025-03-01T00:00:00Z, not "${startAt}"`,
  );
}

export default defineReader<Options>((context) => {
  const { options, log } = context;
  const { settings, properties, place } = settingsOf(options);
  const reset = properties.oneOf('auto.offset.reset', ['earliest', 'latest']);
  properties.oneOf('isolation.level', ['read_committed']);
  properties.takeSerializers('Deserializer');
  properties.assertAllKnown();
  const fields = fieldsOf(options.column, options.format, (message) => log.warn(message));
  const cluster = new Cluster(settings);
  const reading = {
    cluster,
    log,
    skipsTombstones: options.tombstones === 'skip',
    acceptsLoss: options.onLostOffsets === 'continue',
  };
  const source = new TopicSource(
    context,
    reading,
    fields,
    startTimeOf(options.startAt ?? reset ?? 'earliest'),
  );
  return {
    source,
    // The brokers do not count, or the job would start again when one is added. A position names its topic's id instead.
    place: () => ({ ...place, servers: [] }),
    // The channels take the partitions from one list.
    staysOnThread: true,
    staysInProcessBy: 'kafkareader',
    check: () => source.columns(),
    async inferTypes(needs) {
      source.useJson((await needs.wantedTypes?.())?.keeps === 'json');
      return source.columns();
    },
    read: (_split, task) => source.preview(task),
    destroy: () => cluster.close(),
  };
});
