import type { Content } from '../config/job-config.js';
import { DataxError } from '../errors.js';
import type { Executor, Remote } from '../executor/executor.js';
import { localExecutor } from '../executor/local-executor.js';
import type { Json } from '../json.js';
import { MAX_TASKS } from '../limits.js';
import type { Logger } from '../log/logger.js';
import type { Totals } from '../perf/task-stats.js';
import type { Side } from '../plugin/catalog.js';
import type { Reader, ReadNeeds, Split, SplitNeeds } from '../plugin/contract.js';
import type { Schema } from '../record/column.js';
import type { TaskPlan, TransferPlan } from '../task/plan.js';
import type { Plugins } from '../task/plugins.js';
import { assignTasks, countGroups } from './assign.js';
import { channelsOf, dirtyFileOf, runStep, type JobEnvironment } from './environment.js';
import { transfer, type Transfer } from './transfer.js';

/** The steps of DataX's lifecycle for one entry of `job.content`, from which each kind of run is put together. */
export class Steps {
  readonly log: Logger;
  readonly channels: number;
  /** A feed has none of a reader's own steps, and a file channel may stand in for them. */
  reader: Partial<Reader>;
  /** What the reader asked to remember after its last run. */
  state?: Json;
  /** What the reader gave at the last check. */
  schemas: Schema[] = [];

  constructor(
    readonly content: Content,
    readonly plugins: Plugins,
    readonly environment: JobEnvironment,
  ) {
    const { config, log } = environment;
    this.log = log.logger(`job-${config.id}`, 'JobContainer');
    this.reader = plugins.reader;
    this.channels = Math.min(channelsOf(config), plugins.checkpoints?.writer.maxChannels ?? Infinity);
  }

  run<T>(phase: string, side: Side, work: () => T | Promise<T>): Promise<T> {
    return runStep(this.environment, phase, this.content[side], work);
  }

  /** Returns the failure that must wait until `prepare` has made or changed its table, if there is one. */
  async check(mayPostpone: boolean): Promise<DataxError | undefined> {
    const { writer } = this.plugins;
    let postponed: DataxError | undefined;
    const postpone = (error: unknown): undefined => {
      if (!(mayPostpone && error instanceof DataxError && writer.reshapes?.(error.tables))) throw error;
      postponed = error;
    };
    writer.connect?.().catch(() => {});
    this.schemas = (await this.checkReader().catch(postpone)) ?? [];
    await this.checkWriter(this.schemas).catch(postpone);
    const { repeatsRowsBy } = this.plugins.reader as Reader;
    if (repeatsRowsBy && !postponed && !writer.upserts?.())
      throw new DataxError(
        'CONFIG',
        `${repeatsRowsBy} reads rows of earlier runs again, and ${this.content.writer.name} would repeat them. It needs a writeMode that upserts, and a unique key without NULLs among the written columns`,
      );
    return postponed;
  }

  /** What workers have done for this entry, if it gave them tasks last. */
  get remoteWork(): Remote['after'] {
    const { remote, trace } = this.environment;
    return remote?.after?.content === trace.content ? remote.after : undefined;
  }

  get needs(): ReadNeeds {
    return { channels: this.channels, tablesApart: this.plugins.writer.routesTables ?? false };
  }

  async checkReader(reader = this.reader): Promise<Schema[]> {
    return (await this.run('check', 'reader', () => reader.check?.(this.needs))) ?? [];
  }

  /** Whether the writer takes what the transformers make of these. */
  async checkWriter(schemas: Schema[]): Promise<void> {
    const { writer, transformers } = this.plugins;
    const transformed = transformers?.columns(schemas) ?? schemas;
    await this.run('check', 'writer', () => writer.check?.(transformed));
  }

  async prepare(mustCheckAgain: boolean): Promise<void> {
    await this.run('prepare', 'reader', () => this.reader.prepare?.());
    let checking: Promise<unknown> | undefined;
    const checkAgain = async (): Promise<void> => void (await (checking ??= this.check(false)));
    await this.run('prepare', 'writer', () =>
      this.plugins.writer.prepare?.(mustCheckAgain ? checkAgain : undefined),
    )
      // A failed check is reported as itself.
      .finally(() => checking);
    if (mustCheckAgain) await checkAgain();
  }

