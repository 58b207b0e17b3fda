// A topic as a source: which partitions have something new, and which channel reads each.

import {
  DataxError,
  type Batch,
  type Checkpoint,
  type OpenSplit,
  type PluginContext,
  type Schema,
  type Source,
  type SourceJob,
  type SourcePolicy,
  type TaskContext,
  type WaitingContext,
} from 'datax-ts/plugin';
import { withRetries } from 'datax-ts/files';
import { COMMITTED, EARLIEST, LATEST } from '../client/apis.js';
import { partitionLabel, type Topic } from '../client/cluster.js';
import { labelOf } from '../settings.js';
import { isKeyOfObject, lackingAmong, type Field } from './columns.js';
import { Decoder, keysOf, type DecoderOptions, type Shape } from './decoder.js';
import { PartitionReader, type Position, type Reading } from './partition.js';

/** So many messages are looked at for their keys. Each partition gives its share, and at least a few. */
const SAMPLE_MESSAGES = 1000;
const LEAST_SAMPLE = 10;
const MOST_SHOWN_KEYS = 30;

export interface SourceOptions extends DecoderOptions {
  maxMessageNumber?: number;
  watch: boolean;
  pollDelay: number;
}

/** A partition's entry in the ledger. `keys` are the columns under `*`, and otherwise the keys that messages are known to have had. */
type Stored = Checkpoint & { position?: Position; keys?: string[] };

/** One round's work in one partition. */
interface Range {
  partition: number;
  from: Position;
  end: number;
}

interface Round {
  topic: Topic;
  /** For each partition. */
  ranges: Range[];
  /** The job has no checkpoints yet, or discards them. */
  isFirst: boolean;
}

export class TopicSource implements Source {
  readonly policy: SourcePolicy;
  /** Set from the writer's wishes, before any row is read. */
  private keepsJson = false;
  private round?: Round;
  private queue: Range[] = [];
  private keys: string[] = [];
  /** Under `*`, this round has the keys from the messages, since the ledger had none. */
  private hasChosenColumns = false;
  /** Resolves once the first round's starts are in the ledger. Until it is set, no channel has taken them. */
  private opening?: Promise<void>;
  private hasRestarted = false;
  /** The topic's id and end offsets when nothing was left to read. While they stay, the ledger need not be asked. */
  private drained?: string;
  private decoders: Decoder[] = [];

  /** `startTime` is where a first run begins: a time, `EARLIEST` or `LATEST`. */
  constructor(
    private readonly context: PluginContext<SourceOptions>,
    private readonly reading: Reading,
    private readonly fields: Field[] | undefined,
    private readonly startTime: number,
  ) {
    const { watch, pollDelay } = context.options;
    this.policy = { hasNoFiles: true, pollMs: watch ? pollDelay : undefined };
  }

  admit({ target }: SourceJob): Promise<void> {
    const { topic } = this.context.options;
    const brokers = this.reading.cluster.settings.brokers.map(labelOf);
    if (target.names.includes(topic) && target.servers.some((server) => brokers.includes(server)))
      throw new DataxError(
        'CONFIG',
        `the job writes to the topic ${topic}, and so would read its own messages`,
      );
    return Promise.resolve();
  }

  async waiting(context: WaitingContext): Promise<{ count: number; estimatedRows: number }> {
    this.queue = [];
    this.opening = undefined;
    if (this.drained !== undefined && this.drained === stateOf(await this.look()))
      return { count: 0, estimatedRows: 0 };
    // The ledger is read first, so that no position in it lies past the end offsets.
    const discards = context.restarts && !this.hasRestarted;
    const round = await this.plan(discards ? [] : await context.history());
    this.queue = round.ranges.filter((range) => isDue(range, round.topic));
    const estimatedRows = this.queue.reduce((sum, { from, end }) => sum + Math.max(0, end - from.offset), 0);
    return { count: Math.max(this.queue.length, Number(round.isFirst)), estimatedRows };
  }

  async take(most: number): Promise<OpenSplit[]> {
    const { round } = this;
    if (!round) return [];
    if (round.isFirst && !this.opening) return this.openingSplits(round);
    await this.opening;
    return this.queue.splice(0, most).map((range) => this.splitOf(round.topic, range));
  }

