import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Backoff } from '../checkpoint/backoff.js';
import { differences } from '../checkpoint/identity.js';
import { newMark } from '../checkpoint/mark.js';
import { prune } from '../checkpoint/prune.js';
import { ReaderState } from '../checkpoint/reader-state.js';
import { RunNote } from '../checkpoint/run-note.js';
import type { JobCheckpoints } from '../checkpoint/set-up.js';
import {
  hasProgress,
  readRun,
  recordKey,
  taskKey,
  totalOfMarks,
  type RunRecord,
  type StoredRun,
} from '../checkpoint/stored-run.js';
import { DataxError } from '../errors.js';
import type { RunBuffer } from '../file-channel/job/run-buffer.js';
import type { Json } from '../json.js';
import type { Totals } from '../perf/task-stats.js';
import type { Progress } from '../plugin/checkpoints.js';
import type { Reader, Split } from '../plugin/contract.js';
import type { Steps } from '../steps/steps.js';
import type { LedgerChange } from '../storage/ledger.js';
import { lockExclusively } from '../storage/os-lock.js';
import { describeProcess, newOwner } from '../storage/owner.js';
import { stateFolder } from '../storage/state-folder.js';
import type { TaskPlan } from '../task/plan.js';
import { checkMinRecords, exceededAtEnd, exceededSoFar } from '../task/record-limits.js';
import { endReading } from './end-reading.js';

const KEEP_FINISHED_DAYS = 30;
const MOST_IDLE_ROUNDS = 5;
const FINAL_CHECKS = ['DIRTY_LIMIT', 'MIN_RECORDS', 'VERIFY'];
const RESTART = 'run with --restart, which discards the progress but not the rows that were written';

/** Continues the unfinished run in this job's slot, or starts one that can be continued. */
export class ResumableRun {
  unlock = (): void => {};
  private readonly backoff: Backoff;
  private readonly slot: string;
  private record: RunRecord;
  private revision = 0;
  private readonly note: RunNote;
  private restarts = false;
  private memory?: ReaderState;
  /** An earlier step of this same distributed run began it. */
  private readonly isContinued: boolean;

  constructor(
    private readonly steps: Steps,
    private readonly checkpoints: JobCheckpoints,
    private readonly buffer?: RunBuffer,
  ) {
    const { slot, fingerprint } = checkpoints.identity;
    this.backoff = new Backoff(checkpoints, steps.log, steps.environment.signal);
    this.slot = slot;
    this.isContinued = steps.environment.trace.content <= (steps.environment.remote?.after?.content ?? -1);
    this.note = new RunNote(checkpoints.identity);
    this.record = {
      id: randomBytes(4).toString('hex'),
      phase: 'preparing',
      startedAt: steps.environment.trace.startedAt.toISOString(),
      by: newOwner(),
      owner: describeProcess(),
      fingerprint,
    };
  }

  /** Everything up to and including `post`. */
  async load(): Promise<void> {
    const { steps } = this;
    const stored = await this.find();
    const { run, trace } = steps.environment;
    const hasBegun = this.isContinued || (hasProgress(stored) && !this.restarts);
    const earlier = hasBegun ? stored.record?.value : undefined;
    const after = steps.remoteWork;
    if (
      this.isContinued &&
      (!earlier || earlier.phase === 'finished' || (after && earlier.id !== run.current?.id))
    )
      throw this.takenOver(stored);
    this.revision = stored.record?.revision ?? 0;
    if (earlier) this.adopt(earlier, stored);
    // Entries finish from the last to the first, and a crash may have come in between.
    if (
      stored.record?.value.phase === 'finished' &&
      run.resumedFrom &&
      stored.record.value.startedAt >= run.resumedFrom
    )
      return void (this.record = stored.record.value);
    if (trace.content === 0 && !this.isContinued) run.resumedFrom = earlier?.startedAt;
    if (earlier?.phase === 'loaded') return this.save('loaded');

    const isPosting = earlier?.phase === 'posting';
    const current = (run.current = (after && run.current) ?? {
      id: this.record.id,
      isResumed: earlier !== undefined,
      mayLag: earlier !== undefined && !isPosting && !this.buffer,
    });
    const tasks = earlier ? await this.resume(stored) : await this.start(stored);
    let totals = (await this.transfer(tasks)) ?? after;
    if (current.mayLag) {
      current.mayLag = false;
      totals = (await this.transfer(await this.catchUp())) ?? totals;
    }
    try {
      await this.checkLimits(totals);
      await endReading(steps, !isPosting);
    } catch (error) {
      if (!(current.isResumed && error instanceof DataxError && FINAL_CHECKS.includes(error.code)))
        throw error;
      const advice = `The counts are of the run of ${this.record.startedAt}. Change the ${error.code === 'VERIFY' ? 'target' : 'limit'}, or ${RESTART}`;
      throw new DataxError(error.code, `${error.message.replace(/\.$/, '')}. ${advice}`);
    }
    await this.save('posting');
    await steps.post('writer').catch(async (error: unknown) => {
      // This failure is reported now, so the next run may simply try again.
      if (error instanceof DataxError && ['SQL', 'SCHEMA'].includes(error.code)) await this.save('loading');
      throw error;
    });
    await this.save('loaded');
    await steps.post('reader');
  }

