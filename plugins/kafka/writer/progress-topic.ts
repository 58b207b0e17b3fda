// The compacted topic that holds the ledgers of all jobs, in its first partition. Each entry is a message under its job's prefix.

import { DataxError, type Json, type LedgerChange, type LedgerEntry } from 'datax-ts/plugin';
import { GrowingBuffer } from 'datax-ts/files';
import { CREATE_TOPICS, EARLIEST, LATEST, UNCOMMITTED } from '../client/apis.js';
import { partitionLabel, type Cluster, type Topic } from '../client/cluster.js';
import {
  assertSuccess,
  brokerError,
  LEADER_NOT_AVAILABLE,
  NOT_LEADER,
  TOPIC_EXISTS,
  UNKNOWN_TOPIC,
} from '../client/errors.js';
import { batchesIn, Messages, verdictOf } from '../record-batches.js';
import { BatchMaker, partsOf, type Parcel } from './parcel.js';
import { patiently } from './producer.js';

export const PARTITION = 0;
const VERSION = 1;
const FETCH_BYTES = 1 << 20;
const WAIT_MS = 200;
const MOST_BATCH_BYTES = 1_000_000;
/** Each run reads the partition, and the segment that is being written is never compacted. */
const SETTINGS = { 'cleanup.policy': 'compact', 'segment.bytes': String(1 << 22) };
/** A topic that was just made is not known everywhere at once. */
const NOT_THERE_YET = [UNKNOWN_TOPIC, LEADER_NOT_AVAILABLE, NOT_LEADER];

interface Stored {
  version: number;
  revision: number;
  value: Json;
  finishedAt?: number;
}

/** Makes the topic with as many replicas as the target has, or only asks whether it could. One that is there must keep its messages. */
export async function ensureProgressTopic(
  cluster: Cluster,
  name: string,
  target: Topic,
  onlyAsks: boolean,
  signal: AbortSignal,
): Promise<void> {
  if (!(await cluster.find(name, signal))) {
    const settings = Object.entries(SETTINGS).map(([key, value]) => ({ name: key, value }));
    const topics = [{ name, partitions: 1, replicas: target.replicas, assignments: [], settings }];
    const request = { topics, timeoutMs: cluster.settings.timeoutMs, onlyValidates: Number(onlyAsks) };
    const response = await (target.controller
      ? cluster.call(target.controller, CREATE_TOPICS, request, { signal })
      : cluster.callAny(CREATE_TOPICS, request, signal));
    for (const answer of response.topics.filter(({ error }) => error !== TOPIC_EXISTS))
      assertSuccess(
        answer,
        `creating the topic ${name}, which needs one partition and cleanup.policy=compact`,
      );
    if (onlyAsks) return;
  }
  const settings = await patiently(cluster, NOT_THERE_YET, signal, async () => {
    const topic = await cluster.find(name, signal);
    if (!topic) throw brokerError(UNKNOWN_TOPIC, name);
    await cluster.offsetAt(topic, PARTITION, LATEST, signal);
    return cluster.settingsOf(topic, ['cleanup.policy'], signal);
  });
  if ((settings.get('cleanup.policy') ?? 'compact') !== 'compact')
    throw new DataxError(
      'CONFIG',
      `the topic ${name} would lose checkpoints to retention. Set its cleanup.policy to compact`,
    );
}

function parsed(text: string): Stored {
  try {
    return { ...JSON.parse(text) } as Stored;
  } catch {
    return { version: 0, revision: 0, value: null };
  }
}

