import { resolve } from 'node:path';
import type { Content, JobConfig } from '../config/job-config.js';
import { DataxError, during } from '../errors.js';
import type { TaskPlan, TransferPlan } from '../executor/executor.js';
import { localExecutor } from '../executor/local-executor.js';
import { MAX_TASKS } from '../limits.js';
import type { JobLog } from '../log/job-log.js';
import type { PerfTrace } from '../perf/perf-trace.js';
import type { Totals } from '../perf/task-stats.js';
import type { PluginSpec } from '../plugin/catalog.js';
import type { Lifecycle, Logger, Reader, Split, Writer } from '../plugin/contract.js';
import { PluginHost } from '../plugin/plugin-host.js';
import { assignTasks, countChannels, countGroups } from './assign.js';
import { DirtyFile, type DirtyFileSettings } from './dirty-file.js';
import { exceededAtEnd, isUnlimited } from './record-limits.js';
import { settlesWithin, STOP_GRACE_MS, untilStopped } from './stopping.js';
import { transfer } from './transfer.js';

export interface JobEnvironment {
  config: JobConfig;
  log: JobLog;
  trace: PerfTrace;
  signal: AbortSignal;
}

/** Takes one entry of `job.content` through DataX's lifecycle. A failure skips all later steps but destroy. */
export class JobContainer {
  private readonly config: JobConfig;
  private readonly host: PluginHost;
  private readonly logger: Logger;
  private readonly dirtyFile?: DirtyFileSettings;

  constructor(
    private readonly content: Content,
    private readonly environment: JobEnvironment,
  ) {
    const { config, log, trace, signal } = environment;
    const thread = `job-${config.id}`;
    this.config = config;
    this.host = new PluginHost({ thread, column: config.column, sink: log.sink, signal });
    this.logger = log.logger(thread, 'JobContainer');
    const { dirtyFile } = config.setting;
    if (dirtyFile !== undefined)
      this.dirtyFile = { path: resolve(dirtyFile), run: trace.startedAt.toISOString() };
  }

  async run(): Promise<void> {
    try {
      await (this.config.setting.dryRun ? this.dryRun() : this.fullRun());
    } finally {
      await settlesWithin(this.host.destroy(), STOP_GRACE_MS);
    }
  }

  private async dryRun(): Promise<void> {
    this.channelCount();
    const postponed = await this.check(...(await this.init()), true);
    if (postponed) this.logger.warn(`This can be checked only after preSql has run: ${postponed.message}`);
  }

  private async fullRun(): Promise<void> {
    const { contents } = this.config;
    const channels = this.channelCount();
    if (this.dirtyFile) new DirtyFile(this.dirtyFile).probe();
    if (this.content === contents[0]) await this.handle('preHandler');
    const [reader, writer] = await this.init();
    const postponed = await this.check(reader, writer, true);
    await this.step('prepare', this.content.reader, () => reader.prepare?.());
    await this.prepareWriter(reader, writer, postponed !== undefined);
    const tasks = await this.split(reader, writer, channels);

    const firstTask = this.environment.trace.tasks.length;
    await this.load(reader, writer, tasks, channels).catch((error: unknown) => {
      if (writer.stages)
        for (const task of this.environment.trace.tasks.slice(firstTask)) task.recordsWritten = 0;
      throw error;
    });
    await this.step('post', this.content.reader, () => reader.post?.());
    if (this.content === contents.at(-1)) await this.handle('postHandler');
  }

  /** From the first row to the writer's `post`. */
  private async load(reader: Reader, writer: Writer, tasks: TaskPlan[], channels: number): Promise<void> {
    const { setting } = this.config;
    const totals = await this.environment.trace.time('schedule', () =>
      this.schedule(reader, writer, tasks, channels),
    );
    if (totals.recordsDirty > 0 && this.dirtyFile)
      this.logger.info(`The dirty records were added to ${this.dirtyFile.path}.`);
    const exceeded = exceededAtEnd(setting, totals);
    if (exceeded) throw exceeded;
    if (totals.recordsDirty > 0 && isUnlimited(setting.errorLimit)) {
      const skipped = `${totals.recordsDirty} dirty record(s) were skipped and are not in the target.`;
      this.logger.warn(`${skipped} Set job.setting.errorLimit to fail the job instead.`);
    }

    await this.step('post', this.content.writer, () => writer.post?.());
  }

  private channelCount(): number {
    return countChannels(this.config.setting.speed, this.config.core.transport.channel.speed);
  }

