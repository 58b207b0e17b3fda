import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Channel } from '../channel/channel.js';
import { MemoryChannel } from '../channel/memory-channel.js';
import { during } from '../errors.js';
import type { GroupEvent, TaskPlan, TransferPlan } from '../executor/executor.js';
import { describeDirty, type Side } from '../perf/dirty-record.js';
import { addTime, timed, type TaskStats } from '../perf/task-stats.js';
import type { Reader, TaskContext, Writer, WriterTask } from '../plugin/contract.js';
import type { Batch } from '../record/batch.js';
import { DirtyFile } from './dirty-file.js';
import { allOrStop } from './stopping.js';
import { pass, type Throttle } from './throttle.js';

export interface TaskEnvironment {
  plan: TransferPlan;
  reader: Reader;
  writer: Writer;
  emit: (event: GroupEvent) => void;
}

/** One attempt at a task: its reader and writer run side by side, with a channel between them. */
export class Task {
  private readonly channel: Channel;
  private readonly signal: AbortSignal;
  private readonly dirtyCounts = { reader: 0, writer: 0 };
  private readonly dirtyFile?: DirtyFile;
  private sentRecords = 0;

  constructor(
    private readonly task: TaskPlan,
    private readonly stats: TaskStats,
    private readonly environment: TaskEnvironment,
    private readonly throttles: Throttle[],
    private readonly stopper: AbortController,
  ) {
    this.signal = stopper.signal;
    this.channel = new MemoryChannel(environment.plan.core.transport.channel, this.signal);
    this.dirtyFile = environment.plan.dirtyFile && new DirtyFile(environment.plan.dirtyFile);
  }

  /** Whether the writer may have received any row. */
  get hasSent(): boolean {
    return this.sentRecords > 0;
  }

  /** Resolves when both sides have ended. A failure of either becomes the stopper's reason. */
  async run(): Promise<void> {
    const { reader, writer } = this.environment.plan;
    const sides = [
      during(`${writer.name}, task ${this.task.id}`, () => this.write()),
      during(`${reader.name}, task ${this.task.id}`, () => this.read()),
    ];
    await timed(this.stats.phases, 'TASK_TOTAL', () => allOrStop(sides, this.stopper));
    this.dirtyFile?.close();
  }

  private async read(): Promise<void> {
    const context = this.context('reader');
    let asked = performance.now();
    for await (const batch of this.environment.reader.read(this.task.split, context)) {
      addTime(this.stats.phases, 'READ_TASK_DATA', performance.now() - asked);
      await this.send(batch, context);
      // A reader and writer that never wait would otherwise starve timers and signals.
      await yieldToEvents();
      asked = performance.now();
    }
    addTime(this.stats.phases, 'READ_TASK_DATA', performance.now() - asked);
    this.channel.end();
  }

  /** Sends a batch in runs small enough to keep a throttled flow even, leaving out oversized records. */
  private async send(batch: Batch, context: TaskContext): Promise<void> {
    const { flowControlInterval, byteCapacity } = this.environment.plan.core.transport.channel;
    const share = (rates: number[]): number => Math.ceil((Math.min(...rates) * flowControlInterval) / 1000);
    const maxRows = share(this.throttles.map((throttle) => throttle.recordsPerSecond));
    const maxBytes = Math.min(byteCapacity, share(this.throttles.map((throttle) => throttle.bytesPerSecond)));
    for (let run of runsOf(batch, maxRows, maxBytes)) {
      let bytes = run.byteSize();
      if (bytes > byteCapacity) {
        const reason = `the record has ${bytes} bytes, more than core.transport.channel.byteCapacity (${byteCapacity})`;
        context.dirty(run, 0, { reason });
        [run, bytes] = [run.slice(1, 1), 0];
      }
      await timed(this.stats.phases, 'WAIT_LIMIT_TIME', () =>
        pass(this.throttles, run.rowCount, bytes, this.signal),
      );
      this.sentRecords += run.rowCount;
      this.stats.recordsRead += run.rowCount;
      this.stats.bytes += bytes;
      run.memory.retain();
      await timed(this.stats.phases, 'WAIT_WRITE_TIME', () => this.channel.put(run));
      this.report();
    }
    batch.memory.release();
  }

  private async write(): Promise<void> {
    const { phases } = this.stats;
    const open = (): WriterTask | Promise<WriterTask> =>
      this.environment.writer.open(this.context('writer'), this.task.target);
    const writer = await timed(phases, 'WRITE_TASK_INIT', open);
    try {
      for (let batch; (batch = await timed(phases, 'WAIT_READ_TIME', () => this.channel.take()));) {
        for (const run of runsOf(batch, writer.maxRows ?? Infinity, writer.maxBytes ?? Infinity)) {
          this.signal.throwIfAborted();
          const dirtyBefore = this.dirtyCounts.writer;
          await timed(phases, 'WRITE_TASK_DATA', () => writer.write(run));
          this.stats.recordsWritten += run.rowCount - (this.dirtyCounts.writer - dirtyBefore);
          this.stats.position = run.position ?? this.stats.position;
          this.report();
        }
        this.channel.settle(batch);
      }
      await timed(phases, 'WRITE_TASK_POST', () => writer.close?.());
    } catch (error) {
      // The first error is the cause; one from cleaning up would only hide it.
      await during('abort', () => writer.abort?.()).catch(() => {});
      throw error;
    }
  }

  private context(side: Side): TaskContext {
    const { stats, environment } = this;
    const { jobId, core } = environment.plan;
    return {
      id: this.task.id,
      signal: this.signal,
      trace: (phase, milliseconds) => addTime(stats.phases, phase, milliseconds),
      dirty: (batch, row, rejection) => {
        const { maxDirtyNumber } = core.statistics.collector.plugin;
        const shown = ++this.dirtyCounts[side] <= maxDirtyNumber || maxDirtyNumber < 0;
        if (side === 'reader') stats.recordsRead++;
        stats.recordsDirty++;
        stats.bytesDirty += batch.byteSize(row, row + 1);
        stats.firstDirty ??= { ...rejection, origin: batch.origin?.(row) };
        if (rejection.damagedInDatax) stats.firstDamaged ??= { ...rejection, origin: batch.origin?.(row) };
        this.dirtyFile?.add(side, stats.label, batch, row, rejection);
        if (!shown) return;
        const thread = `${jobId}-${stats.group}-${stats.id}-${side}`;
        environment.emit({ type: 'dirty', thread, record: describeDirty(side, batch, row, rejection) });
      },
    };
  }

  private report(): void {
    this.environment.emit({ type: 'task', stats: this.stats });
  }
}

/** An empty batch gives one empty run, since it may carry a position. */
function* runsOf(batch: Batch, maxRows: number, maxBytes: number): Iterable<Batch> {
  if (batch.rowCount === 0) yield batch;
  for (let from = 0, to; from < batch.rowCount; from = to) {
    to = batch.runEnd(from, maxRows, maxBytes);
    yield batch.slice(from, to);
  }
}
