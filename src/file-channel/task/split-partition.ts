import { writeFileSync } from 'node:fs';
import type { Pace } from '../../engine/task/pace.js';
import type { GroupEnvironment, TaskPlan } from '../../engine/task/plan.js';
import { readSplit } from '../../engine/task/read-split.js';
import type { OpenSplit } from '../../sdk/plugin/source.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import { withStopper } from '../../stopping.js';
import { copyToLog, type Partition } from './partition.js';
import { doneMarkerOf } from './paths.js';
import { Playback, type FrameRange } from './playback.js';
import type { TaskLog } from './task-log.js';

/** A planned split, which has a log to itself. */
export class SplitPartition implements Partition {
  private isFilling = true;
  private isTaken = false;
  private isOver = false;
  private filler?: AbortController;

  constructor(
    readonly log: TaskLog,
    private readonly task: TaskPlan,
    private readonly environment: GroupEnvironment,
  ) {}

  readonly isSpent = (): boolean => this.isOver;

  async fill(pace: Pace | undefined, signal: AbortSignal): Promise<void> {
    try {
      if (!pace || this.isOver) return;
      await withStopper(signal, (stopper) => {
        this.filler = stopper;
        return this.log.use(() => this.copy(pace, stopper.signal), this.isSpent);
      });
    } catch (error) {
      if (!this.isOver) throw error;
    } finally {
      this.isFilling = false;
    }
  }

  take(): Promise<OpenSplit[]> {
    const splits = this.isTaken ? [] : [this.playedBack()];
    this.isTaken = true;
    return Promise.resolve(splits);
  }

  private playedBack(): OpenSplit {
    const { log } = this;
    const { plan } = log.group;
    const range: FrameRange = {
      start: 0,
      number: 0,
      awaitsStart: false,
      isComing: () => this.isFilling,
      label: this.task.label,
      atGap: () => Promise.resolve(plan.fills ? 'lost' : plan.isSourceGone ? undefined : 'drained'),
    };
    let playback: Playback | undefined;
    return {
      name: this.task.label,
      read: (task) => (playback = new Playback(log, range, task)).batches(),
      complete: () => Promise.resolve({ done: playback?.ending === 'done' }),
      committed: async (position) => playback?.settle(position),
      ended: ({ checkpoint }) => {
        if (checkpoint?.done) writeFileSync(doneMarkerOf(plan, log.id), '', { mode: 0o600 });
        // The run then fills a log that is lost again, from the target's position.
        this.isOver = checkpoint?.done || playback?.ending === 'lost' || log.lastNote() === undefined;
        if (this.isOver) this.filler?.abort();
        return Promise.resolve();
      },
    };
  }

  private async copy(pace: Pace, signal: AbortSignal): Promise<void> {
    const { log, task } = this;
    const { progress, reader } = this.environment;
    const backoff = progress.backoff(log.group.log, signal, log.group.plan.readerPatience);
    const split = { read: (context: TaskContext) => readSplit(reader, task.split, context, false) };
    const goesOn = (): boolean => {
      if (log.frames.hasCommitted) backoff.reset();
      return true;
    };
    await backoff.run(async () => {
      await log.frames.rollBack();
      const last = log.lastNote();
      if (last?.end || (!last && log.frames.hasCommitted)) return;
      const from = last ? last.position : task.from;
      await copyToLog(
        log,
        { split, number: 0, about: { label: task.label }, from, maxRows: Infinity, pace, goesOn },
        signal,
      );
    });
  }
}
