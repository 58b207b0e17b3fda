import {
  convertBatch,
  secondsOf,
  type Batch,
  type ColumnRules,
  type Rejection,
  type Rule,
} from 'datax-ts/plugin';
import { withSeconds, type TimeZone } from 'datax-ts/sql';
import { isRepeated } from '../session-zone.js';
import type { TargetColumn, WrittenColumn } from './target-table.js';

/** Consecutive rows, ready to be sent. */
export interface Run {
  batch: Batch;
  /** For a row of `batch`, its index in the reader's batch. */
  sourceRow(row: number): number;
  /** Its TIMESTAMP values are at this offset, to which the session must be set. */
  pinnedOffset?: number;
}

/** How the rows of one schema go into one table. */
export class RowPlan {
  readonly columns: WrittenColumn[];

  constructor(
    private readonly targets: TargetColumn[],
    written: WrittenColumn[],
    private readonly rules: ColumnRules[],
  ) {
    this.columns = written.map(({ index }) => {
      const target = targets[index];
      return { target, index, binary: target.type === 'bytes' || target.nativeType === 'bit' };
    });
  }

  get hasInstants(): boolean {
    return this.columns.some(({ target }) => target.temporal === 'instant');
  }

  /**
   * The server reads a TIMESTAMP in the session's zone, and no text there can name the second pass of a
   * repeated hour. Rows with such a value get runs of their own, pinned to the zone's present offset so that
   * NOW() in defaults and triggers stays right.
   */
  convert(source: Batch, zone: TimeZone | undefined, rejected: Map<number, Rejection>): Run[] {
    const ambiguous = new Set<number>();
    const whole = this.convertRun(source, 0, zone && toWallClock(zone, ambiguous), rejected);
    if (!zone || ambiguous.size === 0) return [whole];

    const pinnedOffset = zone(Date.now() / 1000);
    const runs: Run[] = [];
    for (let from = 0, to = 1; from < source.rowCount; to++) {
      const pinned = ambiguous.has(from);
      if (to < source.rowCount && ambiguous.has(to) === pinned) continue;
      const shift = toWallClock(pinned ? (): number => pinnedOffset : zone, new Set());
      const run = this.convertRun(source.slice(from, to), from, shift, rejected);
      runs.push(pinned ? { ...run, pinnedOffset } : run);
      from = to;
    }
    return runs;
  }

  private convertRun(
    rows: Batch,
    first: number,
    shift: Rule | undefined,
    rejected: Map<number, Rejection>,
  ): Run {
    const rules = this.rules.map((column, index) =>
      shift && this.targets[index].temporal === 'instant' && !this.targets[index].generated
        ? { ...column, rules: [...column.rules, shift] }
        : column,
    );
    const converted = convertBatch(rows, this.targets, rules);
    for (const [row, rejection] of converted.rejected) rejected.set(first + row, rejection);
    return { batch: converted.batch, sourceRow: (row) => first + converted.sourceRow(row) };
  }
}

function toWallClock(zone: TimeZone, ambiguous: Set<number>): Rule {
  return (bytes, start, end, row) => {
    const instant = secondsOf(bytes, start, end);
    if (Number.isNaN(instant)) return undefined;
    const wallClock = instant + zone(instant);
    if (isRepeated(zone, wallClock)) ambiguous.add(row);
    return wallClock === instant ? undefined : withSeconds(wallClock, bytes, start, end);
  };
}
