import { DataxError } from '../../errors.js';
import { POST_DUE, prune, PRUNED, sourceCheckpoints } from '../../progress/checkpoint.js';
import type { Phase } from '../../progress/stored-run.js';
import type { Schema } from '../../record/column.js';
import type { Reader, Split } from '../../sdk/plugin/contract.js';
import type { Source } from '../../sdk/plugin/source.js';
import type { Ledger } from '../../storage/ledger.js';
import type { Round } from '../steps/schedule.js';
import type { Steps } from '../steps/steps.js';
import { checkMinRecords, exceededAtEnd } from '../task/record-limits.js';
import type { Planner } from './run.js';

/** What waits to be loaded. `waiting` is absent if the source cannot be read, and `buffers` have rows already. */
export interface Work {
  waiting?: Awaited<ReturnType<Source['waiting']>>;
  buffers: number;
}

type Schemas = AsyncIterable<Schema> | Iterable<Schema>;

/**
 * Plans the runs of a reader with a source, whose tasks take their own splits. Several processes may share the source,
 * so the ledger has no record of a run, but entries that say when `postSql` is due.
 */
export class SourcePlanner implements Planner {
  readonly reader: Reader;
  protected readonly source: Source;
  /** The work for the next round. */
  protected work?: Work;
  /** The writer has passed a check with the columns of real splits. */
  protected isChecked = false;
  private isPrepared = false;
  private hasPosted = false;
  /** When the run's first round began. */
  private began?: number;

  constructor(protected readonly steps: Steps) {
    this.reader = steps.plugins.reader;
    this.source = this.reader.source as Source;
    const { whyAlone } = this.source.policy;
    if (whyAlone)
      steps.log.info(
        `The source has a single consumer, since ${whyAlone}. Start one copy of this job at a time.`,
      );
  }

  async open(): Promise<Phase> {
    const { steps } = this;
    this.work = await this.look();
    const hasWork = (this.work.waiting?.count ?? 0) + this.work.buffers > 0;
    this.began = steps.continuation && steps.environment.trace.startedAt.getTime();
    // An idle tick leaves the target alone, unless a killed run may have left postSql undone.
    const mayOwePost = !this.hasPosted && (this.watches || steps.progress.writer.hasPostSql);
    const isGuarded = steps.environment.config.setting.requireEmptyTarget && !this.isPrepared;
    if (!hasWork && !steps.continuation && !mayOwePost && !isGuarded) return 'finished';
    if (!this.isChecked) await this.check();
    if (isGuarded) await steps.requireEmptyTargetOfSource(() => this.withLedger('check', sourceCheckpoints));
    this.isChecked ||= hasWork;
    this.hasPosted = false;
    if (this.isPrepared) return 'loading';
    await this.withLedger('prepare', (ledger) => ledger.open());
    return 'preparing';
  }

  async nextRound(): Promise<Round | undefined> {
    const { steps, work } = this;
    this.isPrepared = true;
    this.work = undefined;
    const splits = work ? await this.consumersFor(work) : [];
    if (splits.length === 0) return undefined;
    this.began ??= Date.now();
    return { steps, tasks: await steps.tasksFor(splits), plan: { isAlone: this.whyAlone !== undefined } };
  }

  async judge(): Promise<number> {
    const { steps, source, began } = this;
    const { errorLimit } = steps.environment.config.setting;
    const exceeded = !source.policy.splitsFailAlone && exceededAtEnd(errorLimit, steps.totals);
    if (exceeded) throw exceeded;
    // Only now, since a split that was left over may have needed an old checkpoint.
    if (began) await this.withLedger('post', (ledger) => prune(ledger, source.policy.keepHistoryDays, began));
    return steps.totals.recordsWritten;
  }

  async post(): Promise<void> {
    await (this.steps.progress.writer.hasPostSql ? this.runDuePostSql() : this.steps.post('writer'));
    this.hasPosted = true;
  }

  explain(error: unknown): Promise<unknown> {
    return Promise.resolve(error);
  }

  async conclude(): Promise<void> {
    const { files, firstSetAside, recordsWritten } = this.steps.totals;
    // A count that cannot be had must not fail a run that has loaded its files.
    this.steps.environment.trace.addFilesLeft(await this.source.leftFiles?.().catch(() => undefined));
    if (files?.setAside) {
      const counts = `${files.setAside} file(s) were set aside, and ${files.loaded} loaded`;
      throw new DataxError(
        'BAD_FILES',
        `${counts}. ${files.setAside > 1 ? 'The first was ' : ''}${firstSetAside}`,
      );
    }
    await this.source.conclude?.(files?.loaded ?? 0);
    checkMinRecords(this.steps.environment.config.setting, recordsWritten);
  }