  /** After this, the next run starts afresh. */
  async finish(): Promise<void> {
    if (this.record.phase === 'finished') return;
    const stored = await this.read();
    const { marks, splits } = stored;
    this.record.written = totalOfMarks(marks, 'written');
    // Before the run is finished, since a crash in between only repeats this.
    await this.memory?.finish(await this.nextState(stored));
    this.record.serial = this.memory?.serial;
    await this.save('finished', removalOf([...marks, ...splits]));
    this.note.finish();
    await this.buffer?.discard();
    await this.steps.run('post', 'writer', () => this.checkpoints.writer.endRun?.());
  }

  /** Takes the lock, and reads what the target has. Without a file channel, one that is down fails the job at once. */
  private async find(): Promise<StoredRun> {
    const { steps, checkpoints, buffer, slot } = this;
    const { identity } = checkpoints;
    const resetsMark = steps.environment.config.resetsMark && !this.isContinued;
    const remembers = steps.reader.remember !== undefined;
    const lock = join(stateFolder(), remembers ? identity.memory.job : identity.localJob, `${slot}.lock`);
    this.unlock = await lockExclusively(lock, 'another copy of this run is under way');
    const memory = (this.memory = remembers ? new ReaderState(identity, resetsMark) : undefined);
    [steps.state, this.record.serial] = [memory?.value, memory?.serial];
    if (memory && memory.value === undefined)
      steps.log.info('The job has no mark, so it reads from the start.');
    this.restarts = !this.isContinued && (checkpoints.plan.restart || this.note.isOvertaken);
    await buffer?.open(this.record, this.restarts, () => this.note.begin());
    const stored = await steps.run('check', 'writer', () => readRun(checkpoints.ledger(), slot));
    try {
      memory?.assertCurrent(resetsMark ? 0 : (stored.record?.value.serial ?? 0), this.restarts);
    } catch (error) {
      await buffer?.discard('it was read from an outdated mark');
      throw error;
    }
    if (await buffer?.reconcile(stored)) this.restarts = true;
    if (buffer?.run) this.record = { ...this.record, id: buffer.run.id, startedAt: buffer.run.startedAt };
    return stored;
  }

  private adopt(earlier: RunRecord, { marks }: StoredRun): void {
    const edited = differences(earlier.fingerprint, this.record.fingerprint);
    if (edited.length > 0) {
      const problem = `the run of ${earlier.startedAt} is unfinished, and the job now differs from it in ${edited.join(', ')}`;
      throw new DataxError('STATE', `${problem}. Undo the change, or ${RESTART}`);
    }
    this.record = { ...this.record, id: earlier.id, startedAt: earlier.startedAt, phase: earlier.phase };
    if (this.isContinued) return;
    const done = marks.filter(({ value }) => value.done).length;
    const progress = `${totalOfMarks(marks, 'written')} record(s) are written, and ${done} of ${marks.length} split(s) done`;
    this.steps.log.info(`Resuming the run of ${earlier.startedAt}: ${progress}.`);
  }

