// Reading one partition between two offsets, and finding out whether it still is what a stored position was taken from.

import { DataxError, type Logger } from 'datax-ts/plugin';
import { GrowingBuffer } from 'datax-ts/files';
import { COMMITTED, EARLIEST, LATEST, OFFSET_FOR_LEADER_EPOCH } from '../client/apis.js';
import {
  answerFor,
  leaderOf,
  NONE,
  partitionLabel,
  type Cluster,
  type Fetched,
  type Topic,
} from '../client/cluster.js';
import { hasCode, OFFSET_OUT_OF_RANGE } from '../client/errors.js';
import { batchesIn, Messages, verdictOf, type RecordBatch } from '../record-batches.js';

const FETCH_BYTES = 1 << 20;
const WAIT_MS = 500;
/** Compressed batches are unpacked about this much at a time. */
const PIECE_BYTES = 1 << 19;

/** Where a reader stands in a partition. It is stored in the ledger. */
export type Position = {
  topicId: string;
  /** The next offset to read. */
  offset: number;
  /** The epoch of the leader that wrote the message before it. A log that is cut back and grows again has later ones. */
  leaderEpoch?: number;
};

export interface Reading {
  cluster: Cluster;
  log: Logger;
  skipsTombstones: boolean;
  /** The job goes on where offsets are lost. */
  acceptsLoss: boolean;
}

/** Some messages, which last until the next are asked for, and the position after them. */
export interface Piece {
  messages: Messages;
  position: Position;
}

interface Buffers {
  messages: Messages;
  /** One response is read while the next arrives. */
  rooms: GrowingBuffer[];
}

const spareBuffers: Buffers[] = [];

/** The batches of a fetch that hold committed messages. The broker lists the aborted transactions, and sends their batches too. */
export async function committedAmong(
  batches: RecordBatch[],
  aborted: Fetched['aborted'],
): Promise<Set<RecordBatch>> {
  const coming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<number>();
  const committed = new Set<RecordBatch>();
  for (const batch of batches) {
    for (let next; (next = coming.at(-1)) && next.firstOffset < batch.nextOffset; coming.pop())
      aborting.add(next.producerId);
    const isAborted = batch.isTransactional && aborting.has(batch.producerId);
    if (!batch.isControl && !isAborted) committed.add(batch);
    else if (batch.isControl && isAborted && (await verdictOf(batch)) === 'abort')
      aborting.delete(batch.producerId);
  }
  return committed;
}

export class PartitionReader {
  readonly label: string;

  /** `topic` is as the run found it. */
  constructor(
    private readonly reading: Reading,
    private topic: Topic,
    private readonly partition: number,
  ) {
    this.label = partitionLabel(topic, partition);
  }

  /** The committed messages from a position up to `end`. There is at least one piece, which may be empty. */
  async *read(from: Position, end: number, outer: AbortSignal): AsyncIterable<Piece> {
    const buffers = spareBuffers.pop() ?? {
      messages: new Messages(),
      rooms: [new GrowingBuffer(), new GrowingBuffer()],
    };
    const { messages, rooms } = buffers;
    const stopper = new AbortController();
    const stop = (): void => stopper.abort(outer.reason);
    outer.throwIfAborted();
    outer.addEventListener('abort', stop);
    let coming: Promise<Fetched> | undefined;
    const fetchFrom = (offset: number): void => {
      coming = offset < end ? this.fetch(offset, rooms.reverse()[0], stopper.signal) : undefined;
      // It is awaited once the fetch before it is used up.
      coming?.catch(() => {});
    };
    try {
      let position = await this.soundStart(from, stopper.signal);
      messages.clear();
      for (fetchFrom(position.offset); coming;) {
        const { records, aborted } = await coming;
        const batches = batchesIn(records, this.label);
        const next = batches.at(-1)?.nextOffset ?? 0;
        if (next <= position.offset)
          throw new DataxError('IO', `${this.label} has given no message at offset ${position.offset}`, {
            transient: true,
          });
        fetchFrom(next);
        const committed = await committedAmong(batches, aborted);
        for (const batch of batches) {
          if (batch.firstOffset >= end) break;
          if (committed.has(batch))
            await messages.add(batch, this.label, position.offset, end, this.reading.skipsTombstones);
          const offset = Math.max(position.offset, Math.min(batch.nextOffset, end));
          position = { topicId: position.topicId, offset, leaderEpoch: batch.leaderEpoch };
          if (messages.text.length < PIECE_BYTES) continue;
          yield { messages, position };
          messages.clear();
        }
      }
      // Compaction may have removed the last offsets, and then their leader's epoch is not known.
      yield {
        messages,
        position: position.offset < end ? { topicId: position.topicId, offset: end } : position,
      };
    } finally {
      outer.removeEventListener('abort', stop);
      stopper.abort(new DataxError('INTERRUPTED', 'the partition is read no further'));
      await coming?.catch(() => {});
      spareBuffers.push(buffers);
    }
  }

