import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { during } from '../../errors.js';
import { addTime, timed, type TaskStats } from '../../report/task-stats.js';
import type { Side } from '../../loader/catalog.js';
import type { Reader, WriterTask } from '../../sdk/plugin/contract.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import type { Batch } from '../../record/batch.js';
import { allOrStop } from '../../stopping.js';
import { assertBalanced, writtenOf } from './balance.js';
import { DirtyRows } from './dirty-rows.js';
import type { EarlierLines } from './earlier-lines.js';
import type { TaskEnvironment } from './environment.js';
import { MemoryChannel } from './memory-channel.js';
import { runsOf, type Pace } from './pace.js';
import type { TaskPlan } from './plan.js';

/** One attempt at a task without checkpoints: its reader and writer run side by side, with a channel between them. */
export class PlainTask {
  private readonly channel: MemoryChannel;
  private readonly signal: AbortSignal;
  private readonly dirtyRows: DirtyRows;
  private rejectedByWriter = 0;
  private sentRecords = 0;
  /** Counted as the reader gives them, apart from `stats`, which follow the rows on their way. */
  private rowsRead = 0;

  constructor(
    private readonly task: TaskPlan,
    private readonly stats: TaskStats,
    private readonly environment: TaskEnvironment & { reader: Reader },
    private readonly pace: Pace,
    private readonly stopper: AbortController,
    earlierLines?: EarlierLines,
  ) {
    this.signal = stopper.signal;
    this.channel = new MemoryChannel(environment.plan.core.transport.channel, this.signal);
    this.dirtyRows = new DirtyRows(stats, environment, earlierLines);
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
    this.dirtyRows.sync();
  }

  private async read(): Promise<void> {
    const own = this.context('reader');
    const dirty: TaskContext['dirty'] = (...rejected) => {
      this.rowsRead++;
      own.dirty(...rejected);
    };
    const context = { ...own, dirty };
    let asked = performance.now();
    for await (const batch of this.environment.reader.read(this.task.split, context)) {
      addTime(this.stats.phases, 'READ_TASK_DATA', performance.now() - asked);
      const kept = this.environment.transformers?.apply(batch, dirty, this.stats) ?? batch;
      this.rowsRead += kept.rowCount;
      await this.send(kept, own);
      // A reader and writer that never wait would otherwise starve timers and signals.
      await yieldToEvents();
      asked = performance.now();
    }
    addTime(this.stats.phases, 'READ_TASK_DATA', performance.now() - asked);
    this.channel.end();
  }

  private async send(batch: Batch, context: TaskContext): Promise<void> {
    for (const offered of runsOf(batch, this.pace.maxRows, this.pace.maxBytes)) {
      const [run, bytes] = await this.pace.admit(offered, context, this.stats.phases);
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
        for (const run of runsOf(batch, writer.maxRows, writer.maxBytes)) {
          this.signal.throwIfAborted();
          const dirtyBefore = this.rejectedByWriter;
          const droppedBefore = this.stats.recordsDropped;
          if (run.rowCount > 0) await timed(phases, 'WRITE_TASK_DATA', () => writer.write(run));
          this.stats.recordsWritten += writtenOf(
            run.rowCount,
            this.rejectedByWriter - dirtyBefore,
            this.stats.recordsDropped - droppedBefore,
          );
          this.stats.position = run.position ?? this.stats.position;
          this.report();
        }
        batch.memory.release();
      }
      const { recordsWritten: written, recordsDirty: dirty, recordsDropped: dropped } = this.stats;
      assertBalanced(this.rowsRead, { written, dirty, dropped });
      await timed(phases, 'WRITE_TASK_POST', () => writer.close?.());
    } catch (error) {
      // The first error is the cause; one from cleaning up would only hide it.
      await during('abort', () => writer.abort?.()).catch(() => {});
      throw error;
    }
  }

  private context(side: Side): TaskContext {
    const { stats, dirtyRows } = this;
    return {
      id: this.task.id,
      signal: this.signal,
      trace: (phase, milliseconds) => addTime(stats.phases, phase, milliseconds),
      dropped: side === 'writer' ? (count) => void (stats.recordsDropped += count) : undefined,
      dirty: (batch, row, rejection) => {
        if (side === 'reader') stats.recordsRead++;
        else this.rejectedByWriter++;
        stats.recordsDirty++;
        dirtyRows.report(dirtyRows.describe(side, batch, row, rejection));
      },
    };
  }

  private report(): void {
    this.environment.emit({ type: 'task', stats: this.stats });
  }
}
