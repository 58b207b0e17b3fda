import { hashOf } from '../../hash.js';
import { describeDirty, type DirtyRecord } from '../../report/dirty-record.js';
import type { PlacedRejection, TaskStats } from '../../report/task-stats.js';
import type { Side } from '../../loader/catalog.js';
import type { Batch } from '../../record/batch.js';
import { ColumnSettings } from '../../record/column-settings.js';
import type { Rejection } from '../../record/convert.js';
import { DirtyFile } from './dirty-file.js';
import type { GroupEnvironment } from './plan.js';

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
  private logged = { reader: 0, writer: 0 };
  private readonly file?: DirtyFile;
  /** By a line's hash: how often the file has it, and this attempt. Attempts may meet equal rows, in any order. */
  private readonly inFile = new Map<string, number>();
  private readonly inAttempt = new Map<string, number>();

  constructor(
    private readonly stats: TaskStats,
    private readonly environment: GroupEnvironment,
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

  /** Runs when the task reads its split again from the start. */
  startOver(): void {
    Object.assign(this.stats, {
      bytesDirty: 0,
      firstDirty: undefined,
      transformed: undefined,
      position: undefined,
    });
    this.logged = { reader: 0, writer: 0 };
    this.inAttempt.clear();
  }

  /** A task that may start over lists a row only if no earlier attempt has. */
  private list(line: string): void {
    const { plan, progress } = this.environment;
    if (progress.resumesTasks || plan.core.container.task.failOver.maxRetryTimes <= 1)
      return this.file?.add(line);
    const hash = hashOf(line, 32);
    const count = (this.inAttempt.get(hash) ?? 0) + 1;
    this.inAttempt.set(hash, count);
    if (count <= (this.inFile.get(hash) ?? 0)) return;
    this.file?.add(line);
    this.inFile.set(hash, count);
  }

  private logs(side: Side): boolean {
    const { maxDirtyNumber } = this.environment.plan.core.statistics.collector.plugin;
    return this.logged[side] < maxDirtyNumber || maxDirtyNumber < 0;
  }
}
