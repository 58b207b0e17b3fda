import type { Batch, PluginContext, TaskContext, WriterTask } from 'datax-ts/plugin';
import { withRetries } from 'datax-ts/files';
import type { Cluster, Topic } from '../client/cluster.js';
import type { Encoded, Encoder } from './encoder.js';
import type { KafkaLedger } from './ledger.js';
import { Parcel, partitionOf, type BatchMaker } from './parcel.js';
import { Producer } from './producer.js';

/** The memory of a task. It goes to the next one, since dead buffers would pile up between garbage collections. */
export interface Buffers {
  encoder: Encoder;
  parcels: Parcel[];
}

export interface Sending extends Buffers {
  cluster: Cluster;
  topic: Topic;
  isCompacted: boolean;
  maker: BatchMaker;
  /** Gives the partition for the next messages that have no key. */
  nextPartition: () => number;
}

let numbers = new Int32Array(0);

/** The numbers from 0, without a new list for each batch. */
function upTo(count: number): Int32Array {
  if (count > numbers.length) numbers = new Int32Array(count * 2).map((_, at) => at);
  return numbers.subarray(0, count);
}

/** For each partition that gets any, its messages in their order. Those without a key go to one partition together. */
function byPartition(
  { keys, count }: Encoded,
  { topic, isCompacted, nextPartition }: Sending,
): { groups: Map<number, ArrayLike<number>>; keyless: number[] } {
  if (!keys) return { groups: new Map([[nextPartition(), upTo(count)]]), keyless: [] };
  const groups = new Map<number, number[]>();
  const keyless: number[] = [];
  for (let message = 0; message < count; message++) {
    const at = keys.first + message * keys.stride;
    if (keys.spans[at] < 0) {
      keyless.push(message);
      continue;
    }
    const partition = partitionOf(keys.view, keys.spans[at], keys.spans[at + 1], topic.leaders.length);
    if (!groups.get(partition)?.push(message)) groups.set(partition, [message]);
  }
  if (isCompacted || keyless.length === 0) return { groups, keyless };
  const partition = nextPartition();
  groups.set(partition, groups.get(partition)?.concat(keyless) ?? keyless);
  return { groups, keyless: [] };
}

/** Adds a batch's rows to a parcel, and reports those that the topic cannot take. */
function pack(batch: Batch, parcel: Parcel, sending: Sending, task: TaskContext): void {
  const { encoder, maker } = sending;
  const encoded = encoder.encode(batch);
  const { rejected } = encoded;
  const refuse = (messages: number[], reason: string): void => {
    for (const message of messages) rejected.set(encoded.sourceRow(message), { reason });
  };
  const { groups, keyless } = byPartition(encoded, sending);
  refuse(keyless, 'its key is NULL, and the topic is compacted');
  const tooLarge = `its message is larger than the ${maker.mostBytes} bytes that max.message.bytes or max.request.size allows`;
  for (const [partition, messages] of groups)
    refuse(maker.add(parcel, partition, encoded, messages), tooLarge);
  for (const [row, rejection] of [...rejected].sort(([a], [b]) => a - b)) task.dirty(batch, row, rejection);
}

/** Holds its messages until the commit. So a transaction is open only while it is sent, however slow the source is. */
export function transactionalTask(sending: Sending, ledger: KafkaLedger, task: TaskContext): WriterTask {
  const { parcels } = sending;
  let filling = parcels.pop() ?? new Parcel();
  return {
    write: (batch) => pack(batch, filling, sending, task),
    async commit(changes) {
      const full = filling;
      filling = parcels.pop() ?? new Parcel();
      try {
        return await ledger.commit(full, changes, task.signal);
      } finally {
        full.clear();
        parcels.push(full);
      }
    },
    close() {
      filling.clear();
      parcels.push(filling);
    },
    abort: () => filling.clear(),
  };
}

/** Sends each batch at once, and again until the broker has confirmed it. */
export function directTask(
  sending: Sending,
  { log, retrySec }: PluginContext<unknown>,
  task: TaskContext,
): WriterTask {
  const { cluster } = sending;
  const { signal } = task;
  const retrying = { log, signal, retrySec, isPatient: true };
  const parcel = (sending.parcels[0] ??= new Parcel());
  let { topic } = sending;
  let started: Producer | undefined;
  return {
    async write(batch) {
      const producer = (started ??= await withRetries(retrying, () =>
        Producer.start(cluster, undefined, signal),
      ));
      try {
        pack(batch, parcel, sending, task);
        for (const group of parcel.groups()) {
          producer.number(topic, group);
          await withRetries(retrying, async (isAgain) => {
            if (isAgain) topic = await cluster.topic(topic.name, signal);
            await producer.send(topic, group, signal);
          });
        }
      } finally {
        parcel.clear();
      }
    },
    flush() {},
  };
}
