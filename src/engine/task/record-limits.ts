import { type ErrorLimit, type JobSetting } from '../../config/job-config.js';
import { DataxError } from '../../errors.js';
import { describeOrigin } from '../../record/batch.js';
import type { PlacedRejection, Totals } from '../../report/task-stats.js';

export type DirtyCounts = Pick<Totals, 'recordsRead' | 'recordsDirty' | 'firstDirty'>;

function describeRejection({ origin, column, reason }: PlacedRejection): string {
  const place = [origin && describeOrigin(origin), column !== undefined && `column "${column}"`];
  return [place.filter(Boolean).join(', '), reason].filter(Boolean).join(': ');
}

function example({ firstDirty }: DirtyCounts): string {
  return firstDirty ? ` The first: ${describeRejection(firstDirty)}` : '';
}

export function toleratesDirtyRows({ record, percentage = 1 }: ErrorLimit): boolean {
  return (record ?? percentage) > 0;
}

/** The limits that can be judged while rows still flow. */
export function exceededSoFar(limit: ErrorLimit, totals: DirtyCounts): DataxError | undefined {
  if (limit.record === undefined || totals.recordsDirty <= limit.record) return undefined;
  const problem = limit.isDefault
    ? `${totals.recordsDirty} dirty record(s), and none may be left out unless job.setting.errorLimit allows it.`
    : `${totals.recordsDirty} dirty record(s), more than job.setting.errorLimit.record (${limit.record}).`;
  return new DataxError('DIRTY_LIMIT', problem + example(totals));
}

export function exceededAtEnd(limit: ErrorLimit, totals: DirtyCounts): DataxError | undefined {
  const { recordsDirty, recordsRead } = totals;
  // As in DataX, a record limit switches the percentage off.
  const { record, percentage = 1 } = limit;
  if (record !== undefined || !(recordsDirty / recordsRead > percentage)) return exceededSoFar(limit, totals);
  const problem = `${recordsDirty} of ${recordsRead} records are dirty, more than job.setting.errorLimit.percentage (${percentage}).`;
  return new DataxError('DIRTY_LIMIT', problem + example(totals));
}

export function checkMinRecords({ minRecords }: JobSetting, recordsWritten: number): void {
  if (recordsWritten >= minRecords) return;
  throw new DataxError(
    'MIN_RECORDS',
    `only ${recordsWritten} record(s) were written, fewer than job.setting.minRecords (${minRecords})`,
  );
}