  protected async look(): Promise<Work> {
    const { steps } = this;
    // Other processes have drained the source, unless one of them was lost and left a split behind.
    if (steps.continuation?.hadTakeover === false)
      return { waiting: { count: 0, estimatedRows: 0 }, buffers: 0 };
    const context = {
      history: () => this.withLedger('split', sourceCheckpoints),
      restarts: steps.progress.plan.restarts,
    };
    return { waiting: await steps.run('split', 'reader', () => this.source.waiting(context)), buffers: 0 };
  }

  /** Once a job has drained its source, splits that bring their own columns and do not fit are the ones at fault. */
  protected async check(buffered: Schemas = []): Promise<void> {
    await checkSource(this.steps, buffered).catch(async (error: unknown) => {
      const mayBeSplits =
        error instanceof DataxError && error.schemaMismatch && this.source.policy.splitsHaveOwnColumns;
      if (!mayBeSplits || (await this.withLedger('check', (ledger) => ledger.get([PRUNED]))).length === 0)
        throw error;
      await this.steps.checkWriter([]);
    });
  }

  /** One split for each task. */
  protected async consumersFor(work: Work): Promise<Split[]> {
    const { count = 0, estimatedRows = 0 } = work.waiting ?? {};
    return consumers(await this.countTakers(this.watches && count > 0 ? Infinity : count), estimatedRows);
  }

  /** How many channels may take from the source, if this many are wanted. */
  protected async countTakers(wanted: number): Promise<number> {
    const { steps, source, whyAlone } = this;
    const takers = Math.min(this.mostTakers, wanted);
    if (takers === 0 || !whyAlone || (await steps.run('split', 'reader', () => source.reserve?.() ?? true)))
      return takers;
    steps.log.info(`The files are left to another process, since ${whyAlone}.`);
    return 0;
  }

  protected get mostTakers(): number {
    return this.whyAlone ? 1 : this.steps.channels;
  }

  protected get watches(): boolean {
    return this.source.policy.pollMs !== undefined;
  }

  private get whyAlone(): string | undefined {
    return this.steps.plugins.writer.needsOrder?.()
      ? 'the target depends on their order'
      : this.source.policy.whyAlone;
  }

  private async runDuePostSql(): Promise<void> {
    const due = await this.withLedger('post', async (ledger) => {
      for (;;) {
        const entries = await ledger.list(POST_DUE);
        if (await ledger.change(entries.map((entry) => ({ ...entry, value: { started: true } }))))
          return entries;
      }
    });
    if (due.length === 0) return;
    if (due.some(({ value }) => (value as { started: boolean }).started))
      this.steps.log.warn('postSql was started by another run, which has not finished it. It runs again.');
    await this.steps.post('writer');
    const removals = due.map(({ key, revision }) => ({ key, revision: revision + 1 }));
    await this.withLedger('post', (ledger) => ledger.change(removals));
  }

  /** A watch tries its whole run again instead, which keeps a file channel filling. */
  private withLedger<T>(phase: string, work: (ledger: Ledger) => Promise<T>): Promise<T> {
    const { steps } = this;
    const call = (): Promise<T> => work(steps.progress.ledger());
    return this.watches ? steps.run(phase, 'writer', call) : steps.persist(phase, call);
  }
}

export function consumers(count: number, estimatedRows: number): Split[] {
  return Array.from({ length: count }, (_, id) => ({
    label: `consumer ${id}`,
    estimatedRows: Math.ceil(estimatedRows / count),
  }));
}

/** The writer must take the rows of at least one waiting split. If it takes none, the job is at fault, not the splits. */
export async function checkSource(steps: Steps, buffered: Schemas = []): Promise<void> {
  const { reader } = steps.plugins;
  let mismatch: DataxError | undefined;
  const tried = new Set<string>();
  for (const schemas of [buffered, reader.source?.schemas?.() ?? (await steps.checkReader())]) {
    for await (const schema of schemas) {
      if (tried.size === tried.add(JSON.stringify(schema)).size) continue;
      try {
        return await steps.checkWriter([schema]);
      } catch (error) {
        if (!(error instanceof DataxError && error.schemaMismatch)) throw error;
        mismatch ??= error;
      }
    }
  }
  if (mismatch) throw mismatch;
  await steps.checkWriter([]);
}