  async status(history: () => Promise<Checkpoint[]>): Promise<{ title: string; items: string[] }[]> {
    const { topic, ranges } = await this.place(await history());
    const items = ranges.map(({ partition, from, end }) => {
      const label = partitionLabel(topic, partition);
      if (from.topicId !== topic.id) return `${label}  its offset is that of another topic of this name`;
      return `${label}  next offset ${from.offset}, end offset ${end}, lag ${end - from.offset}`;
    });
    return [{ title: 'Partitions', items }];
  }

  /** The columns, unless no message has told them yet. */
  async columns(): Promise<Schema[]> {
    if (!this.round) await this.plan([]);
    const { schema } = await Decoder.create(this.context, this.shape);
    return schema.length > 0 ? [schema] : [];
  }

  /** What a first run would read. */
  async *preview(task: TaskContext): AsyncIterable<Batch> {
    const { topic, ranges } = this.round ?? (await this.plan([]));
    for (const range of ranges) yield* this.read(topic, range, task);
  }

  useJson(keepsJson: boolean): void {
    this.keepsJson = keepsJson;
    this.decoders = [];
  }

  private get shape(): Shape {
    return { fields: this.fields, keys: this.keys, keepsJson: this.keepsJson };
  }

  private look(): Promise<{ topic: Topic; ends: number[] }> {
    const { options, signal } = this.context;
    const { cluster } = this.reading;
    return withRetries(this.context, async () => {
      const topic = await cluster.topic(options.topic, signal);
      return { topic, ends: await cluster.offsets(topic, { time: LATEST, isolation: COMMITTED }, signal) };
    });
  }

  /** Where each partition stands, and where it ends now. */
  private async place(history: Checkpoint[]): Promise<Round> {
    const { topic, ends } = await this.look();
    const stored = new Map((history as Stored[]).map(({ label, position }) => [label, position]));
    const positions = ends.map((_, partition) => stored.get(partitionLabel(topic, partition)));
    const isFirst = positions.every((position) => !position);
    const asked = { time: this.startTime, isolation: COMMITTED };
    const starts =
      isFirst && this.startTime !== LATEST
        ? await withRetries(this.context, () =>
            this.reading.cluster.offsets(topic, asked, this.context.signal),
          )
        : ends;
    const ranges = ends.map((end, partition) => {
      // A partition that is added later is read whole.
      const offset = !isFirst ? 0 : starts[partition] < 0 ? end : starts[partition];
      return {
        partition,
        from: positions[partition] ?? { topicId: topic.id, offset },
        end: isFirst ? Math.max(end, offset) : end,
      };
    });
    return { topic, ranges, isFirst };
  }

  private async plan(history: Checkpoint[]): Promise<Round> {
    const round = await this.place(history);
    const { topic, ranges, isFirst } = round;
    const due = ranges.filter((range) => isDue(range, topic));
    this.drained =
      due.length === 0 && !isFirst ? stateOf({ topic, ends: ranges.map(({ end }) => end) }) : undefined;
    const stored = (history as Stored[]).filter(({ label }) => label.replace(/-\d+$/, '') === topic.name);
    await this.learnKeys(stored, topic, due);
    await this.limit(topic, due);
    this.round = round;
    return round;
  }

  /** Shares `maxMessageNumber` among the partitions, so that none has to wait for another to be drained. */
  private async limit(topic: Topic, due: Range[]): Promise<void> {
    const { options, signal } = this.context;
    let left = options.maxMessageNumber;
    if (left === undefined || due.length === 0) return;
    const asked = { time: EARLIEST, isolation: COMMITTED };
    const firsts = await withRetries(this.context, () => this.reading.cluster.offsets(topic, asked, signal));
    const startOf = ({ from, partition }: Range): number =>
      Math.max(firsts[partition], from.topicId === topic.id ? from.offset : 0);
    const lagOf = (range: Range): number => Math.max(0, range.end - startOf(range));
    for (const [place, range] of due.toSorted((a, b) => lagOf(a) - lagOf(b)).entries()) {
      const share = Math.min(lagOf(range), Math.floor(left / (due.length - place)));
      range.end = Math.min(range.end, startOf(range) + share);
      left -= share;
    }
  }

