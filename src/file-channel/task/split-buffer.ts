import { writeFileSync } from 'node:fs';
import { Backoff } from '../../progress/backoff.js';
import type { Checkpoints } from '../../progress/checkpoints.js';
import { withStopper } from '../../stopping.js';
import type { Source } from '../../engine/task/checkpointed/source.js';
import type { Pace } from '../../engine/task/pace.js';
import type { TaskPlan } from '../../engine/task/plan.js';
import { fill } from './filling.js';
import { doneMarkerOf } from './paths.js';
import { Playback, type FrameRange } from './playback.js';
import type { TaskBuffer } from './task-buffer.js';
import type { TaskLog } from './task-log.js';

/** A run's split, which has a log to itself. */
export class SplitBuffer implements TaskBuffer {
  private isFilling = true;
  private isSpent = false;
  private filler?: AbortController;
  private playback?: Playback;

  constructor(
    readonly log: TaskLog,
    private readonly task: TaskPlan,
    private readonly source: Source,
    private readonly checkpoints: Checkpoints,
  ) {}

  async fill(pace: Pace | undefined, signal: AbortSignal): Promise<void> {
    try {
      if (!pace || this.isSpent) return;
      await withStopper(signal, (stopper) => {
        this.filler = stopper;
        return this.log.use(
          () => this.copy(pace, stopper.signal),
          () => this.isSpent,
        );
      });
    } catch (error) {
      if (!this.isSpent) throw error;
    } finally {
      this.isFilling = false;
    }
  }

  deliver(work: (input: { source: Source }) => Promise<boolean>): Promise<void> {
    const { log } = this;
    const { plan } = log.group;
    const range: FrameRange = {
      start: 0,
      number: 0,
      awaitsMark: false,
      isComing: () => this.isFilling,
      label: this.task.label,
      atGap: () => Promise.resolve(plan.fills ? 'lost' : plan.isSourceGone ? undefined : 'drained'),
    };
    const source: Source = {
      read: (task) => (this.playback = new Playback(log, range, task)).batches(),
      isCutShort: () => this.playback?.ending !== 'done',
      committed: async (position) => this.playback?.settle(position),
    };
    const deliver = async (): Promise<void> => {
      const isDone = await work({ source });
      if (isDone) writeFileSync(doneMarkerOf(plan, log.id), '', { mode: 0o600 });
      // The run then fills a log that is lost again, from the target's mark.
      this.isSpent = isDone || this.playback?.ending === 'lost' || log.lastNote() === undefined;
      if (this.isSpent) this.filler?.abort();
    };
    return log.use(deliver, () => this.isSpent);
  }

  private async copy(pace: Pace, signal: AbortSignal): Promise<void> {
    const { log, task, source } = this;
    const backoff = new Backoff(this.checkpoints, log.group.log, signal, 'reader');
    const goesOn = (): boolean => {
      if (log.frames.hasCommitted) backoff.reset();
      return true;
    };
    await backoff.retry(async () => {
      await log.frames.rollBack();
      const last = log.lastNote();
      if (last?.end || (!last && log.frames.hasCommitted)) return;
      const from = last ? last.position : task.from;
      await fill(
        log,
        { source, number: 0, about: { label: task.label }, from, maxRows: Infinity, pace, goesOn },
        signal,
      );
    });
  }
}
