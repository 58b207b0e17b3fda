import { newMark, type Mark } from '../../../progress/mark.js';
import type { DataxError } from '../../../errors.js';
import type { PlacedRejection, TaskStats } from '../../../report/task-stats.js';
import type { LedgerChange } from '../../../storage/ledger.js';
import { assertBalanced } from '../balance.js';
import type { DirtyRow, DirtyRows } from '../dirty-rows.js';
import type { DirtyCounts } from '../record-limits.js';
import type { Source } from './source.js';

// More are reported at once, at the price of reporting them again if their commit fails.
const MOST_HELD_ROWS = 10_000;

/** One task's hold on a split or file: its mark as committed, and as it will be at the next commit. */
export class Claim {
  mark: Mark;
  /** 0 until it is claimed. */
  revision = 0;
  draft: Mark;
  /** False while rows are written that the draft's position does not cover. */
  isAtPosition = true;
  /** Why it cannot be loaded. */
  failure?: DataxError;
  /** The dirty records that were committed before this task. */
  earlierDirty = 0;
  private firstDirty?: PlacedRejection;
  private held: DirtyRow[] = [];

  constructor(
    readonly key: string,
    label: string,
    readonly source: Source,
    private readonly stats: TaskStats,
    private readonly dirtyRows: DirtyRows,
  ) {
    this.mark = this.draft = newMark(label);
  }

  get counts(): DirtyCounts {
    return { recordsRead: this.draft.read, recordsDirty: this.draft.dirty, firstDirty: this.firstDirty };
  }

  /** Takes up a mark that others have written, of which nothing counts as this task's work. */
  start(mark: Mark, revision: number): void {
    this.rollBack();
    this.mark = this.draft = mark;
    this.revision = revision;
    this.earlierDirty = mark.dirty;
  }

  /** Goes back to this claim's own mark as the ledger has it. A commit whose reply was lost may have moved it. */
  recover(mark: Mark, revision: number): void {
    this.committed(mark, revision);
    this.rollBack();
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

  /** A row that the writer rejects has been counted as read before. */
  addDirty(row: DirtyRow): void {
    const { read, dirty } = this.draft;
    this.setDraft({ ...this.draft, read: read + Number(row.side === 'reader'), dirty: dirty + 1 });
    this.firstDirty ??= row.rejection;
    this.stats.firstDirty ??= row.rejection;
    if (this.held.push(row) > MOST_HELD_ROWS) this.reportDirty();
  }

  reportDirty(): void {
    for (const row of this.held.splice(0)) this.dirtyRows.report(row);
  }

  /** The change that commits the draft. */
  toChange(): LedgerChange & { value: Mark } {
    assertBalanced(this.draft.read, { dropped: 0, ...this.draft });
    this.reportDirty();
    const isHistory = this.draft.done && this.source.parcel !== undefined;
    return {
      key: this.key,
      revision: this.revision,
      value: this.draft,
      finishedAt: isHistory ? Date.now() : undefined,
    };
  }

  committed(mark: Mark, revision: number): void {
    this.stats.recordsWritten += mark.written - this.mark.written;
    this.stats.recordsDropped += (mark.dropped ?? 0) - (this.mark.dropped ?? 0);
    this.mark = mark;
    this.revision = revision;
  }

  private rollBack(): void {
    this.setDraft(this.mark);
    this.held = [];
    this.isAtPosition = true;
  }

  private setDraft(draft: Mark): void {
    this.stats.recordsRead += draft.read - this.draft.read;
    this.stats.recordsDirty += draft.dirty - this.draft.dirty;
    this.stats.bytes += (draft.bytes ?? 0) - (this.draft.bytes ?? 0);
    this.draft = draft;
  }
}
