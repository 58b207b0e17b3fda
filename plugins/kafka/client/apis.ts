// The requests that the plugins make, each in one version that every broker from Kafka 2.8 on takes.

import { array, bytes, int16, int32, int64, int8, string, struct, uuid, type Type } from './codec.js';

export interface Api<Request, Response> {
  name: string;
  key: number;
  version: number;
  isFlexible?: boolean;
  request: Type<Request>;
  response: Type<Response>;
}

/** Values of `isolation`. */
export const UNCOMMITTED = 0;
export const COMMITTED = 1;
/** Values of `time` that ask for the ends of a partition. */
export const LATEST = -1;
export const EARLIEST = -2;

const byTopic = <Partition extends object>(
  fields: Parameters<typeof struct<Partition>>[0],
): Type<{ name: string; partitions: Partition[] }[]> =>
  array(struct({ name: string, partitions: array(struct<Partition>(fields)) }));

const producer = { transactionalId: string, producerId: int64, epoch: int16 };

export const PRODUCE = {
  name: 'Produce',
  key: 0,
  version: 8,
  request: struct({
    transactionalId: string,
    acks: int16,
    timeoutMs: int32,
    topics: byTopic({ partition: int32, records: bytes }),
  }),
  response: struct({
    topics: byTopic({
      partition: int32,
      error: int16,
      baseOffset: int64,
      appendTime: int64,
      startOffset: int64,
      refused: array(struct({ index: int32, message: string })),
      message: string,
    }),
  }),
};

export const FETCH = {
  name: 'Fetch',
  key: 1,
  version: 10,
  request: struct({
    replica: int32,
    waitMs: int32,
    leastBytes: int32,
    mostBytes: int32,
    isolation: int8,
    session: int32,
    sessionEpoch: int32,
    topics: byTopic({
      partition: int32,
      leaderEpoch: int32,
      offset: int64,
      startOffset: int64,
      mostBytes: int32,
    }),
    forgotten: array(string),
  }),
  response: struct({
    throttleMs: int32,
    error: int16,
    session: int32,
    topics: byTopic({
      partition: int32,
      error: int16,
      highWatermark: int64,
      stableOffset: int64,
      startOffset: int64,
      aborted: array(struct({ producerId: int64, firstOffset: int64 })),
      records: bytes,
    }),
  }),
};

export const LIST_OFFSETS = {
  name: 'ListOffsets',
  key: 2,
  version: 5,
  request: struct({
    replica: int32,
    isolation: int8,
    topics: byTopic({ partition: int32, leaderEpoch: int32, time: int64 }),
  }),
  response: struct({
    throttleMs: int32,
    topics: byTopic({ partition: int32, error: int16, time: int64, offset: int64, leaderEpoch: int32 }),
  }),
};

export const METADATA = {
  name: 'Metadata',
  key: 3,
  // The first version that tells a topic's id.
  version: 10,
  isFlexible: true,
  request: struct({
    topics: array(struct({ id: uuid, name: string })),
    createsTopics: int8,
    listsClusterRights: int8,
    listsTopicRights: int8,
  }),
  response: struct({
    throttleMs: int32,
    brokers: array(struct({ id: int32, host: string, port: int32, rack: string })),
    clusterId: string,
    controller: int32,
    topics: array(
      struct({
        error: int16,
        name: string,
        id: uuid,
        isInternal: int8,
        partitions: array(
          struct({
            error: int16,
            partition: int32,
            leader: int32,
            leaderEpoch: int32,
            replicas: array(int32),
            inSync: array(int32),
            offline: array(int32),
          }),
        ),
        rights: int32,
      }),
    ),
    rights: int32,
  }),
};

export const FIND_COORDINATOR = {
  name: 'FindCoordinator',
  key: 10,
  version: 2,
  request: struct({ transactionalId: string, isTransaction: int8 }),
  response: struct({
    throttleMs: int32,
    error: int16,
    message: string,
    id: int32,
    host: string,
    port: int32,
  }),
};

export const SASL_HANDSHAKE = {
  name: 'SaslHandshake',
  key: 17,
  version: 1,
  request: struct({ mechanism: string }),
  response: struct({ error: int16, mechanisms: array(string) }),
};

export const API_VERSIONS = {
  name: 'ApiVersions',
  key: 18,
  version: 0,
  request: struct({}),
  response: struct({ error: int16, apis: array(struct({ key: int16, first: int16, last: int16 })) }),
};

export const CREATE_TOPICS = {
  name: 'CreateTopics',
  key: 19,
  version: 4,
  request: struct({
    topics: array(
      struct({
        name: string,
        partitions: int32,
        replicas: int16,
        assignments: array(int32),
        settings: array(struct({ name: string, value: string })),
      }),
    ),
    timeoutMs: int32,
    onlyValidates: int8,
  }),
  response: struct({
    throttleMs: int32,
    topics: array(struct({ name: string, error: int16, message: string })),
  }),
};

export const INIT_PRODUCER_ID = {
  name: 'InitProducerId',
  key: 22,
  version: 1,
  request: struct({ transactionalId: string, timeoutMs: int32 }),
  response: struct({ throttleMs: int32, error: int16, producerId: int64, epoch: int16 }),
};

export const OFFSET_FOR_LEADER_EPOCH = {
  name: 'OffsetForLeaderEpoch',
  key: 23,
  version: 3,
  request: struct({
    replica: int32,
    topics: byTopic({ partition: int32, leaderEpoch: int32, askedEpoch: int32 }),
  }),
  response: struct({
    throttleMs: int32,
    topics: byTopic({ error: int16, partition: int32, leaderEpoch: int32, endOffset: int64 }),
  }),
};

export const ADD_PARTITIONS_TO_TXN = {
  name: 'AddPartitionsToTxn',
  key: 24,
  version: 1,
  request: struct({ ...producer, topics: array(struct({ name: string, partitions: array(int32) })) }),
  response: struct({ throttleMs: int32, topics: byTopic({ partition: int32, error: int16 }) }),
};

export const END_TXN = {
  name: 'EndTxn',
  key: 26,
  version: 1,
  request: struct({ ...producer, commits: int8 }),
  response: struct({ throttleMs: int32, error: int16 }),
};

export const DESCRIBE_CONFIGS = {
  name: 'DescribeConfigs',
  key: 32,
  version: 1,
  request: struct({
    resources: array(struct({ type: int8, name: string, keys: array(string) })),
    listsSynonyms: int8,
  }),
  response: struct({
    throttleMs: int32,
    resources: array(
      struct({
        error: int16,
        message: string,
        type: int8,
        name: string,
        settings: array(
          struct({
            name: string,
            value: string,
            isReadOnly: int8,
            source: int8,
            isSensitive: int8,
            synonyms: array(struct({ name: string, value: string, source: int8 })),
          }),
        ),
      }),
    ),
  }),
};

export const SASL_AUTHENTICATE = {
  name: 'SaslAuthenticate',
  key: 36,
  version: 1,
  request: struct({ token: bytes }),
  response: struct({ error: int16, message: string, token: bytes, lifetimeMs: int64 }),
};
