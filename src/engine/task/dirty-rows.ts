import { describeDirty, type DirtyRecord } from '../../report/dirty-record.js';
import type { PlacedRejection, TaskStats } from '../../report/task-stats.js';
import type { Side } from '../../loader/catalog.js';
import type { Batch } from '../../record/batch.js';
import { ColumnSettings } from '../../record/column-settings.js';
import type { Rejection } from '../../record/convert.js';
import { DirtyFile } from './dirty-file.js';
import type { EarlierLines } from './earlier-lines.js';
import type { TaskEnvironment } from './environment.js';

/** A dirty row that no longer needs its batch. */
export interface DirtyRow {
  side: Side;
  bytes: number;
  rejection: PlacedRejection;
  /** For the log, unless that has had enough. */
  record?: DirtyRecord;
  /** For the dirty file. */
  line?: string;
}

/** Takes one task's dirty rows to the log and the dirty file. */
export class DirtyRows {
  private readonly logged = { reader: 0, writer: 0 };
  private readonly file?: DirtyFile;

  constructor(
    private readonly stats: TaskStats,
    private readonly environment: TaskEnvironment,
    private readonly earlier?: EarlierLines,
  ) {
    const { dirtyFile, column } = environment.plan;
    // A zone that the job names holds for its target too.
    const isDefaultZone = dirtyFile && column.timeZone === undefined;
    const zone = isDefaultZone ? new ColumnSettings(column, () => {}).zone : undefined;
    this.file = dirtyFile && new DirtyFile(dirtyFile, zone);
  }

  describe(side: Side, batch: Batch, row: number, rejection: Rejection): DirtyRow {
    return {
      side,
      bytes: batch.byteSize(row, row + 1),
      rejection: { ...rejection, origin: batch.origin?.(row) },
      record: this.logs(side) ? describeDirty(side, batch, row, rejection) : undefined,
      line: this.file?.lineFor(side, this.stats.label, batch, row, rejection),
    };
  }

  report({ side, bytes, rejection, record, line }: DirtyRow): void {
    const { stats, environment } = this;
    stats.bytesDirty += bytes;
    stats.firstDirty ??= rejection;
    if (line !== undefined) this.list(line);
    if (!record || !this.logs(side)) return;
    this.logged[side]++;
    const thread = `${environment.plan.jobId}-${stats.group}-${stats.id}-${side}`;
    environment.emit({ type: 'dirty', thread, record });
  }

  /** Makes the rows reported so far durable. */
  sync(): void {
    this.file?.close();
  }

  private list(line: string): void {
    const add = (): void => this.file?.add(line);
    if (this.earlier) this.earlier.addOnce(line, add);
    else add();
  }

  private logs(side: Side): boolean {
    const { maxDirtyNumber } = this.environment.plan.core.statistics.collector.plugin;
    return this.logged[side] < maxDirtyNumber || maxDirtyNumber < 0;
  }
}
