import { setTimeout as sleep } from 'node:timers/promises';
import {
  ADD_PARTITIONS_TO_TXN,
  END_TXN,
  FIND_COORDINATOR,
  INIT_PRODUCER_ID,
  PRODUCE,
} from '../client/apis.js';
import { answerFor, byLeader, partitionLabel, type Cluster, type Topic } from '../client/cluster.js';
import {
  assertSuccess,
  COORDINATOR_BUSY,
  hasCode,
  LAST_TRANSACTION_OPEN,
  NOT_ATTEMPTED,
} from '../client/errors.js';
import type { Address } from '../settings.js';
import { stamp, type Sendable } from './parcel.js';

const ALL_REPLICAS = -1;
const LONGEST_PAUSE_MS = 200;

export interface Transactions {
  id: string;
  timeoutMs: number;
}

/** Asks again and again while the broker answers with one of these codes, for as long as one request may take. */
export async function patiently<T>(
  cluster: Cluster,
  codes: number[],
  signal: AbortSignal,
  ask: () => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + cluster.settings.timeoutMs;
  for (let pauseMs = 2; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    try {
      return await ask();
    } catch (error) {
      if (!hasCode(error, ...codes) || performance.now() > deadline) throw error;
    }
    await sleep(pauseMs, undefined, { signal });
  }
}

/** It fails if the account may not use the id, and shuts nobody out. */
export function coordinatorOf(
  cluster: Cluster,
  transactionalId: string,
  signal: AbortSignal,
): Promise<Address> {
  return patiently(cluster, COORDINATOR_BUSY, signal, async () => {
    const found = await cluster.callAny(FIND_COORDINATOR, { transactionalId, isTransaction: 1 }, signal);
    assertSuccess(found, `the transactional id ${transactionalId}`);
    return { host: found.host, port: found.port };
  });
}

/** One epoch of a producer. It numbers its batches, so a broker stores one that is sent twice only once. */
export class Producer {
  private readonly sequences = new Map<string, number>();

  private constructor(
    private readonly cluster: Cluster,
    readonly identity: { transactionalId: string; producerId: number; epoch: number },
    private readonly coordinator?: Address,
  ) {}

  /** With `transactions`, it shuts out the id's earlier producers, and returns once their last transaction has ended. */
  static start(
    cluster: Cluster,
    transactions: Transactions | undefined,
    signal: AbortSignal,
  ): Promise<Producer> {
    const { id: transactionalId = '', timeoutMs = 0 } = transactions ?? {};
    const request = { transactionalId, timeoutMs };
    return patiently(cluster, COORDINATOR_BUSY, signal, async () => {
      const coordinator = transactions && (await coordinatorOf(cluster, transactionalId, signal));
      const { producerId, epoch, error } = await (coordinator
        ? cluster.call(coordinator, INIT_PRODUCER_ID, request, { signal })
        : cluster.callAny(INIT_PRODUCER_ID, request, signal));
      assertSuccess({ error }, `starting the producer ${transactionalId}`.trim());
      return new Producer(cluster, { transactionalId, producerId, epoch }, coordinator);
    });
  }

  /** Begins a transaction in these partitions. */
  begin(topics: { name: string; partitions: number[] }[], signal: AbortSignal): Promise<void> {
    return patiently(this.cluster, [LAST_TRANSACTION_OPEN], signal, async () => {
      const request = { ...this.identity, topics: topics.filter(({ partitions }) => partitions.length > 0) };
      const response = await this.cluster.call(this.coordinator as Address, ADD_PARTITIONS_TO_TXN, request, {
        signal,
      });
      const answers = response.topics.flatMap((topic) =>
        topic.partitions.map((answer) => ({ ...answer, topic })),
      );
      // One refusal leaves the other partitions unattempted.
      const refused =
        answers.find(({ error }) => error !== 0 && error !== NOT_ATTEMPTED) ??
        answers.find(({ error }) => error !== 0);
      if (refused)
        assertSuccess(refused, `a transaction in ${partitionLabel(refused.topic, refused.partition)}`);
    });
  }

  async commit(signal: AbortSignal): Promise<void> {
    const request = { ...this.identity, commits: 1 };
    const response = await this.cluster.call(this.coordinator as Address, END_TXN, request, { signal });
    assertSuccess(response, 'committing a transaction');
  }

  /** Makes batches of different partitions this producer's next ones. */
  number(topic: { name: string }, group: Sendable[]): void {
    const isTransactional = this.coordinator !== undefined;
    for (const { partition, bytes } of group) {
      const label = partitionLabel(topic, partition);
      const sequence = this.sequences.get(label) ?? 0;
      this.sequences.set(label, stamp(bytes, { ...this.identity, sequence, isTransactional }));
    }
  }

  /** Returns once all replicas that are in sync have these numbered batches, with the offset of each. */
  async send(topic: Topic, group: Sendable[], signal: AbortSignal): Promise<number[]> {
    const { cluster, identity } = this;
    const sending = byLeader(topic, group).map(async ([leader, own]) => {
      const request = {
        transactionalId: identity.transactionalId,
        acks: ALL_REPLICAS,
        timeoutMs: cluster.settings.timeoutMs,
        topics: [
          {
            name: topic.name,
            partitions: own.map(({ partition, bytes }) => ({ partition, records: bytes })),
          },
        ],
      };
      const response = await cluster.call(leader, PRODUCE, request, { signal });
      return own.map(({ partition }) => answerFor(response, topic, partition).baseOffset);
    });
    // The batches' memory is used again, so no request may still be under way after a failure.
    await Promise.allSettled(sending);
    return (await Promise.all(sending)).flat();
  }
}
