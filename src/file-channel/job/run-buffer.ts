import { existsSync, rmSync } from 'node:fs';
import { differences } from '../../progress/identity.js';
import type { JobCheckpoints } from '../../progress/set-up.js';
import { hasProgress, type RunRecord, type StoredRun } from '../../progress/stored-run.js';
import { DataxError } from '../../errors.js';
import type { Progress } from '../../sdk/plugin/checkpoints.js';
import type { Reader, Split } from '../../sdk/plugin/contract.js';
import type { Steps } from '../../engine/steps/steps.js';
import type { TaskPlan } from '../../engine/task/plan.js';
import { doneMarkerOf, repairedMarkerOf } from '../task/paths.js';
import { assertOwn } from './assert-own.js';
import type { FileChannel, LogState } from './file-channel.js';
import type { BufferedRun } from './manifest.js';
import { reachTarget } from './reach-target.js';
import { describeBacklog } from './store.js';

/** A resumable run's side of its file channel. The target decides which run it is, and the channel follows. */
export class RunBuffer {
  run?: BufferedRun;
  /** Why the source cannot be read, if it is needed. It fails the job once the backlog is delivered. */
  sourceError?: Error;
  private readonly reader: Reader;
  private checking?: Promise<unknown>;
  private logs = new Map<number, LogState>();

  constructor(
    private readonly steps: Steps,
    private readonly checkpoints: JobCheckpoints,
    private readonly channel: FileChannel,
  ) {
    this.reader = steps.plugins.reader as Reader;
  }

  /** Takes up the channel's run if it has one, and waits for the target. Meanwhile `record` may become that run. */
  async open(record: RunRecord, restarts: boolean, onPlanned: () => void): Promise<void> {
    const { channel } = this;
    const { manifest } = channel.store;
    const isEdited = differences(manifest?.fingerprint ?? {}, record.fingerprint).length > 0;
    if (!restarts) assertOwn(channel);
    this.run = manifest?.run;
    if (restarts || isEdited || !this.run) await this.discard('its run is discarded');
    await this.recover();
    await reachTarget(channel, async () => {
      const run = this.run ?? (await this.planAlone(record, restarts));
      onPlanned();
      const isOpen = (id: number): boolean =>
        !run.progress[id].done && !existsSync(doneMarkerOf(channel.plan, id));
      const tasks = [];
      for (const id of [...run.splits.keys()].filter(isOpen))
        tasks.push({
          id,
          split: await this.resolve(id, run.splits[id], run.progress[id]),
          from: run.progress[id].position,
        });
      if (this.sourceError) throw this.sourceError;
      return tasks;
    });
  }

  /** Drops the channel's run if the target has gone past it. Returns whether it is to replace the target's. */
  async reconcile(stored: StoredRun): Promise<boolean> {
    const { run, steps } = this;
    const record = stored.record?.value;
    const isEarlier =
      run !== undefined && record !== undefined && record.id !== run.id && record.startedAt < run.startedAt;
    const goesOn =
      !record ||
      (record.id === run?.id
        ? record.phase !== 'finished'
        : isEarlier && (run.restarts || !hasProgress(stored)));
    if (run && !goesOn) await this.discard(`the target has the run of ${record.startedAt} in its place`);
    await this.recover();
    // The source is asked only where a log needs it.
    if (this.run)
      steps.reader = {
        check: () => this.run?.schemas ?? [],
        saveSplit: this.reader.saveSplit?.bind(this.reader),
      };
    return isEarlier && goesOn;
  }

  /** A stored split, ready to be read if its log does not have all of it. */
  async resolve(id: number, saved: Split, progress: Progress): Promise<Split> {
    const { steps, reader, channel } = this;
    const { last } = this.logs.get(id) ?? {};
    const isRepaired = existsSync(repairedMarkerOf(channel.plan));
    if (progress.done || (last?.end && !isRepaired) || !channel.plan.fills) return saved;
    const furthest = last?.position === undefined ? progress : { done: false, position: last.position };
    try {
      await (this.checking ??= steps.checkReader(reader));
      return (await steps.run('split', 'reader', () => reader.resumeSplit?.(saved, furthest))) ?? saved;
    } catch (error) {
      if (steps.environment.signal.aborted || ![...this.logs.values()].some(({ hasFrames }) => hasFrames))
        throw error;
      [this.sourceError, channel.plan.fills] = [error as Error, false];
      channel.plan.isSourceGone =
        error instanceof DataxError && ['SCHEMA', 'IO'].includes(error.code) && !error.transient;
      return saved;
    }
  }

  /** Makes the channel agree with the target, just before these tasks run. */
  async adopt(record: RunRecord, { splits, marks }: StoredRun, tasks: TaskPlan[]): Promise<void> {
    const { channel } = this;
    const progress = marks.map(({ value: { position, done } }) => ({ position, done }));
    const { id, startedAt } = record;
    this.run = {
      id,
      startedAt,
      restarts: false,
      schemas: this.steps.schemas,
      splits: splits.map(({ value }) => value),
      progress,
    };
    await channel.prepare(this.run);
    if ([...this.logs.keys()].some((log) => progress[log].done))
      await channel.recover((log) => !progress[log].done);
    for (const task of tasks) {
      task.from = progress[task.id].position;
      rmSync(doneMarkerOf(channel.plan, task.id), { force: true });
    }
  }

  reportLosses(): void {
    this.channel.reportLosses();
  }

  async discard(reason?: string): Promise<void> {
    const backlog = this.channel.store.backlog();
    if (backlog.rows > 0)
      this.steps.log.warn(
        `The backlog is dropped (${describeBacklog(backlog)}), since ${reason ?? 'its run has finished'}.`,
      );
    this.run = undefined;
    await this.channel.discard();
  }

  private async recover(): Promise<void> {
    if (this.sourceError) this.checking = undefined;
    this.logs = await this.channel.recover(() => true);
    [this.sourceError, this.channel.plan.fills] = [undefined, true];
  }

  private async planAlone({ id, startedAt }: RunRecord, restarts: boolean): Promise<BufferedRun> {
    const { steps, reader } = this;
    const schemas = await steps.checkReader(reader);
    await steps.refuseMissingInput(reader);
    this.checking = Promise.resolve();
    await steps.run('prepare', 'reader', () => reader.prepare?.());
    // Only the target can say that the order does not matter.
    const splits = (await steps.split(true)).map((split) => ({
      ...(reader.saveSplit?.(split) ?? split),
      label: split.label && steps.environment.log.secrets.mask(split.label),
    }));
    const run = { id, startedAt, restarts, schemas, splits, progress: splits.map(() => ({ done: false })) };
    await this.channel.prepare(run);
    return (this.run = run);
  }
}
