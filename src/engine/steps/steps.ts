import type { Content } from '../../config/job-config.js';
import { DataxError } from '../../errors.js';
import { hashOf } from '../../hash.js';
import type { Json } from '../../json.js';
import { MAX_TASKS } from '../../limits.js';
import type { Logger } from '../../log/logger.js';
import { identify, type Identity } from '../../progress/identity.js';
import { NoteLedger } from '../../progress/note-ledger.js';
import { RunMarker } from '../../progress/run-marker.js';
import { ProgressStore, type ProgressPlan } from '../../progress/store.js';
import type { ReaderState } from '../../progress/reader-state.js';
import { inferredColumns } from '../../report/inferred-types.js';
import { totalOf, type Totals } from '../../report/task-stats.js';
import type { Side } from '../../loader/catalog.js';
import type { Checkpoint } from '../../sdk/plugin/checkpoints.js';
import type { Reader, ReadNeeds, Split, SplitNeeds, Writer } from '../../sdk/plugin/contract.js';
import type { RemembersTables, TableNeeds } from '../../sdk/plugin/related-tables.js';
import type { TargetChange } from '../../sdk/plugin/target-change.js';
import type { StoredRun } from '../../progress/stored-run.js';
import type { Schema } from '../../record/column.js';
import type { TaskPlan } from '../task/plan.js';
import type { Plugins } from '../task/plugins.js';
import { toleratesDirtyRows } from '../task/record-limits.js';
import { countGroups } from './assign.js';
import { channelsOf, runStep, type Continuation, type JobEnvironment } from './environment.js';
import { inferenceNeeds } from './infer-types.js';
import { checkMirrors } from './mirror-needs.js';

const MOST_NAMES = 10;

/** The steps of DataX's lifecycle for one entry of `job.content`. Each names its plugin and phase in an error. */
export class Steps {
  readonly log: Logger;
  /** The entry's place in `job.content`. */
  readonly index: number;
  readonly identity: Identity;
  readonly marker: RunMarker;
  /** The key of this run in the ledger, which is one of the identity's two. */
  runKey: string;
  /** It is in memory until the job's checkpoints are chosen. */
  progress: ProgressStore;
  /** What the reader gave at the last check. */
  schemas: Schema[] = [];
  /** The failure of the last check, if that must wait until `prepare` has made or changed its table. */
  postponed?: DataxError;
  isChecked = false;
  /** The reader may infer its types from its first rows, and has asked for that. */
  mayGuess = false;
  hasGuessed = false;
  /** The writer adds rows to a table that the reader reads. */
  readsTarget = false;
  /** Reads the latest runs of the later entries that do not resume by themselves. */
  laterRuns = (): Promise<StoredRun[]> => Promise.resolve([]);
  /** The size of the input, if the reader has told it. */
  private expectedBytes = 0;

  constructor(
    readonly content: Content,
    readonly plugins: Plugins,
    readonly environment: JobEnvironment,
    input?: string,
  ) {
    const { config, log } = environment;
    this.log = log.logger(`job-${config.id}`, 'JobContainer');
    this.index = config.contents.indexOf(content);
    this.identity = identify(config, content, plugins, input);
    this.marker = new RunMarker(this.identity);
    this.runKey = this.identity.selectionKey;
    this.progress = this.progressWith({});
    this.useWriter(plugins.writer);
  }

  /** Makes this the entry's writer, and tells it of the job. */
  useWriter(writer: Writer): void {
    const { errorLimit, allowEmptySource } = this.environment.config.setting;
    this.plugins.writer = writer;
    writer.beginJob?.({
      defineTables: async () => {
        const tables = (await this.run('check', 'reader', () => this.plugins.reader.defineTables?.())) ?? [];
        const altersRows = this.content.transformers.length > 0 || toleratesDirtyRows(errorLimit);
        const isChanged = (index: number): boolean => this.isTransformed(index);
        return tables.map((table) => ({ ...table, isChanged, ...(altersRows && { mayBreakKeys: true }) }));
      },
      toleratesDirtyRows: toleratesDirtyRows(errorLimit),
      allowsEmptySource: Boolean(allowEmptySource),
      id: () => this.identity.job + this.runKey,
      hasCheckpoints: () => this.progress.plan.isDurable,
    });
  }

  /** How many tasks may run at once. A writer's limit does not change how the reader divides its work. */
  get channels(): number {
    if (this.plugins.writer.takesTasksInTurn) return 1;
    return Math.min(this.needs.channels, this.progress.writer.maxChannels ?? Infinity);
  }

