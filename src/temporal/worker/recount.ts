import { sourceCheckpoints } from '../../progress/checkpoint.js';
import { readRun } from '../../progress/stored-run.js';
import { noFiles, type Totals } from '../../report/task-stats.js';
import type { Checkpoint } from '../../sdk/plugin/checkpoints.js';
import { compareAttempt } from '../../storage/attempt-id.js';
import type { Recount } from '../protocol.js';
import type { Admitted } from './admission.js';

/** A lost worker may have committed rows after its last heartbeat. The checkpoints have them. A source's `totals` are corrected. */
export async function recount({ steps }: Admitted, totals: Totals): Promise<Recount[]> {
  const { progress, identity } = steps;
  const isOwn = (checkpoint: Checkpoint): boolean => compareAttempt(checkpoint.by) !== undefined;
  if (!progress.source) {
    const { checkpoints } = await steps.persist('checkpoint', () =>
      readRun(progress.ledger(), identity.runKey),
    );
    return checkpoints.flatMap(({ value }, id) => (isOwn(value) ? [{ id, ...countsOf([value]) }] : []));
  }
  const checkpoints = (await steps.persist('checkpoint', () => sourceCheckpoints(progress.ledger()))).filter(
    isOwn,
  );
  const filesLoaded = checkpoints.filter(({ done }) => done).length;
  Object.assign(totals, countsOf(checkpoints), {
    files: { ...(totals.files ?? noFiles()), loaded: filesLoaded },
  });
  return [{ ...countsOf(checkpoints), filesLoaded }];
}

function countsOf(checkpoints: Checkpoint[]): Recount {
  const total = (count: 'read' | 'written' | 'dirty' | 'dropped' | 'bytes'): number =>
    checkpoints.reduce((sum, one) => sum + (one[count] ?? 0) - (one.before?.[count] ?? 0), 0);
  return {
    recordsRead: total('read'),
    recordsWritten: total('written'),
    recordsDirty: total('dirty'),
    recordsDropped: total('dropped'),
    bytes: total('bytes'),
  };
}
