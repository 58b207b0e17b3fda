import { FILE, type Mark } from '../../progress/mark.js';
import { readRun } from '../../progress/stored-run.js';
import { noFiles, type Totals } from '../../report/task-stats.js';
import { seniorityOf } from '../../storage/lineage.js';
import type { Recount } from '../protocol.js';
import type { Admitted } from './admission.js';

/** A lost worker may have committed rows after its last heartbeat. The marks have them. A feed's `totals` are corrected. */
export async function recount({ steps, checkpoints }: Admitted, totals: Totals): Promise<Recount[]> {
  const isOwn = (mark: Mark): boolean => seniorityOf(mark.by) !== undefined;
  if (!checkpoints.feed) {
    const { marks } = await steps.persist('checkpoint', () => readRun(checkpoints));
    return marks.flatMap(({ value }, id) => (isOwn(value) ? [{ id, ...countsOf([value]) }] : []));
  }
  const marks = (await steps.persist('checkpoint', () => checkpoints.ledger().list(FILE)))
    .map(({ value }) => value as Mark)
    .filter(isOwn);
  const filesLoaded = marks.filter(({ done }) => done).length;
  Object.assign(totals, countsOf(marks), { files: { ...(totals.files ?? noFiles()), loaded: filesLoaded } });
  return [{ ...countsOf(marks), filesLoaded }];
}

function countsOf(marks: Mark[]): Recount {
  const total = (count: 'read' | 'written' | 'dirty' | 'dropped' | 'bytes'): number =>
    marks.reduce((sum, mark) => sum + (mark[count] ?? 0) - (mark.before?.[count] ?? 0), 0);
  return {
    recordsRead: total('read'),
    recordsWritten: total('written'),
    recordsDirty: total('dirty'),
    recordsDropped: total('dropped'),
    bytes: total('bytes'),
  };
}
