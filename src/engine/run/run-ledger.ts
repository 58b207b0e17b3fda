import { randomBytes } from 'node:crypto';
import { newMark } from '../../progress/mark.js';
import { prune } from '../../progress/prune.js';
import type { JobCheckpoints } from '../../progress/set-up.js';
import { readRun, recordKey, taskKey, type RunRecord, type StoredRun } from '../../progress/stored-run.js';
import { DataxError } from '../../errors.js';
import type { Split } from '../../sdk/plugin/contract.js';
import type { Steps } from '../steps/steps.js';
import type { LedgerChange } from '../../storage/ledger.js';
import { describeProcess, newOwner } from '../../storage/owner.js';
import type { TaskPlan } from '../task/plan.js';

const KEEP_FINISHED_DAYS = 30;

/** One run's entries in the ledger. Each change rewrites its record, and so fails if another process has done that. */
export class RunLedger {
  record: RunRecord;
  /** That of the stored record which the next change replaces. */
  revision = 0;

  constructor(
    private readonly steps: Steps,
    private readonly checkpoints: JobCheckpoints,
  ) {
    this.record = {
      id: randomBytes(4).toString('hex'),
      phase: 'preparing',
      startedAt: steps.environment.trace.startedAt.toISOString(),
      by: newOwner(),
      owner: describeProcess(),
      fingerprint: checkpoints.identity.fingerprint,
    };
  }

  open(): Promise<void> {
    return this.persist(() => this.checkpoints.ledger().open());
  }

  prune(): Promise<void> {
    return this.persist(() => prune(this.checkpoints.ledger(), KEEP_FINISHED_DAYS));
  }

  read(): Promise<StoredRun> {
    return this.persist(() => readRun(this.checkpoints));
  }

  /** Gives each task the key of its mark. */
  withKeys(tasks: TaskPlan[]): TaskPlan[] {
    return tasks.map((task) => ({ ...task, key: this.keyOf('mark', task) }));
  }

  /** Stores the splits of new tasks, each with a mark at its start. */
  async add(tasks: TaskPlan[]): Promise<TaskPlan[]> {
    const created = tasks.flatMap((task) => [
      { key: this.keyOf('split', task), revision: 0, value: this.toStore(task) },
      { key: this.keyOf('mark', task), revision: 0, value: newMark(task.label) },
    ]);
    await this.save('loading', created);
    return tasks;
  }

  /** Stores the splits of resumed tasks in place of the saved ones. */
  update(tasks: TaskPlan[], saved: StoredRun['splits']): Promise<void> {
    return this.save(
      'loading',
      tasks.map((task) => ({ ...saved[task.id], value: this.toStore(task) })),
    );
  }

  /** Moves the run to a phase in which it has no splits and marks. */
  clear(phase: 'preparing' | 'finished', { marks, splits }: StoredRun): Promise<void> {
    return this.save(
      phase,
      [...marks, ...splits].map(({ key, revision }) => ({ key, revision })),
    );
  }

  async save(phase: RunRecord['phase'], others: LedgerChange[] = []): Promise<void> {
    const { checkpoints } = this;
    const value = (this.record = { ...this.record, phase });
    const finishedAt = phase === 'finished' ? Date.now() : undefined;
    const change = {
      key: recordKey(checkpoints.identity.slot),
      revision: this.revision++,
      value,
      finishedAt,
    };
    // An attempt whose reply was lost may have made the change.
    if (!(await this.persist(() => checkpoints.ledger().change([change, ...others])))) await this.assertOwn();
  }

  /** Fails unless the stored record is the last that this process saved. */
  async assertOwn(): Promise<void> {
    const stored = await this.read();
    if (stored.record?.revision !== this.revision || stored.record.value.by !== this.record.by)
      throw takenOver(stored);
  }

  private keyOf(kind: 'split' | 'mark', task: TaskPlan): string {
    return taskKey(this.checkpoints.identity.slot, kind, this.record.id, task.id);
  }

  private toStore({ split, label }: TaskPlan): Split {
    return { ...(this.steps.reader.saveSplit?.(split) ?? split), label };
  }

  private persist<T>(work: () => Promise<T>): Promise<T> {
    return this.steps.persist('checkpoint', work);
  }
}

export function takenOver({ record }: StoredRun): DataxError {
  return new DataxError('BUSY', `another copy of this run is under way: ${record?.value.owner ?? 'unknown'}`);
}
