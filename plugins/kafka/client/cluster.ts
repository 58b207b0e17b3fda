import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError } from 'datax-ts/plugin';
import { labelOf, type Address, type Settings } from '../settings.js';
import { DESCRIBE_CONFIGS, FETCH, LIST_OFFSETS, METADATA, UNCOMMITTED, type Api } from './apis.js';
import { malformed, type ValueOf } from './codec.js';
import { Connection, type CallOptions } from './connection.js';
import {
  assertSuccess,
  brokerError,
  LEADER_NOT_AVAILABLE,
  TOPIC_NOT_AUTHORIZED,
  UNKNOWN_TOPIC,
} from './errors.js';

const TOPIC_RESOURCE = 2;
/** In place of a replica's id, and of an epoch or a time that is not known. */
export const NONE = -1;

export interface Topic {
  name: string;
  /** A topic that is deleted and made again has another. */
  id: string;
  /** For each partition, its leader if it has one. */
  leaders: (Address | undefined)[];
  replicas: number;
  controller?: Address;
}

export type Fetched = ValueOf<typeof FETCH.response>['topics'][number]['partitions'][number];

export interface FetchOptions extends CallOptions {
  isolation: number;
  mostBytes: number;
  /** How long the broker may wait for a first message. */
  waitMs: number;
}

/** Names a partition as Kafka's tools do. */
export const partitionLabel = ({ name }: { name: string }, partition: number): string =>
  `${name}-${partition}`;

export function leaderOf(topic: Topic, partition: number): Address {
  const leader = topic.leaders.at(partition);
  if (!leader) throw brokerError(LEADER_NOT_AVAILABLE, partitionLabel(topic, partition));
  return leader;
}

/** The items by the leaders of their partitions. */
export function byLeader<Item extends { partition: number }>(
  topic: Topic,
  items: Item[],
): [Address, Item[]][] {
  const groups = new Map<Address, Item[]>();
  for (const item of items) {
    const leader = leaderOf(topic, item.partition);
    if (!groups.get(leader)?.push(item)) groups.set(leader, [item]);
  }
  return [...groups];
}

/** What a response says of one partition. It throws if that is an error. */
export function answerFor<Answer extends { partition: number; error: number }>(
  { topics }: { topics: { partitions: Answer[] }[] },
  topic: Topic,
  partition: number,
): Answer {
  const answer = topics.at(0)?.partitions.find((one) => one.partition === partition);
  if (!answer) throw malformed(`no answer for ${partitionLabel(topic, partition)}`);
  assertSuccess(answer, partitionLabel(topic, partition));
  return answer;
}

/** The connections to a cluster's brokers, and the requests that reader and writer share. */
export class Cluster {
  private readonly idle = new Map<string, Connection[]>();
  /** Whom to ask for metadata, with the last that answered first. */
  private contacts: Address[];
  private hasAnswered = false;
  private isClosed = false;

  constructor(readonly settings: Settings) {
    this.contacts = settings.brokers;
  }

  async call<Request, Response>(
    address: Address,
    api: Api<Request, Response>,
    request: Request,
    options: CallOptions,
  ): Promise<Response> {
    const label = labelOf(address);
    const idle = this.idle.get(label) ?? [];
    this.idle.set(label, idle);
    while (idle.at(-1)?.isUsable === false) idle.pop()?.close();
    const connection = idle.pop() ?? (await this.connect(address, options.signal));
    try {
      const response = await connection.call(api, request, options);
      if (this.isClosed) connection.close();
      else idle.push(connection);
      return response;
    } catch (error) {
      // What has ended one connection has likely ended the others, which would each take their own time to show it.
      for (const one of [connection, ...idle.splice(0)]) one.close();
      throw error;
    }
  }

  /** Asks whichever broker answers. */
  async callAny<Request, Response>(
    api: Api<Request, Response>,
    request: Request,
    signal: AbortSignal,
  ): Promise<Response> {
    const failures: DataxError[] = [];
    for (const contact of this.contacts) {
      try {
        const response = await this.call(contact, api, request, { signal });
        this.contacts = [contact, ...this.contacts.filter((other) => other !== contact)];
        this.hasAnswered = true;
        return response;
      } catch (error) {
        if (!(error instanceof DataxError && error.transient) || signal.aborted) throw error;
        failures.push(error);
      }
    }
    const [{ code, message }] = failures;
    const others = failures.length > 1 ? `. No other broker has answered either` : '';
    throw new DataxError(code, message + others, { transient: this.hasAnswered, outage: true });
  }

