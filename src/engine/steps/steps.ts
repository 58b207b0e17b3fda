import { Backoff } from '../../progress/backoff.js';
import type { Checkpoints } from '../../progress/checkpoints.js';
import type { Content } from '../../config/job-config.js';
import { DataxError } from '../../errors.js';
import type { Remote } from '../executor/executor.js';
import type { Json } from '../../json.js';
import { MAX_TASKS } from '../../limits.js';
import type { Logger } from '../../log/logger.js';
import type { Side } from '../../loader/catalog.js';
import type { Reader, ReadNeeds, Split, SplitNeeds } from '../../sdk/plugin/contract.js';
import type { TargetChange } from '../../sdk/plugin/target-change.js';
import type { Schema } from '../../record/column.js';
import type { TaskPlan } from '../task/plan.js';
import type { Plugins } from '../task/plugins.js';
import { channelsOf, runStep, type JobEnvironment } from './environment.js';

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
  /** The writer adds rows to a table that the reader reads. */
  private readsTarget = false;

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

  /** A call to the ledger, which is repeated after transient errors. */
  persist<T>(phase: string, work: () => Promise<T>): Promise<T> {
    const backoff = new Backoff(this.plugins.checkpoints as Checkpoints, this.log, this.environment.signal);
    return this.run(phase, 'writer', () => backoff.retry(work));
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
    // Only a run that has not begun may postpone, and only that one still has its target to lose.
    if (mayPostpone) await this.refuseMissingInput();
    await this.checkWriter(this.schemas).catch(postpone);
    if (mayPostpone) await this.compareSides();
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

  /** Input that has not come must not replace what the target holds. Call it after the reader's check. */
  async refuseMissingInput(reader = this.reader): Promise<void> {
    if (!reader.missingInput || this.environment.config.setting.allowEmptySource) return;
    const clearing = this.plugins.writer.clearsTarget?.();
    const missing = clearing && (await this.run('check', 'reader', () => reader.missingInput?.()));
    if (!missing) return;
    const remedy = 'If the job is to run without input too, set job.setting.allowEmptySource to true';
    throw new DataxError(
      'IO',
      `${missing}, and the ${clearing} of ${this.content.writer.name} could clear the target with nothing to replace it. ${remedy}`,
    );
  }

  /** Refuses a job that would remove its own source, and notes one that adds to it. */
  private async compareSides(): Promise<void> {
    const { writer } = this.plugins;
    const reader = this.plugins.reader as Partial<Reader>;
    if (!reader.findChanged || !writer.changes) return;
    const changes = (await this.run('check', 'writer', () => writer.changes?.())) ?? [];
    const find = (some: TargetChange[]): ReturnType<NonNullable<Reader['findChanged']>> =>
      this.run('check', 'reader', () => reader.findChanged?.(some));
    const lost = await find(changes.filter(({ removedBy }) => removedBy !== undefined));
    if (lost)
      throw new DataxError(
        'CONFIG',
        `the job reads ${lost.source}, which the ${lost.change.removedBy} of ${this.content.writer.name} would clear. Write to another target, and swap the two afterwards if that is meant`,
      );
    if (this.channels > 1 && !writer.upserts?.())
      this.readsTarget =
        (await find(changes.filter(({ removedBy }) => removedBy === undefined))) !== undefined;
  }

  /** Whether the writer takes what the transformers make of these. */
  async checkWriter(schemas: Schema[]): Promise<void> {
    const { writer, transformers } = this.plugins;
    const transformed = transformers?.columns(schemas) ?? schemas;
    const { options, isBuiltIn } = this.content.reader;
    // A file reader that has no `column` reads them all.
    const readsStar =
      (this.plugins.reader as Reader).selectsStar ||
      (Array.isArray(options.column) ? options.column.includes('*') : isBuiltIn);
    await this.run('check', 'writer', () => writer.check?.(transformed, readsStar));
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

  async split(keepOrder = this.plugins.writer.needsOrder?.() ?? false, state = this.state): Promise<Split[]> {
    const { checkpoints, writer } = this.plugins;
    const upserts = writer.upserts?.() ?? false;
    const needs = { ...this.needs, keepOrder, upserts, resumable: checkpoints !== undefined, state };
    // One statement never sees the rows that the job adds meanwhile, but a later range might.
    const splits = await this.plan(this.readsTarget ? { ...needs, channels: 1 } : needs, this.reader);
    // A transformer needs characters. One of ours with a `columnIndex` looks at no other column.
    const isTransformed = (index: number): boolean =>
      this.content.transformers.some(
        ({ isBuiltIn, options }) => !isBuiltIn || (options.columnIndex ?? index) === index,
      );
    return splits.map((split) => {
      const charsets = writer
        .charsetsOf?.(split.table)
        ?.map((charset, index) => (isTransformed(index) ? null : charset));
      return charsets ? { ...split, charsets } : split;
    });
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

  post(side: Side): Promise<void> {
    return this.run('post', side, () => this.plugins[side].post?.());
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