/** Adds the messages that make these changes. */
export function addChanges(parcel: Parcel, prefix: string, changes: LedgerChange[]): void {
  const keys = partsOf(changes.map(({ key }) => prefix + key));
  const values = partsOf(
    changes.map(({ revision, value, finishedAt }) =>
      value === undefined
        ? undefined
        : JSON.stringify({ version: VERSION, revision: revision + 1, value, finishedAt }),
    ),
  );
  const tooLarge = new BatchMaker(MOST_BATCH_BYTES).add(parcel, PARTITION, { keys, values }, [
    ...changes.keys(),
  ]);
  if (tooLarge.length > 0)
    throw new DataxError(
      'RECORD_SIZE',
      `the checkpoint ${changes[tooLarge[0]].key} is too large for a message`,
    );
}

/**
 * One job's committed entries, as far as the partition has been read. It reads past open transactions and follows their
 * markers itself. Otherwise any job that was killed in a commit would hold up all others until its transaction timed out.
 */
export class ProgressLog {
  readonly entries = new Map<string, LedgerEntry>();
  private topicId?: string;
  private offset = 0;
  /** By producer, the job's messages in transactions that have not ended. */
  private readonly open = new Map<number, [key: string, value?: string][]>();
  private readonly messages = new Messages();
  private readonly room = new GrowingBuffer();

  constructor(
    private readonly cluster: Cluster,
    private readonly prefix: string,
  ) {}

  /** Reads all that the partition has now. */
  async catchUp(topic: Topic, signal: AbortSignal): Promise<void> {
    const { cluster } = this;
    if (this.topicId === undefined) this.offset = await cluster.offsetAt(topic, PARTITION, EARLIEST, signal);
    else if (this.topicId !== topic.id)
      throw new DataxError('STATE', `the topic ${topic.name} was deleted while the job ran`);
    this.topicId = topic.id;
    const end = await cluster.offsetAt(topic, PARTITION, LATEST, signal);
    await this.readWhile(topic, () => this.offset < end, signal);
  }

  /** Reads on until the transaction has ended that has a message at this offset. */
  awaitEnd(topic: Topic, producerId: number, offset: number, signal: AbortSignal): Promise<void> {
    return this.readWhile(topic, () => this.offset <= offset || this.open.has(producerId), signal);
  }

  private async readWhile(topic: Topic, isBehind: () => boolean, signal: AbortSignal): Promise<void> {
    const { cluster, messages, room } = this;
    const label = partitionLabel(topic, PARTITION);
    const options = { isolation: UNCOMMITTED, mostBytes: FETCH_BYTES, waitMs: WAIT_MS, room, signal };
    for (let progressAt = performance.now(); isBehind();) {
      const batches = batchesIn((await cluster.fetch(topic, PARTITION, this.offset, options)).records, label);
      if (batches.length > 0) progressAt = performance.now();
      else if (performance.now() - progressAt > cluster.settings.timeoutMs)
        throw new DataxError('STALLED', `no answer from ${label} on the last transaction`, {
          transient: true,
        });
      for (const batch of batches) {
        const { producerId } = batch;
        const written = this.open.get(producerId) ?? [];
        messages.clear();
        if (!batch.isControl) await messages.add(batch, label, this.offset);
        for (let message = 0; message < messages.count; message++) {
          const key = messages.key(message)?.toString();
          if (key?.startsWith(this.prefix))
            written.push([key.slice(this.prefix.length), messages.value(message)?.toString()]);
        }
        const verdict = batch.isControl
          ? written.length > 0 && (await verdictOf(batch))
          : !batch.isTransactional && 'commit';
        if (verdict === 'commit') for (const [key, value] of written) this.apply(key, value, label);
        if (verdict || written.length === 0) this.open.delete(producerId);
        else this.open.set(producerId, written);
        this.offset = batch.nextOffset;
      }
    }
  }

  private apply(key: string, text: string | undefined, label: string): void {
    if (text === undefined) return void this.entries.delete(key);
    const { version, revision, value, finishedAt } = parsed(text);
    if (version !== VERSION)
      throw new DataxError(
        'STATE',
        `${label} has a checkpoint that is damaged, or of a later version of datax-ts`,
      );
    this.entries.set(key, { key, revision, value, finishedAt });
  }
}