  /** The same for the entries of a job that write to one target. */
  get targetId(): string {
    const { name, identityOptions } = this.content.writer;
    return hashOf([name, this.plugins.writer.place?.() ?? identityOptions.values]);
  }

  /** What other processes have done for this entry, if it gave out the last round. */
  get continuation(): Continuation | undefined {
    const { continuation } = this.environment;
    return continuation?.content === this.index ? continuation : undefined;
  }

  /** The counts of this entry's tasks so far. */
  get totals(): Totals {
    const own = this.environment.trace.tasks.filter(({ content }) => content === this.index);
    return totalOf([own, this.continuation ?? []].flat());
  }

  /** How many task groups these tasks get in one process. */
  countGroups(tasks: TaskPlan[], channels: number): number {
    const { reader, writer, transformers } = this.plugins;
    const { setting, core } = this.environment.config;
    if (reader.staysOnThread || writer.staysOnThread) return 1;
    return countGroups(
      { tasks, bytes: this.expectedBytes },
      channels,
      setting.speed,
      core,
      writer.channelsPerThread ?? (writer.isLight && !transformers ? reader.channelsPerThread : undefined),
    );
  }

  private expectBytes(bytes: number): void {
    const { reader, writer } = this.content;
    const { threads, config } = this.environment;
    this.expectedBytes = bytes;
    if (config.core.container.taskGroup.channel === 'auto')
      threads?.prepare(this.countGroups([], this.channels) - 1, [reader, writer]);
  }

  /** A store that differs in these ways from one in memory. */
  progressWith(plan: Partial<ProgressPlan>): ProgressStore {
    const { restart, setting } = this.environment.config;
    const patience = { seconds: setting.retrySec, setting: 'job.setting.retrySec' };
    const inMemory = {
      isDurable: false,
      isAsked: false,
      localJob: this.identity.localJob,
      restarts: restart,
      patience,
    };
    const note = plan.notePath === undefined ? undefined : new NoteLedger(plan.notePath, this.log);
    return new ProgressStore({ ...inMemory, ...plan }, this.plugins, note);
  }

  run<T>(phase: string, side: Side, work: () => T | Promise<T>): Promise<T> {
    return runStep(this.environment, phase, this.content[side], work);
  }

  /** A call to the ledger, which is repeated after transient errors. */
  persist<T>(phase: string, work: () => Promise<T>): Promise<T> {
    return this.run(phase, 'writer', () =>
      this.progress.backoff(this.log, this.environment.signal).run(work),
    );
  }

  /** Only a run that `isNew` may postpone a failure, and only that one still has its target to lose. */
  async check(isNew: boolean, reader: Partial<Reader> = this.plugins.reader): Promise<void> {
    const { writer } = this.plugins;
    this.postponed = undefined;
    const postpone = (error: unknown): undefined => {
      if (!(isNew && error instanceof DataxError && writer.reshapes?.(error.tables))) throw error;
      this.postponed = error;
    };
    writer.connect?.().catch(() => {});
    this.schemas = (await this.checkReader(reader).catch(postpone)) ?? [];
    if (isNew) await this.refuseMissingInput(reader);
    await this.checkWriter(this.schemas).catch(postpone);
    await this.compareSides(isNew);
    if (isNew && !this.postponed) await this.run('check', 'writer', () => writer.checkRelations?.());
    const { repeatsRowsBy } = this.plugins.reader;
    if (repeatsRowsBy && !this.postponed && !writer.upserts?.())
      throw new DataxError(
        'CONFIG',
        `${repeatsRowsBy} reads rows of earlier runs again, and ${this.content.writer.name} would repeat them. It needs a writeMode that upserts, and a unique key without NULLs among the written columns`,
      );
    if (writer.mirrors?.() && !this.postponed)
      await this.run('check', 'writer', () =>
        checkMirrors(this, this.schemas, this.environment.config.setting.verify !== undefined),
      ).catch(postpone);
    this.isChecked = true;
  }

  get needs(): ReadNeeds {
    const channels = channelsOf(this.environment.config);
    return { channels, tablesApart: this.plugins.writer.routesTables ?? false };
  }

  async checkReader(reader: Partial<Reader> = this.plugins.reader): Promise<Schema[]> {
    const checked = await this.run('check', 'reader', () =>
      reader.check?.({ ...this.needs, expectBytes: (bytes) => this.expectBytes(bytes) }),
    );
    return (await this.inferTypes(reader)) ?? checked ?? [];
  }