  private async start(stored: StoredRun): Promise<TaskPlan[]> {
    const { steps, checkpoints } = this;
    const { id } = this.record;
    const postponed = await steps.check(true);
    await this.withLedger(() => checkpoints.ledger().open());
    await this.withLedger(() => prune(checkpoints.ledger(), KEEP_FINISHED_DAYS));
    const current = await this.read();
    if (hasProgress(current) && !this.restarts) throw this.takenOver(current);
    if (hasProgress(stored))
      steps.log.info(`The unfinished run of ${stored.record?.value.startedAt} is discarded.`);
    this.revision = current.record?.revision ?? 0;
    await this.save('preparing', removalOf([...current.marks, ...current.splits]));
    this.note.begin();
    await this.memory?.begin();
    await steps.run('prepare', 'writer', () => checkpoints.writer.beginRun?.(id, false));
    await steps.prepare(postponed !== undefined);

    const planned = this.buffer?.run?.splits;
    const splits = planned ? await this.resumeSplits(planned, () => ({ done: false })) : await steps.split();
    return this.store(this.withKeys(await steps.tasksFor(splits)));
  }

  private async store(tasks: TaskPlan[]): Promise<TaskPlan[]> {
    const { slot } = this;
    const { id } = this.record;
    const created = tasks.flatMap((task) => [
      { key: taskKey(slot, 'split', id, task.id), revision: 0, value: this.toStore(task) },
      { key: taskKey(slot, 'mark', id, task.id), revision: 0, value: newMark(task.label) },
    ]);
    await this.save('loading', created);
    return tasks;
  }

  /** A resumed run that knows where its splits end goes on to what has come since, so as not to lag by a run. */
  private async catchUp(): Promise<TaskPlan[]> {
    const { steps } = this;
    const stored = this.memory && (await this.read());
    const earlier = stored?.splits.map(({ value }) => value) ?? [];
    if (!stored || !earlier.some(({ next }) => next !== undefined)) return [];
    await steps.check(false);
    const added = await steps.split(undefined, await this.nextState(stored));
    this.checkpoints.plan.earlierDirty = totalOfMarks(stored.marks, 'dirty');
    return this.store(this.withKeys(await steps.tasksFor([...earlier, ...added])).slice(earlier.length));
  }

  private async nextState(stored: StoredRun): Promise<Json | undefined> {
    const { steps } = this;
    const positions = stored.marks.map(({ value }) => value.position);
    const splits = stored.splits.map(({ value }) => value);
    if (![...positions, ...splits.map(({ next }) => next)].some((known) => known !== undefined))
      return undefined;
    const reader = steps.plugins.reader as Reader;
    return steps.run('remember', 'reader', () =>
      reader.remember?.(positions, { splits, state: steps.state }),
    );
  }

  private async resume({ splits: saved, marks }: StoredRun): Promise<TaskPlan[]> {
    const { steps, checkpoints } = this;
    await this.withLedger(() => checkpoints.ledger().open());
    this.note.begin();
    if (this.record.phase === 'posting' && checkpoints.writer.hasPostSql) {
      await this.save('loading');
      const problem = `all rows of the run of ${this.record.startedAt} are written, but it stopped during postSql`;
      throw new DataxError(
        'STATE',
        `${problem}. See how far that got. The next run repeats postSql, or finishes without it if you remove it from the job`,
      );
    }
    await steps.run('prepare', 'writer', () => checkpoints.writer.beginRun?.(this.record.id, true));
    const isLoaded = marks.every(({ value }) => value.done);
    // With no row left to read, the source may be gone.
    if (isLoaded) await steps.run('check', 'writer', () => steps.plugins.writer.connect?.());
    else await steps.check(false);
    const stored = saved.map(({ value }) => value);
    const splits = isLoaded ? stored : await this.resumeSplits(stored, (id) => marks[id].value);
    const tasks = this.withKeys(await steps.tasksFor(splits)).filter(({ id }) => !marks[id].value.done);
    await this.save(
      'loading',
      tasks.map((task) => ({ ...saved[task.id], value: this.toStore(task) })),
    );
    checkpoints.plan.earlierDirty = totalOfMarks(marks, 'dirty');
    return tasks;
  }

