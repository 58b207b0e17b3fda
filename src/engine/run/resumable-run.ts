import { join } from 'node:path';
import { differences } from '../../progress/identity.js';
import { ReaderState } from '../../progress/reader-state.js';
import { RunNote } from '../../progress/run-note.js';
import type { JobCheckpoints } from '../../progress/set-up.js';
import {
  hasProgress,
  readRun,
  totalOfMarks,
  type RunRecord,
  type StoredRun,
} from '../../progress/stored-run.js';
import { DataxError } from '../../errors.js';
import type { RunBuffer } from '../../file-channel/job/run-buffer.js';
import type { Json } from '../../json.js';
import type { Totals } from '../../report/task-stats.js';
import type { Progress } from '../../sdk/plugin/checkpoints.js';
import type { Reader, Split } from '../../sdk/plugin/contract.js';
import { schedule } from '../steps/schedule.js';
import type { Steps } from '../steps/steps.js';
import { lockExclusively } from '../../storage/os-lock.js';
import { stateFolder } from '../../storage/state-folder.js';
import type { TaskPlan } from '../task/plan.js';
import { checkMinRecords, exceededAtEnd, exceededSoFar } from '../task/record-limits.js';
import { endReading } from './end-reading.js';
import { RunLedger, takenOver } from './run-ledger.js';

const MOST_IDLE_ROUNDS = 5;
const FINAL_CHECKS = ['DIRTY_LIMIT', 'MIN_RECORDS', 'VERIFY'];
const RESTART = 'run with --restart, which discards the progress but not the rows that were written';

