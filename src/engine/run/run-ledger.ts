import { randomBytes } from 'node:crypto';
import { DataxError } from '../../errors.js';
import { newCheckpoint, prune } from '../../progress/checkpoint.js';
import type { StoredState } from '../../progress/reader-state.js';
import { readRun, recordKey, removalOf, stateKey, taskKey, totalOfRun } from '../../progress/stored-run.js';
import type { Phase, RunRecord, StoredRun } from '../../progress/stored-run.js';
import type { Split } from '../../sdk/plugin/contract.js';
import type { Ledger, LedgerChange } from '../../storage/ledger.js';
import { describeProcess, newOwner } from '../../storage/owner.js';
import type { Steps } from '../steps/steps.js';
import type { TaskPlan } from '../task/plan.js';

/** One run's entries in the ledger. Each change rewrites its record, and so fails if another process has done that. */
export class RunLedger {
  record: RunRecord;
  /** The revision of the record that the next compare-and-set expects. */
  revision = 0;
  /** The dirty records that the run had committed when it was last read. */
  dirty = 0;

  constructor(private readonly steps: Steps) {
    this.record = {
      id: randomBytes(4).toString('hex'),
      phase: 'preparing',
      startedAt: steps.environment.trace.startedAt.toISOString(),
      by: newOwner(),
      owner: describeProcess(),
      fingerprint: steps.identity.fingerprint,
      isUnasked: steps.progress.plan.isAsked ? undefined : true,
      date: steps.environment.config.date,
    };
  }

  open(): Promise<void> {
    return this.persist((ledger) => ledger.open());
  }

  prune(): Promise<void> {
    return this.persist(prune);
  }

  async read(): Promise<StoredRun> {
    const stored = await this.persist((ledger) => readRun(ledger, this.steps.runKey));
    this.dirty = totalOfRun(stored, 'dirty');
    return stored;
  }

  /** Stores the splits of new tasks, each with a checkpoint at its start. Returns the tasks with their keys. */
  async add(tasks: TaskPlan[]): Promise<TaskPlan[]> {
    const created = tasks.flatMap((task) => [
      { key: this.keyOf('split', task), revision: 0, value: this.toStore(task) },
      { key: this.keyOf('mark', task), revision: 0, value: newCheckpoint(task.label) },
    ]);
    await this.save('loading', created);
    return this.withKeys(tasks);
  }

  /** Stores the splits of resumed tasks in place of the saved ones. Returns the tasks with their keys. */
  async update(tasks: TaskPlan[], stored: StoredRun): Promise<TaskPlan[]> {
    const { splits } = stored;
    this.dirty = totalOfRun(stored, 'dirty');
    await this.save(
      'loading',
      tasks.map((task) => ({ ...splits[task.id], value: this.toStore(task) })),
    );
    return this.withKeys(
      tasks.map((task) => ({ ...task, earlierRows: stored.checkpoints[task.id].value.read })),
    );
  }

  /** Moves the run to a phase in which it has no splits and checkpoints, and with it the reader's state. */
  async clear(phase: 'preparing' | 'finished', stored: StoredRun, state?: StoredState): Promise<void> {
    const changes = [...stored.checkpoints, ...stored.splits].map(removalOf);
    if (state) {
      changes.push({
        key: stateKey(this.steps.runKey),
        revision: stored.state?.revision ?? 0,
        value: state,
      });
      this.record.serial = state.serial;
    }
    this.dirty = 0;
    await this.save(phase, changes);
  }

  async save(phase: Phase, others: LedgerChange[] = []): Promise<void> {
    const value = (this.record = { ...this.record, phase });
    const finishedAt = phase === 'finished' ? Date.now() : undefined;
    const change = { key: recordKey(this.steps.runKey), revision: this.revision++, value, finishedAt };
    // An attempt whose reply was lost may have made the change.
    if (!(await this.persist((ledger) => ledger.change([change, ...others])))) await this.assertOwn();
  }

  /** Fails unless the stored record is the last that this process saved. */
  async assertOwn(): Promise<void> {
    const stored = await this.read();
    if (stored.record?.revision !== this.revision || stored.record.value.by !== this.record.by)
      throw takenOver(stored);
  }

  private withKeys(tasks: TaskPlan[]): TaskPlan[] {
    return tasks.map((task) => ({ ...task, key: this.keyOf('mark', task) }));
  }

  private keyOf(kind: 'split' | 'mark', task: TaskPlan): string {
    return taskKey(this.steps.runKey, kind, this.record.id, task.id);
  }

  private toStore({ split, label }: TaskPlan): Split {
    return { ...(this.steps.plugins.reader.saveSplit?.(split) ?? split), label };
  }

  private persist<T>(work: (ledger: Ledger) => Promise<T>): Promise<T> {
    const { steps } = this;
    const ledger = steps.progress.ledger();
    return steps.progress.resumesTasks ? steps.persist('checkpoint', () => work(ledger)) : work(ledger);
  }
}

export function takenOver({ record }: StoredRun): DataxError {
  return new DataxError('BUSY', `another copy of this run is under way: ${record?.value.owner ?? 'unknown'}`);
}