  split(keepOrder = this.plugins.writer.needsOrder?.() ?? false, state = this.state): Promise<Split[]> {
    const { checkpoints, writer } = this.plugins;
    const upserts = writer.upserts?.() ?? false;
    const needs = { ...this.needs, keepOrder, upserts, resumable: checkpoints !== undefined, state };
    return this.plan(needs, this.reader);
  }

  /** The reader's splits for these needs. */
  plan(needs: SplitNeeds, reader: Partial<Reader> = this.plugins.reader): Promise<Split[]> {
    return this.run('split', 'reader', () => splitsOf(reader, needs));
  }

  /** Pairs the splits with the writer's targets. */
  async tasksFor(splits: Split[]): Promise<TaskPlan[]> {
    const targets = await this.run('split', 'writer', () =>
      this.plugins.writer.targets?.(splits.length, splits),
    );
    return splits.map((split, id) => ({
      id,
      label: this.environment.log.secrets.mask(split.label ?? `task ${id}`),
      split,
      target: targets?.[id] ?? null,
    }));
  }

  async schedule(tasks: TaskPlan[], exceeded?: Transfer['exceeded']): Promise<Totals> {
    const totals = await this.environment.trace.time('schedule', () => this.transfer(tasks, exceeded));
    const dirtyFile = dirtyFileOf(this.environment);
    if (totals.recordsDirty > 0 && dirtyFile)
      this.log.info(`The dirty records were added to ${dirtyFile.path}.`);
    return totals;
  }

  post(side: Side): Promise<void> {
    return this.run('post', side, () => this.plugins[side].post?.());
  }

  get transferPlan(): TransferPlan {
    const { id, column, core } = this.environment.config;
    return {
      ...this.content,
      jobId: id,
      column,
      core,
      repeatable: this.plugins.writer.repeatable?.() ?? false,
      dirtyFile: dirtyFileOf(this.environment),
      checkpoint: this.plugins.checkpoints?.plan,
    };
  }

  private async transfer(tasks: TaskPlan[], exceeded: Transfer['exceeded']): Promise<Totals> {
    const { config, log, trace, signal, remote } = this.environment;
    const { id, core, setting } = config;
    const { reader, writer, checkpoints } = this.plugins;
    const channels = Math.min(this.channels, tasks.length);
    const groupCount =
      remote?.countGroups(tasks, channels) ??
      ((reader as Reader).staysOnThread
        ? 1
        : countGroups(tasks, channels, setting.speed, core, writer.channelsPerThread));
    const groups = assignTasks(tasks, channels, groupCount, setting.speed);
    if (checkpoints?.plan.channel) checkpoints.plan.channel.channels = channels;
    const [executor, place] = await this.executorFor(groupCount, channels);
    const route = `${this.content.reader.name} -> ${this.content.writer.name}`;
    const line = `${route}: ${tasks.length} task(s) over ${channels} channel(s), in ${place}.`;
    log.exact('info', `job-${id}`, 'JobContainer', line);
    return transfer({ groups, executor, exceeded, log, trace }, signal);
  }

  private async executorFor(groups: number, channels: number): Promise<[Executor, place: string]> {
    const [{ remote }, plan] = [this.environment, this.transferPlan];
    if (remote) return [remote.executor(plan, channels), `${groups} task group(s) on workers`];
    if (groups === 1) return [localExecutor(plan, this.plugins), '1 task group on the main thread'];
    const { ThreadExecutor } = await import('../executor/thread-executor.js');
    return [new ThreadExecutor(plan), `${groups} task groups on worker threads`];
  }
}

export async function splitsOf(reader: Partial<Reader>, needs: SplitNeeds): Promise<Split[]> {
  const all: Split[] = [];
  for await (const split of (await reader.splits?.(needs.channels, needs)) ?? [{}]) {
    if (all.push(split) > MAX_TASKS)
      throw new DataxError('CONFIG', `a job may have at most ${MAX_TASKS} tasks`);
  }
  if (all.length === 0 && !reader.remember)
    throw new DataxError('PLUGIN', 'there is nothing to read: it made no splits');
  return all;
}