  /** Undefined if there is no such topic. None is created by asking. */
  async find(name: string, signal: AbortSignal): Promise<Topic | undefined> {
    const request = {
      topics: [{ id: '', name }],
      createsTopics: 0,
      listsClusterRights: 0,
      listsTopicRights: 0,
    };
    const { brokers, controller, topics } = await this.callAny(METADATA, request, signal);
    const addresses = new Map(brokers.map(({ id, host, port }) => [id, { host, port }]));
    this.contacts = [
      ...new Map([...this.contacts, ...addresses.values()].map((one) => [labelOf(one), one])).values(),
    ];
    const found = topics.at(0);
    if (!found) throw malformed(`no answer for the topic ${name}`);
    if (found.error === UNKNOWN_TOPIC) return undefined;
    assertSuccess(found, `the topic ${name}`);
    const partitions = found.partitions.toSorted((a, b) => a.partition - b.partition);
    return {
      name,
      id: found.id,
      leaders: partitions.map(({ leader }) => addresses.get(leader)),
      replicas: partitions.at(0)?.replicas.length ?? 1,
      controller: addresses.get(controller),
    };
  }

  async topic(name: string, signal: AbortSignal): Promise<Topic> {
    const topic = await this.find(name, signal);
    if (topic) return topic;
    const brokers = this.settings.brokers.map(labelOf).join(',');
    throw new DataxError(
      'SCHEMA',
      `${brokers} has no topic "${name}". Check the name, or create the topic first`,
    );
  }

  /** Those of a topic's settings that the account may see. */
  async settingsOf({ name }: Topic, keys: string[], signal: AbortSignal): Promise<Map<string, string>> {
    const request = { resources: [{ type: TOPIC_RESOURCE, name, keys }], listsSynonyms: 0 };
    const answer = (await this.callAny(DESCRIBE_CONFIGS, request, signal)).resources.at(0);
    if (!answer || answer.error === TOPIC_NOT_AUTHORIZED) return new Map();
    assertSuccess(answer, `the settings of the topic ${name}`);
    return new Map(answer.settings.map((setting) => [setting.name, setting.value]));
  }

  /** For each of the partitions, by default all, its first offset at or after a time. That is `NONE` if it has no such message. */
  async offsets(
    topic: Topic,
    {
      time,
      isolation,
      partitions = [...topic.leaders.keys()],
    }: { time: number; isolation: number; partitions?: number[] },
    signal: AbortSignal,
  ): Promise<number[]> {
    const offsets = new Map<number, number>();
    const asked = partitions.map((partition) => ({ partition, leaderEpoch: NONE, time }));
    for (const [leader, own] of byLeader(topic, asked)) {
      const request = { replica: NONE, isolation, topics: [{ name: topic.name, partitions: own }] };
      const response = await this.call(leader, LIST_OFFSETS, request, { signal });
      for (const { partition } of own) offsets.set(partition, answerFor(response, topic, partition).offset);
    }
    return partitions.map((partition) => offsets.get(partition) ?? NONE);
  }

  /** The same for one partition, with the messages of open transactions. */
  async offsetAt(topic: Topic, partition: number, time: number, signal: AbortSignal): Promise<number> {
    const [offset] = await this.offsets(
      topic,
      { time, isolation: UNCOMMITTED, partitions: [partition] },
      signal,
    );
    return offset;
  }

  /** The record batches from the one that has this offset. The first comes whole, whatever its size. */
  async fetch(topic: Topic, partition: number, offset: number, options: FetchOptions): Promise<Fetched> {
    const { isolation, mostBytes, waitMs, signal } = options;
    const partitions = [{ partition, leaderEpoch: NONE, offset, startOffset: NONE, mostBytes }];
    const request = {
      replica: NONE,
      waitMs,
      leastBytes: 1,
      mostBytes,
      isolation,
      session: 0,
      sessionEpoch: NONE,
      topics: [{ name: topic.name, partitions }],
      forgotten: [],
    };
    for (;;) {
      const response = await this.call(leaderOf(topic, partition), FETCH, request, options);
      assertSuccess(response, partitionLabel(topic, partition));
      // A broker answers with nothing while the account is over its quota.
      if (response.topics.length > 0 || response.throttleMs <= 0)
        return answerFor(response, topic, partition);
      await sleep(response.throttleMs, undefined, { signal });
    }
  }

  private async connect(address: Address, signal: AbortSignal): Promise<Connection> {
    const { login } = this.settings;
    const connection = await Connection.open(address, this.settings, signal);
    try {
      if (login) await (await import('./sasl.js')).logIn(connection, login, signal);
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  close(): void {
    this.isClosed = true;
    for (const idle of this.idle.values()) for (const connection of idle.splice(0)) connection.close();
  }
}