  private async fetch(offset: number, room: GrowingBuffer, signal: AbortSignal): Promise<Fetched> {
    const options = { isolation: COMMITTED, mostBytes: FETCH_BYTES, waitMs: WAIT_MS, room, signal };
    try {
      const fetched = await this.reading.cluster.fetch(this.topic, this.partition, offset, options);
      // A fetch goes by the topic's name, so only this shows that it has read the same topic.
      await this.refresh(signal);
      return fetched;
    } catch (error) {
      if (!hasCode(error, OFFSET_OUT_OF_RANGE)) throw error;
      // The next attempt finds out what has become of the offset.
      throw new DataxError('IO', `${this.label} has lost offset ${offset} while it was read`, {
        transient: true,
      });
    }
  }

  private async refresh(signal: AbortSignal): Promise<void> {
    const { name, id } = this.topic;
    const topic = await this.reading.cluster.topic(name, signal);
    if (topic.id !== id)
      throw new DataxError('STATE', `the topic ${name} was deleted and made again while the job ran`);
    this.topic = topic;
  }

  /** The position itself, unless the partition has lost it. Then it is where the job has agreed to go on. */
  private async soundStart(from: Position, signal: AbortSignal): Promise<Position> {
    await this.refresh(signal);
    const { topic, partition, label } = this;
    const { cluster } = this.reading;
    const first = await cluster.offsetAt(topic, partition, EARLIEST, signal);
    if (from.topicId !== topic.id) {
      const problem = `the job has read ${label} up to offset ${from.offset}, but of another topic of that name: it was deleted and made again, or this is another cluster, whose job needs a job.name of its own`;
      return this.goOnAt(first, problem);
    }
    if (from.offset < first)
      return this.goOnAt(
        first,
        `retention or a deletion has removed the offsets ${from.offset} to ${first - 1} of ${label} before they were read`,
      );
    const last = await cluster.offsetAt(topic, partition, LATEST, signal);
    const intact = Math.min(last, await this.endOfEpoch(from, signal));
    if (from.offset <= intact) return from;
    return this.goOnAt(
      Math.max(first, intact),
      `${label} was cut back to offset ${intact} after the job had read it up to ${from.offset}`,
    );
  }

  private async endOfEpoch({ leaderEpoch = NONE }: Position, signal: AbortSignal): Promise<number> {
    if (leaderEpoch < 0) return Infinity;
    const { topic, partition } = this;
    const partitions = [{ partition, leaderEpoch: NONE, askedEpoch: leaderEpoch }];
    const request = { replica: NONE, topics: [{ name: topic.name, partitions }] };
    const response = await this.reading.cluster.call(
      leaderOf(topic, partition),
      OFFSET_FOR_LEADER_EPOCH,
      request,
      { signal },
    );
    const { endOffset } = answerFor(response, topic, partition);
    return endOffset < 0 ? Infinity : endOffset;
  }

  private goOnAt(offset: number, problem: string): Position {
    const remedy = `To go on from offset ${offset} all the same, run once with "onLostOffsets": "continue"`;
    if (!this.reading.acceptsLoss) throw new DataxError('STATE', `${problem}. ${remedy}`);
    this.reading.log.warn(`It goes on from offset ${offset}, since ${problem}.`);
    return { topicId: this.topic.id, offset };
  }
}