  private async resumeSplits(saved: Split[], progressOf: (id: number) => Progress): Promise<Split[]> {
    const { steps, buffer } = this;
    const splits: Split[] = [];
    for (const [id, split] of saved.entries()) {
      const resumed = buffer?.run
        ? buffer.resolve(id, split, progressOf(id))
        : steps.run('split', 'reader', () => steps.reader.resumeSplit?.(split, progressOf(id)));
      splits.push((await resumed) ?? split);
    }
    return splits;
  }

  /** A file channel's log may turn out not to go on from its mark. Then it is filled again in a further round. */
  private async transfer(first: TaskPlan[]): Promise<Totals | undefined> {
    const { buffer, steps } = this;
    if (!buffer) return first.length > 0 ? this.schedule(first) : undefined;
    let [tasks, stored, idleRounds] = [first, await this.read(), 0];
    for (let totals; ;) {
      if (tasks.length === 0) return totals;
      await buffer.adopt(this.record, stored, tasks);
      totals = await this.schedule(tasks).finally(() => steps.environment.trace.foldTasks());
      const before = totalOfMarks(stored.marks, 'read');
      stored = await this.read();
      if (stored.marks.every(({ value }) => value.done)) return totals;
      if (buffer.sourceError) throw buffer.sourceError;
      idleRounds = totalOfMarks(stored.marks, 'read') > before ? 0 : idleRounds + 1;
      if (idleRounds > MOST_IDLE_ROUNDS)
        throw new DataxError(
          'STALLED',
          `the source was read again ${MOST_IDLE_ROUNDS} times, and the target committed none of it`,
        );
      await buffer.reconcile(stored);
      tasks = await this.resume(stored);
    }
  }

  private withKeys(tasks: TaskPlan[]): TaskPlan[] {
    return tasks.map((task) => ({ ...task, key: taskKey(this.slot, 'mark', this.record.id, task.id) }));
  }

  private toStore({ split, label }: TaskPlan): Split {
    return { ...(this.steps.reader.saveSplit?.(split) ?? split), label };
  }

  private schedule(tasks: TaskPlan[]): Promise<Totals> {
    const { errorLimit, earlierDirty } = this.checkpoints.plan;
    return this.steps.schedule(tasks, (totals) =>
      exceededSoFar(errorLimit, { ...totals, recordsDirty: totals.recordsDirty + earlierDirty }),
    );
  }

  /** The limits hold for the run as a whole, so that running it again cannot meet them. */
  private async checkLimits(totals?: Totals): Promise<void> {
    const { marks } = await this.read();
    const counts = { recordsRead: totalOfMarks(marks, 'read'), recordsDirty: totalOfMarks(marks, 'dirty') };
    const exceeded = exceededAtEnd(this.checkpoints.plan.errorLimit, { ...totals, ...counts });
    if (exceeded) throw exceeded;
    checkMinRecords(this.steps.environment.config.setting, totalOfMarks(marks, 'written'));
  }

  /** Moves the run to a phase. It fails if another process has written the record since. */
  private async save(phase: RunRecord['phase'], others: LedgerChange[] = []): Promise<void> {
    const value = (this.record = { ...this.record, phase });
    const finishedAt = phase === 'finished' ? Date.now() : undefined;
    const change = { key: recordKey(this.slot), revision: this.revision++, value, finishedAt };
    if (await this.withLedger(() => this.checkpoints.ledger().change([change, ...others]))) return;
    // An attempt whose reply was lost may have made the change.
    const stored = await this.read();
    if (stored.record?.revision !== this.revision || stored.record.value.by !== value.by)
      throw this.takenOver(stored);
  }

  private takenOver({ record }: StoredRun): DataxError {
    return new DataxError(
      'BUSY',
      `another copy of this run is under way: ${record?.value.owner ?? 'unknown'}`,
    );
  }

  private read(): Promise<StoredRun> {
    return this.withLedger(() => readRun(this.checkpoints.ledger(), this.slot));
  }

  private withLedger<T>(work: () => Promise<T>): Promise<T> {
    this.backoff.reset();
    return this.steps.run('checkpoint', 'writer', () => this.backoff.retry(work));
  }
}

function removalOf(entries: LedgerChange[]): LedgerChange[] {
  return entries.map(({ key, revision }) => ({ key, revision }));
}