  private async handle(hook: 'preHandler' | 'postHandler'): Promise<void> {
    const spec = this.config[hook];
    if (!spec) return;
    const plugin = await untilStopped(this.host.get<Lifecycle>(spec), this.environment.signal);
    if (!plugin[hook]) this.logger.warn(`job.${hook} names ${spec.name}, which has no ${hook} step.`);
    await this.step(hook, spec, () => plugin[hook]?.(this.config.document));
  }

  private init(): Promise<[Reader, Writer]> {
    const create = async (): Promise<[Reader, Writer]> => [
      await this.host.get<Reader>(this.content.reader),
      await this.host.get<Writer>(this.content.writer),
    ];
    return this.environment.trace.time('init', () => untilStopped(create(), this.environment.signal));
  }

  /** Returns the failure that must wait until `prepare` has made or changed its table, if there is one. */
  private async check(reader: Reader, writer: Writer, mayPostpone: boolean): Promise<DataxError | undefined> {
    let postponed: DataxError | undefined;
    const postpone = (error: unknown): undefined => {
      if (!(mayPostpone && error instanceof DataxError && writer.reshapes?.(error.tables))) throw error;
      postponed = error;
    };
    writer.connect?.().catch(() => {});
    const schemas = await this.step('check', this.content.reader, () => reader.check?.()).catch(postpone);
    await this.step('check', this.content.writer, () => writer.check?.(schemas ?? [])).catch(postpone);
    return postponed;
  }

  private async prepareWriter(reader: Reader, writer: Writer, mustCheckAgain: boolean): Promise<void> {
    let checking: Promise<unknown> | undefined;
    const checkAgain = async (): Promise<void> =>
      void (await (checking ??= this.check(reader, writer, false)));
    await this.step('prepare', this.content.writer, () =>
      writer.prepare?.(mustCheckAgain ? checkAgain : undefined),
    )
      // A failed check is reported as itself.
      .finally(() => checking);
    if (mustCheckAgain) await checkAgain();
  }

  private async split(reader: Reader, writer: Writer, channels: number): Promise<TaskPlan[]> {
    const keepOrder = writer.needsOrder?.() ?? false;
    const splits = await this.step('split', this.content.reader, async () => {
      const all: Split[] = [];
      for await (const split of (await reader.splits?.(channels, { keepOrder })) ?? [{}]) {
        if (all.push(split) > MAX_TASKS)
          throw new DataxError('CONFIG', `a job may have at most ${MAX_TASKS} tasks`);
      }
      if (all.length === 0) throw new DataxError('PLUGIN', 'there is nothing to read: it made no splits');
      return all;
    });
    const targets = await this.step('split', this.content.writer, () => writer.targets?.(splits.length));
    return splits.map((split, id) => ({
      id,
      label: this.environment.log.secrets.mask(split.label ?? `task ${id}`),
      split,
      target: targets?.[id] ?? null,
    }));
  }

  private async schedule(reader: Reader, writer: Writer, tasks: TaskPlan[], wanted: number): Promise<Totals> {
    const { id, column, core, setting } = this.config;
    const { log, trace, signal } = this.environment;
    const channels = Math.min(wanted, tasks.length);
    const groups = assignTasks(
      tasks,
      channels,
      countGroups(tasks, channels, setting.speed, core, writer.channelsPerThread),
      setting.speed,
    );
    const plan: TransferPlan = {
      ...this.content,
      jobId: id,
      column,
      core,
      repeatable: writer.repeatable?.() ?? false,
      dirtyFile: this.dirtyFile,
    };
    const onThreads = groups.length > 1;
    const executor = onThreads
      ? new (await import('../executor/thread-executor.js')).ThreadExecutor(plan)
      : localExecutor(plan, reader, writer);
    const place = onThreads
      ? `${groups.length} task groups on worker threads`
      : '1 task group on the main thread';
    const route = `${this.content.reader.name} -> ${this.content.writer.name}`;
    log.exact(
      'info',
      `job-${id}`,
      'JobContainer',
      `${route}: ${tasks.length} task(s) over ${channels} channel(s), in ${place}.`,
    );
    return transfer({ groups, executor, errorLimit: setting.errorLimit, log, trace }, signal);
  }

  private step<T>(phase: string, plugin: PluginSpec, work: () => T | Promise<T>): Promise<T> {
    const { trace, signal } = this.environment;
    return trace.time(phase, () => {
      signal.throwIfAborted();
      this.logger.debug(`${phase}: ${plugin.name}`);
      return untilStopped(during(`${plugin.name}, ${phase}`, work), signal);
    });
  }
}