/** Continues the unfinished run in this job's slot, or starts one that can be continued. */
export class ResumableRun {
  unlock = (): void => {};
  private readonly ledger: RunLedger;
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
    this.ledger = new RunLedger(steps, checkpoints);
    this.isContinued = steps.environment.trace.content <= (steps.environment.remote?.after?.content ?? -1);
    this.note = new RunNote(checkpoints.identity);
  }

  /** Everything up to and including `post`. */
  async load(): Promise<void> {
    const { steps, ledger } = this;
    const stored = await this.find();
    const { run, trace } = steps.environment;
    const hasBegun = this.isContinued || (hasProgress(stored) && !this.restarts);
    const earlier = hasBegun ? stored.record?.value : undefined;
    const after = steps.remoteWork;
    if (
      this.isContinued &&
      (!earlier || earlier.phase === 'finished' || (after && earlier.id !== run.current?.id))
    )
      throw takenOver(stored);
    ledger.revision = stored.record?.revision ?? 0;
    if (earlier) this.adopt(earlier, stored);
    // Entries finish from the last to the first, and a crash may have come in between.
    if (
      stored.record?.value.phase === 'finished' &&
      run.resumedFrom &&
      stored.record.value.startedAt >= run.resumedFrom
    )
      return void (ledger.record = stored.record.value);
    if (trace.content === 0 && !this.isContinued) run.resumedFrom = earlier?.startedAt;
    if (earlier?.phase === 'loaded') return ledger.save('loaded');

    const isPosting = earlier?.phase === 'posting';
    const current = (run.current = (after && run.current) ?? {
      id: ledger.record.id,
      isResumed: earlier !== undefined,
      mayLag: earlier !== undefined && !isPosting && !this.buffer,
    });
    const tasks = earlier ? await this.resume(stored) : await this.start(stored);
    let totals = (await this.transfer(tasks)) ?? after;
    if (current.mayLag) {
      current.mayLag = false;
      totals = (await this.transfer(await this.catchUp())) ?? totals;
    }
    this.buffer?.reportLosses();
    try {
      await this.checkLimits(totals);
      await endReading(steps, !isPosting);
    } catch (error) {
      if (!(current.isResumed && error instanceof DataxError && FINAL_CHECKS.includes(error.code)))
        throw error;
      const advice = `The counts are of the run of ${ledger.record.startedAt}. Change the ${error.code === 'VERIFY' ? 'target' : 'limit'}, or ${RESTART}`;
      throw new DataxError(error.code, `${error.message.replace(/\.$/, '')}. ${advice}`);
    }
    await ledger.save('posting');
    await steps.post('writer').catch(async (error: unknown) => {
      // This failure is reported now, so the next run may simply try again.
      if (error instanceof DataxError && ['SQL', 'SCHEMA'].includes(error.code)) await ledger.save('loading');
      throw error;
    });
    await ledger.save('loaded');
    await steps.post('reader');
  }

  /** After this, the next run starts afresh. */
  async finish(): Promise<void> {
    const { ledger } = this;
    if (ledger.record.phase === 'finished') return;
    const stored = await ledger.read();
    ledger.record.written = totalOfMarks(stored.marks, 'written');
    // Before the run is finished, since a crash in between only repeats this.
    await this.memory?.finish(await this.nextState(stored));
    ledger.record.serial = this.memory?.serial;
    await ledger.clear('finished', stored);
    this.note.finish();
    await this.buffer?.discard();
    await this.steps.run('post', 'writer', () => this.checkpoints.writer.endRun?.());
  }

  /** Takes the lock, and reads what the target has. Without a file channel, one that is down fails the job at once. */
  private async find(): Promise<StoredRun> {
    const { steps, checkpoints, buffer, ledger } = this;
    const { identity } = checkpoints;
    const resetsMark = steps.environment.config.resetsMark && !this.isContinued;
    const remembers = steps.reader.remember !== undefined;
    const lock = join(
      stateFolder(),
      remembers ? identity.memory.job : identity.localJob,
      `${identity.slot}.lock`,
    );
    this.unlock = await lockExclusively(lock, 'another copy of this run is under way');
    const memory = (this.memory = remembers ? new ReaderState(identity, resetsMark) : undefined);
    [steps.state, ledger.record.serial] = [memory?.value, memory?.serial];
    if (memory && memory.value === undefined)
      steps.log.info('The job has no mark, so it reads from the start.');
    this.restarts = !this.isContinued && (checkpoints.plan.restart || this.note.isOvertaken);
    await buffer?.open(ledger.record, this.restarts, () => this.note.begin());
    const stored = await steps.run('check', 'writer', () => readRun(checkpoints));
    try {
      memory?.assertCurrent(resetsMark ? 0 : (stored.record?.value.serial ?? 0), this.restarts);
    } catch (error) {
      await buffer?.discard('it was read from an outdated mark');
      throw error;
    }
    if (await buffer?.reconcile(stored)) this.restarts = true;
    if (buffer?.run) ledger.record = { ...ledger.record, id: buffer.run.id, startedAt: buffer.run.startedAt };
    return stored;
  }

  private adopt(earlier: RunRecord, { marks }: StoredRun): void {
    const { ledger } = this;
    const edited = differences(earlier.fingerprint, ledger.record.fingerprint);
    if (edited.length > 0) {
      const problem = `the run of ${earlier.startedAt} is unfinished, and the job now differs from it in ${edited.join(', ')}`;
      throw new DataxError('STATE', `${problem}. Undo the change, or ${RESTART}`);
    }
    ledger.record = { ...ledger.record, id: earlier.id, startedAt: earlier.startedAt, phase: earlier.phase };
    if (this.isContinued) return;
    const done = marks.filter(({ value }) => value.done).length;
    const progress = `${totalOfMarks(marks, 'written')} record(s) are written, and ${done} of ${marks.length} split(s) done`;
    this.steps.log.info(`Resuming the run of ${earlier.startedAt}: ${progress}.`);
  }

  private async start(stored: StoredRun): Promise<TaskPlan[]> {
    const { steps, checkpoints, ledger } = this;
    const { id } = ledger.record;
    const postponed = await steps.check(true);
    await ledger.open();
    await ledger.prune();
    const current = await ledger.read();
    if (hasProgress(current) && !this.restarts) throw takenOver(current);
    if (hasProgress(stored))
      steps.log.info(`The unfinished run of ${stored.record?.value.startedAt} is discarded.`);
    ledger.revision = current.record?.revision ?? 0;
    await ledger.clear('preparing', current);
    this.note.begin();
    await this.memory?.begin();
    await steps.run('prepare', 'writer', () => checkpoints.writer.beginRun?.(id, false));
    await steps.prepare(postponed !== undefined);

    const planned = this.buffer?.run?.splits;
    const splits = planned ? await this.resumeSplits(planned, () => ({ done: false })) : await steps.split();
    return ledger.add(ledger.withKeys(await steps.tasksFor(splits)));
  }

  /** A resumed run that knows where its splits end goes on to what has come since, so as not to lag by a run. */
  private async catchUp(): Promise<TaskPlan[]> {
    const { steps, ledger } = this;
    const stored = this.memory && (await ledger.read());
    const earlier = stored?.splits.map(({ value }) => value) ?? [];
    if (!stored || !earlier.some(({ next }) => next !== undefined)) return [];
    await steps.check(false);
    const added = await steps.split(undefined, await this.nextState(stored));
    this.checkpoints.plan.earlierDirty = totalOfMarks(stored.marks, 'dirty');
    return ledger.add(ledger.withKeys(await steps.tasksFor([...earlier, ...added])).slice(earlier.length));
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
    const { steps, checkpoints, ledger } = this;
    await ledger.open();
    this.note.begin();
    if (ledger.record.phase === 'posting' && checkpoints.writer.hasPostSql) {
      await ledger.save('loading');
      const problem = `all rows of the run of ${ledger.record.startedAt} are written, but it stopped during postSql`;
      throw new DataxError(
        'STATE',
        `${problem}. See how far that got. The next run repeats postSql, or finishes without it if you remove it from the job`,
      );
    }
    await steps.run('prepare', 'writer', () => checkpoints.writer.beginRun?.(ledger.record.id, true));
    const isLoaded = marks.every(({ value }) => value.done);
    // With no row left to read, the source may be gone.
    if (isLoaded) await steps.run('check', 'writer', () => steps.plugins.writer.connect?.());
    else await steps.check(false);
    const stored = saved.map(({ value }) => value);
    const splits = isLoaded ? stored : await this.resumeSplits(stored, (id) => marks[id].value);
    const tasks = ledger.withKeys(await steps.tasksFor(splits)).filter(({ id }) => !marks[id].value.done);
    await ledger.update(tasks, saved);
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
    const { buffer, steps, ledger } = this;
    if (!buffer) return first.length > 0 ? this.schedule(first) : undefined;
    let [tasks, stored, idleRounds] = [first, await ledger.read(), 0];
    for (let totals; ;) {
      if (tasks.length === 0) return totals;
      await buffer.adopt(ledger.record, stored, tasks);
      totals = await this.schedule(tasks).finally(() => steps.environment.trace.foldTasks());
      const before = totalOfMarks(stored.marks, 'read');
      stored = await ledger.read();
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

  private async schedule(tasks: TaskPlan[]): Promise<Totals> {
    const { errorLimit, earlierDirty } = this.checkpoints.plan;
    try {
      return await schedule(this.steps, tasks, (totals) =>
        exceededSoFar(errorLimit, { ...totals, recordsDirty: totals.recordsDirty + earlierDirty }),
      );
    } catch (error) {
      // Until its next commit, a process that was taken over takes the other's rows for duplicates.
      if (error instanceof DataxError && error.code === 'DIRTY_LIMIT') await this.ledger.assertOwn();
      throw error;
    }
  }

  /** The limits hold for the run as a whole, so that running it again cannot meet them. */
  private async checkLimits(totals?: Totals): Promise<void> {
    const { marks } = await this.ledger.read();
    const counts = { recordsRead: totalOfMarks(marks, 'read'), recordsDirty: totalOfMarks(marks, 'dirty') };
    const exceeded = exceededAtEnd(this.checkpoints.plan.errorLimit, { ...totals, ...counts });
    if (exceeded) throw exceeded;
    checkMinRecords(this.steps.environment.config.setting, totalOfMarks(marks, 'written'));
  }
}