  private async inferTypes(reader: Partial<Reader>): Promise<Schema[] | undefined> {
    if (!reader.inferTypes) return undefined;
    const { content, plugins, environment, index } = this;
    const mayGuess = (): boolean => (this.hasGuessed = this.mayGuess);
    const needs = { ...inferenceNeeds(content, plugins, environment), mayGuess };
    const schemas = await this.run('check', 'reader', () => reader.inferTypes?.(needs));
    if (schemas) environment.trace.inferredTypes[index] = inferredColumns(index, schemas);
    return schemas;
  }

  /** Input that has not come must not replace what the target holds. Call it after the reader's check. */
  async refuseMissingInput(reader: Partial<Reader>): Promise<void> {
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

  /** What the writer tells the reader of its tables. */
  private get targetNeeds(): TableNeeds & { upserts: boolean } {
    const { writer } = this.plugins;
    const hasVariables = this.content.writer.identityOptions.variables.some((one) =>
      /^connection\b/.test(one),
    );
    const oldRowsOf = writer.oldRowsOf?.bind(writer);
    return {
      upserts: writer.upserts?.() ?? false,
      upsertsInto: writer.upsertsInto?.bind(writer),
      emptyColumnsOf: writer.emptyColumnsOf?.bind(writer),
      // A table of the day must not get the rows of all days.
      oldRowsOf:
        oldRowsOf && hasVariables
          ? async (table) => ((await oldRowsOf(table)) === 'none' ? 'none' : 'kept')
          : oldRowsOf,
    };
  }

  /** Refuses a new run for what the reader remembers or the target holds. Call it after the check. */
  async requireEmptyTarget(state: ReaderState | undefined): Promise<void> {
    const reader = this.plugins.reader as RemembersTables;
    if (!this.postponed)
      await this.run('check', 'reader', () =>
        reader.checkState?.({ ...this.targetNeeds, state: state?.value }),
      );
    // The later runs of an incremental job are meant to find rows.
    if (!this.environment.config.setting.requireEmptyTarget) return;
    if (state?.value === undefined) await this.refuseFilledTarget();
    else if (state.wasCommittedHere) await this.refuseEmptiedTarget('mark', '--reset-mark');
  }

  /** The same for a reader with a source. `history` reads the checkpoints of its splits. */
  async requireEmptyTargetOfSource(history: () => Promise<Checkpoint[]>): Promise<void> {
    if (!this.environment.config.setting.requireEmptyTarget) return;
    const hasWritten = !this.progress.plan.restarts && (await history()).some(({ written }) => written > 0);
    await (hasWritten ? this.refuseEmptiedTarget('checkpoints', '--restart') : this.refuseFilledTarget());
  }

  private async refuseFilledTarget(): Promise<void> {
    const filled = await this.run('check', 'writer', () => this.plugins.writer.targetsWithRows?.());
    if (filled?.length === 0) return;
    const names = filled && filled.slice(0, MOST_NAMES).join(', ') + (filled.length > MOST_NAMES ? ' …' : '');
    const problem = filled
      ? `there are already rows in ${names}`
      : `${this.content.writer.name} cannot tell whether its target has rows`;
    throw new DataxError(
      'CONFIG',
      `${problem}, and job.setting.requireEmptyTarget is set. Nothing was written`,
    );
  }

  private async refuseEmptiedTarget(progress: string, flag: string): Promise<void> {
    const { writer } = this.plugins;
    if (writer.clearsTarget?.()) return;
    if ((await this.run('check', 'writer', () => writer.targetsWithRows?.()))?.length !== 0) return;
    throw new DataxError(
      'STATE',
      `the target has lost the rows before the job's ${progress}. Run with ${flag} to read the source from its start`,
    );
  }

  /** Refuses a job that would remove its own source, and notes one that adds to it. */
  private async compareSides(isNew: boolean): Promise<void> {
    const { reader, writer } = this.plugins;
    if (!reader.findChanged || !writer.changes) return;
    const changes = (await this.run('check', 'writer', () => writer.changes?.())) ?? [];
    const find = (some: TargetChange[]): ReturnType<NonNullable<Reader['findChanged']>> =>
      this.run('check', 'reader', () => reader.findChanged?.(some));
    const lost = isNew && (await find(changes.filter(({ removedBy }) => removedBy !== undefined)));
    if (lost)
      throw new DataxError(
        'CONFIG',
        `the job reads ${lost.source}, which the ${lost.change.removedBy} of ${this.content.writer.name} would clear. Write to another target, and swap the two afterwards if that is meant`,
      );
    if (!writer.upserts?.())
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
      this.plugins.reader.selectsStar ||
      (Array.isArray(options.column) ? options.column.includes('*') : isBuiltIn);
    await this.run('check', 'writer', () => writer.check?.(transformed, readsStar));
  }

  async prepare(reader: Partial<Reader>): Promise<void> {
    const mustCheckAgain = this.postponed !== undefined;
    await this.run('prepare', 'reader', () => reader.prepare?.());
    let checking: Promise<unknown> | undefined;
    const checkAgain = async (): Promise<void> => void (await (checking ??= this.check(false, reader)));
    await this.run('prepare', 'writer', () =>
      this.plugins.writer.prepare?.(mustCheckAgain ? checkAgain : undefined),
    )
      // A failed check is reported as itself.
      .finally(() => checking);
    if (mustCheckAgain) await checkAgain();
  }

  /** `state` is what the reader has asked to remember. Only the target can say that the order of rows does not matter. */
  async split(state?: Json, hasTarget = true): Promise<Split[]> {
    const { reader, writer } = this.plugins;
    const { plan } = this.progress;
    const mayDiffer = this.needs.channels > 1 || reader.remember !== undefined;
    const relationsOf =
      hasTarget && mayDiffer ? await this.run('split', 'writer', () => writer.findRelations?.()) : undefined;
    const refersToItself = !writer.routesTables && relationsOf?.(undefined).keepsOrder;
    const keepOrder = !hasTarget || Boolean(refersToItself || writer.needsOrder?.());
    const needs = {
      ...this.needs,
      keepOrder,
      atOnce: this.channels,
      ...this.targetNeeds,
      relationsOf,
      resumable: plan.isDurable,
      countsRows: !plan.isAsked,
      state,
    };
    // One statement never sees the rows that the job adds meanwhile, but a later range might.
    const splits = await this.plan(this.readsTarget ? { ...needs, channels: 1 } : needs);
    // A transformer needs characters.
    return splits.map((split) => {
      const charsets = writer
        .charsetsOf?.(split.table)
        ?.map((charset, index) => (this.isTransformed(index) ? null : charset));
      return charsets ? { ...split, charsets } : split;
    });
  }

  /** A transformer of ours with a `columnIndex` looks at no other column. */
  isTransformed(index: number): boolean {
    return this.content.transformers.some(
      ({ isBuiltIn, options }) => !isBuiltIn || (options.columnIndex ?? index) === index,
    );
  }

  /** The reader's splits for these needs. */
  plan(needs: SplitNeeds): Promise<Split[]> {
    return this.run('split', 'reader', () => splitsOf(this.plugins.reader, needs));
  }

  /** Pairs the splits with the writer's targets. */
  async tasksFor(splits: Split[]): Promise<TaskPlan[]> {
    const targets = await this.run('split', 'writer', () =>
      this.plugins.writer.targets?.(splits.length, splits),
    );
    const { reader, writer } = this.plugins;
    // The tasks of a source are its consumers, which have no order.
    const orders =
      targets && splits.length > 1 && !reader.source
        ? await this.run('split', 'writer', () => writer.loadOrder?.(targets))
        : undefined;
    return splits.map((split, id) => ({
      ...this.taskOf(id, split, targets?.[id]),
      ...(orders && { order: orders[id] }),
    }));
  }

  taskOf(id: number, split: Split, target: Json = null): TaskPlan {
    return { id, label: this.environment.log.secrets.mask(split.label ?? `task ${id}`), split, target };
  }

  post(side: Side): Promise<void> {
    return this.run('post', side, () => this.plugins[side].post?.());
  }
}

export async function splitsOf(reader: Reader, needs: SplitNeeds): Promise<Split[]> {
  const all: Split[] = [];
  for await (const split of (await reader.splits?.(needs.channels, needs)) ?? [{}]) {
    if (all.push(split) > MAX_TASKS)
      throw new DataxError('CONFIG', `a job may have at most ${MAX_TASKS} tasks`);
  }
  if (all.length === 0 && !reader.remember)
    throw new DataxError('PLUGIN', 'there is nothing to read: it made no splits');
  return all;
}
