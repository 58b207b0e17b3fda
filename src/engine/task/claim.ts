import { DataxError } from '../../errors.js';
import { hashOf } from '../../hash.js';
import { newCheckpoint, SOURCE_SPLIT } from '../../progress/checkpoint.js';
import type { PlacedRejection } from '../../report/task-stats.js';
import type { Checkpoint } from '../../sdk/plugin/checkpoints.js';
import type { OpenSplit } from '../../sdk/plugin/source.js';
import type { LedgerChange } from '../../storage/ledger.js';
import type { DirtyRow } from './dirty-rows.js';
import type { TaskEnvironment } from './environment.js';
import type { DirtyCounts } from './record-limits.js';

// More dirty rows are reported at once, at the price of reporting them again if their commit fails.
const MOST_HELD_ROWS = 10_000;

/** Another process has claimed one of a task's splits. */
export class Fenced extends DataxError {
  constructor() {
    super('BUSY', 'another process has taken this work over');
  }
}

/** One task's hold on a split: its checkpoint as committed, and the draft that the next commit stores. */
export class Claim {
  readonly key: string;
  checkpoint: Checkpoint;
  /** The revision that the next compare-and-set expects. It is 0 until the split is claimed. */
  revision = 0;
  draft: Checkpoint;
  /** False while rows are written that the draft's position does not cover. */
  isAtPosition = true;
  /** The draft has the last rows that this run reads of the split. */
  hasEnded = false;
  /** The split needs no further attempt, whether or not it is done. */
  isClosed = false;
  /** Why the split cannot be loaded. */
  failure?: DataxError;
  /** The dirty records that were committed before this task. */
  earlierDirty = 0;
  private firstDirty?: PlacedRejection;
  private held: DirtyRow[] = [];

  constructor(
    readonly split: OpenSplit,
    private readonly environment: TaskEnvironment,
  ) {
    this.key = environment.task.key ?? SOURCE_SPLIT + hashOf(split.name, 32);
    this.checkpoint = this.draft = newCheckpoint(split.name);
  }

  get isOpen(): boolean {
    return !this.checkpoint.done && !this.failure && !this.isClosed;
  }

  get counts(): DirtyCounts {
    return { recordsRead: this.draft.read, recordsDirty: this.draft.dirty, firstDirty: this.firstDirty };
  }

  /** Takes up a checkpoint that others have written, of which nothing counts as this task's work. */
  start(checkpoint: Checkpoint, revision: number): void {
    this.rollBack();
    this.checkpoint = this.draft = checkpoint;
    this.revision = revision;
    this.earlierDirty = checkpoint.dirty;
  }

  /** The reader's side counts these, and the writer's side those of `addWritten`. A commit needs them to add up. */
  addRead(rows: number): void {
    this.setDraft({ ...this.draft, read: this.draft.read + rows });
  }

  addWritten(rows: number, dropped: number, bytes: number): void {
    const { draft } = this;
    this.setDraft({
      ...draft,
      written: draft.written + rows,
      bytes: (draft.bytes ?? 0) + bytes,
      ...(dropped > 0 && { dropped: (draft.dropped ?? 0) + dropped }),
    });
  }

  /** The target has these rows, though the attempt has failed before their turn. Some may be counted as read already. */
  addWrittenAhead(rows: number): void {
    if (rows === 0) return;
    const { read, written, dirty, dropped = 0 } = this.draft;
    this.addRead(Math.max(0, written + rows + dirty + dropped - read));
    this.addWritten(rows, 0, 0);
  }

  /** A row that the writer rejects has been counted as read before. */
  addDirty(row: DirtyRow): void {
    const { stats, progress } = this.environment;
    const { read, dirty } = this.draft;
    this.setDraft({ ...this.draft, read: read + Number(row.side === 'reader'), dirty: dirty + 1 });
    this.firstDirty ??= row.rejection;
    stats.firstDirty ??= row.rejection;
    // Dirty rows wait for their commit, since an attempt that goes back to the checkpoint meets them again.
    if (this.held.push(row) > (progress.resumesTasks ? MOST_HELD_ROWS : 0)) this.reportDirty();
  }

  reportDirty(): void {
    for (const row of this.held.splice(0)) this.environment.dirtyRows.report(row);
  }

  /** Compares the reader's side's count of rows with the writer's side's own. Nothing may be committed after a difference. */
  assertBalanced(): void {
    const { read, written, dirty, dropped = 0 } = this.draft;
    if (read === written + dirty + dropped) return;
    const counts = `${read} row(s) were read, but ${written} were written, ${dirty} dirty and ${dropped} dropped`;
    throw new DataxError(
      'INTERNAL',
      `the rows do not add up: ${counts}. This is a bug in datax-ts or in a plugin`,
    );
  }

  /** A source's checkpoint may be pruned once it is done, and also without rows, in case its split never comes back. */
  changeTo(value: Checkpoint, revision = this.revision): LedgerChange & { value: Checkpoint } {
    const mayBePruned = this.environment.progress.source && (value.done || value.position === undefined);
    return { key: this.key, revision, value, finishedAt: mayBePruned ? Date.now() : undefined };
  }

  committed(checkpoint: Checkpoint, revision: number): void {
    if (this.environment.progress.resumesTasks) this.countWritten(this.checkpoint, checkpoint);
    this.checkpoint = checkpoint;
    this.revision = revision;
  }

  /** Gives the split up unread. */
  leave(): void {
    this.rollBack();
    this.isClosed = true;
  }

  /** Forgets what has happened since the last commit. */
  rollBack(): void {
    this.setDraft(this.checkpoint);
    this.held = [];
    this.isAtPosition = true;
    this.hasEnded = false;
  }

  private setDraft(draft: Checkpoint): void {
    const { stats, progress } = this.environment;
    stats.recordsRead += draft.read - this.draft.read;
    stats.recordsDirty += draft.dirty - this.draft.dirty;
    stats.bytes += (draft.bytes ?? 0) - (this.draft.bytes ?? 0);
    // A writer that is not under checkpoints delivers rows as it gets them.
    if (!progress.resumesTasks) this.countWritten(this.draft, draft);
    this.draft = draft;
  }

  private countWritten(before: Checkpoint, after: Checkpoint): void {
    const { stats } = this.environment;
    stats.recordsWritten += after.written - before.written;
    stats.recordsDropped += (after.dropped ?? 0) - (before.dropped ?? 0);
  }
}