  /** Under `*` the keys of the first run stay the columns. A listed key that no message has had is likely misspelt. */
  private async learnKeys(stored: Stored[], topic: Topic, due: Range[]): Promise<void> {
    const { fields } = this;
    const known = [...new Set(stored.flatMap(({ keys = [] }) => keys))];
    const needed = this.context.options.missingKeyValue === undefined ? fields : fields && [];
    const isSettled = needed ? lackingAmong(known, needed).length === 0 : known.length > 0;
    const seen = isSettled ? [] : await withRetries(this.context, () => this.sample(topic, due));
    const lacking = needed ? lackingAmong([...known, ...seen], needed) : [];
    if (seen.length > 0 && lacking.length > 0) {
      const problem = `the first messages have the keys ${JSON.stringify(seen.slice(0, MOST_SHOWN_KEYS))}, and none has "${lacking.join('", "')}"`;
      throw new DataxError(
        'SCHEMA',
        `${problem}. Check the name, or give its entry in "column" "optional": true`,
      );
    }
    const listed = fields
      ?.filter(isKeyOfObject)
      .flatMap(({ spec }) => (spec.isOptional ? [] : (spec.name ?? [])));
    const keys = seen.length > 0 ? (listed ?? seen) : known;
    if (keys.join() !== this.keys.join()) this.decoders = [];
    this.keys = keys;
    this.hasChosenColumns = !fields && !isSettled;
  }

  /** The keys of each partition's first messages that have any, in the order in which they appear. */
  private async sample(topic: Topic, due: Range[]): Promise<string[]> {
    const keys = new Set<string>();
    for (const { partition, from, end } of due) {
      let left = Math.max(LEAST_SAMPLE, SAMPLE_MESSAGES / due.length);
      const reader = new PartitionReader(this.reading, topic, partition);
      for await (const { messages } of reader.read(from, end, this.context.signal)) {
        for (let message = 0; message < messages.count && left > 0; message++) {
          const own = keysOf(messages.value(message));
          for (const key of own) keys.add(key);
          if (own.length > 0) left--;
        }
        if (left <= 0) break;
      }
    }
    return [...keys];
  }

  /**
   * A first run stores the starts of all partitions in one change, by claiming them together and reading none. Otherwise a
   * kill could leave some of them to be taken for new ones, or for ones that `--restart` has not discarded.
   */
  private openingSplits({ topic, ranges }: Round): OpenSplit[] {
    let opened = (): void => {};
    let isOpen = false;
    this.opening = new Promise((resolve) => (opened = resolve));
    return ranges.map((range) => ({
      ...this.splitOf(topic, range),
      claim: (stored, { fresh, restarts }) =>
        Promise.resolve(
          this.checkpointOf(range, (restarts && !this.hasRestarted ? undefined : stored) ?? fresh),
        ),
      begin: () => {
        isOpen = this.hasRestarted = true;
        return Promise.resolve(false);
      },
      release: () => {
        if (!isOpen) this.queue = [];
        opened();
        return Promise.resolve();
      },
    }));
  }

  private splitOf(topic: Topic, range: Range): OpenSplit {
    return {
      name: partitionLabel(topic, range.partition),
      claim: (stored, { fresh, isTakenOver }) => {
        if (isTakenOver) throw takenOver();
        return Promise.resolve(this.checkpointOf(range, stored ?? fresh));
      },
      read: (task) => this.read(topic, range, task),
      complete: () => Promise.resolve({ done: false }),
    };
  }

  private checkpointOf({ from }: Range, given: Checkpoint): Stored {
    const { position = from, keys = [] } = given as Stored;
    // Another copy of the job has chosen other columns since this one read the ledger.
    if (this.hasChosenColumns && keys.length > 0 && keys.join() !== this.keys.join()) throw takenOver();
    return { ...given, position, keys: this.keys };
  }

  private async *read(
    topic: Topic,
    { partition, from, end }: Range,
    task: TaskContext,
  ): AsyncIterable<Batch> {
    const { decoders } = this;
    const decoder = decoders.pop() ?? (await Decoder.create(this.context, this.shape));
    const start = (task.checkpoint?.from as Position | undefined) ?? from;
    for await (const piece of new PartitionReader(this.reading, topic, partition).read(
      start,
      end,
      task.signal,
    ))
      yield* decoder.decode(piece, partition, task);
    decoders.push(decoder);
  }
}

const takenOver = (): DataxError => new DataxError('BUSY', 'another process has taken this work over');

/** A position that lies past the end, or in another topic, is for the partition's reader to judge. */
function isDue({ from, end }: Range, topic: Topic): boolean {
  return from.offset !== end || from.topicId !== topic.id;
}

function stateOf({ topic, ends }: { topic: Topic; ends: number[] }): string {
  return [topic.id, ...ends].join();
}
