import { setTimeout as sleep } from 'node:timers/promises';
import type { CheckpointSettings, Ledger, LedgerChange, LedgerEntry } from 'datax-ts/plugin';
import type { Cluster, Topic } from '../client/cluster.js';
import { hasCode, PRODUCER_LOST } from '../client/errors.js';
import { Parcel } from './parcel.js';
import { coordinatorOf, Producer, type Transactions } from './producer.js';
import { addChanges, ensureProgressTopic, PARTITION, ProgressLog } from './progress-topic.js';

/** How often a commit starts again after another process has taken the transactional id, and the longest first pause. */
const MOST_TURNS = 6;
const TURN_MS = 40;
const ABORT_MS = 1000;
/** Compaction forgets a removal after a day, so what was read long ago may have missed one. */
const LOG_LIFE_MS = 3_600_000;

export interface LedgerPlace {
  topic: string;
  progressTopic: string;
  /** The start of the transactional id. */
  idPrefix: string;
  transactionTimeoutMs: number;
}

/**
 * A job's ledger in Kafka, which has no compare-and-set. The transactional id serves as a lock instead: only its latest
 * producer can commit, so what that one has read of the ledger stays true until its own commit. Reading takes no lock,
 * and a process whose revisions are out of date never takes it.
 */
export class KafkaLedger implements Ledger {
  private readonly prefix: string;
  private readonly transactions: Transactions;
  private readonly changes = new Parcel();
  private log?: ProgressLog;
  private logReadAt = 0;
  /** Set while this process believes that it has the lock. */
  private held?: { producer: Producer; target: Topic; progress: Topic };
  private opened = false;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly cluster: Cluster,
    private readonly place: LedgerPlace,
    { job, run }: CheckpointSettings,
    private readonly signal: AbortSignal,
  ) {
    // Runs with other variables must not shut each other out, so each kind has a ledger of its own.
    const name = [place.topic, job, run?.slot ?? []].flat().join('-');
    this.prefix = `${name}/`;
    this.transactions = { id: `${place.idPrefix}-${name}`, timeoutMs: place.transactionTimeoutMs };
  }

  async open(): Promise<void> {
    if (!this.opened) await this.prepare(false);
    this.opened = true;
  }

  async probe(): Promise<void> {
    if (!this.opened) await this.prepare(true);
  }

  async get(keys: string[]): Promise<LedgerEntry[]> {
    const entries = await this.inTurn(() => this.read());
    return keys.flatMap((key) => entries.get(key) ?? []);
  }

  async list(prefix: string, finishedBefore?: number): Promise<LedgerEntry[]> {
    const entries = await this.inTurn(() => this.read());
    return [...entries.values()].filter(
      ({ key, finishedAt = Infinity }) =>
        key.startsWith(prefix) && (finishedBefore === undefined || finishedAt < finishedBefore),
    );
  }

  change(changes: LedgerChange[]): Promise<boolean> {
    return changes.length === 0 ? Promise.resolve(true) : this.commit(new Parcel(), changes, this.signal);
  }

  /** Sends the messages and the changes in one transaction, or nothing if a revision differs. */
  commit(messages: Parcel, changes: LedgerChange[], signal: AbortSignal): Promise<boolean> {
    return this.inTurn(async () => {
      for (let turn = 1; ; turn++) {
        try {
          return await this.transact(messages, changes, signal);
        } catch (error) {
          // Any other error may hide a commit, which the engine finds out about by claiming again.
          if (!hasCode(error, ...PRODUCER_LOST) || turn === MOST_TURNS) throw error;
        }
        await sleep(Math.random() * TURN_MS * 2 ** turn, undefined, { signal });
      }
    });
  }

  private async prepare(onlyAsks: boolean): Promise<void> {
    const { cluster, place, signal } = this;
    await ensureProgressTopic(
      cluster,
      place.progressTopic,
      await cluster.topic(place.topic, signal),
      onlyAsks,
      signal,
    );
    await coordinatorOf(cluster, this.transactions.id, signal);
  }

  /** A producer has one transaction at a time, so the channels take turns. */
  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => {});
    return result;
  }

  private async read(signal = this.signal): Promise<Map<string, LedgerEntry>> {
    const topic = await this.cluster.find(this.place.progressTopic, signal);
    if (!topic && !this.opened) return new Map();
    if (!this.log || Date.now() - this.logReadAt > LOG_LIFE_MS)
      this.log = new ProgressLog(this.cluster, this.prefix);
    await this.log.catchUp(topic ?? (await this.cluster.topic(this.place.progressTopic, signal)), signal);
    this.logReadAt = Date.now();
    return this.log.entries;
  }

  private async transact(messages: Parcel, changes: LedgerChange[], signal: AbortSignal): Promise<boolean> {
    const { cluster, place } = this;
    const fit = (entries: Map<string, LedgerEntry> | undefined): boolean =>
      entries !== undefined &&
      changes.every(({ key, revision }) => (entries.get(key)?.revision ?? 0) === revision);
    if (!(this.held && fit(this.log?.entries)) && !fit(await this.read(signal))) return false;
    if (!this.held) {
      const producer = await Producer.start(cluster, this.transactions, signal);
      const [target, progress] = [
        await cluster.topic(place.topic, signal),
        await cluster.topic(place.progressTopic, signal),
      ];
      const entries = await this.read(signal);
      this.held = { producer, target, progress };
      if (!fit(entries)) return false;
    }
    const { held } = this;
    const { producer, progress } = held;
    this.changes.clear();
    addChanges(this.changes, this.prefix, changes);
    // After any failure, only a new producer knows that nothing of this one is still on its way.
    this.held = undefined;
    const offset = await this.sendAll(held, messages, signal).catch(async (error: unknown) => {
      // Consumers would otherwise wait at the open transaction. A new producer aborts it, and unlike a plain abort also
      // shuts out a batch that arrives late, which a broker before Kafka 3.6 would add to the next transaction.
      if (!hasCode(error, ...PRODUCER_LOST))
        await Producer.start(cluster, this.transactions, AbortSignal.timeout(ABORT_MS)).catch(() => {});
      throw error;
    });
    await producer.commit(signal);
    await this.log?.awaitEnd(progress, producer.identity.producerId, offset, signal);
    this.logReadAt = Date.now();
    this.held = held;
    return true;
  }

  /** Gives the offset of the last batch of changes. */
  private async sendAll(
    held: NonNullable<KafkaLedger['held']>,
    messages: Parcel,
    signal: AbortSignal,
  ): Promise<number> {
    const { producer, progress } = held;
    if (messages.partitions.some((partition) => partition >= held.target.leaders.length))
      held.target = await this.cluster.topic(this.place.topic, signal);
    const { target } = held;
    const topics = [
      { name: target.name, partitions: messages.partitions },
      { name: progress.name, partitions: [PARTITION] },
    ];
    await producer.begin(topics, signal);
    let offset = 0;
    for (const [topic, parcel] of [
      [target, messages],
      [progress, this.changes],
    ] as const)
      for (const group of parcel.groups()) {
        producer.number(topic, group);
        [offset] = await producer.send(topic, group, signal);
      }
    return offset;
  }
}
