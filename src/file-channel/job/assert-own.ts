import { differences } from '../../progress/identity.js';
import { DataxError } from '../../errors.js';
import type { FileChannel } from './file-channel.js';
import { describeBacklog, siblingsOf, type Store } from './store.js';

/** Refuses a backlog that was made for another target or other columns. */
export function assertOwn({ steps, checkpoints, store, plan }: FileChannel): void {
  const siblings = (difference: 'target' | 'variables'): Store[] =>
    siblingsOf(plan, steps.environment.config, checkpoints.identity, difference);
  const { fingerprint } = checkpoints.identity;
  const refuse = (other: Store, problem: string): never => {
    const backlog = `the file channel in ${other.folders.dataDirs[0]} has a backlog (${describeBacklog(other.backlog())})`;
    const discard = other === store && !checkpoints.feed ? 'run with --restart' : 'remove that folder';
    const advice = `Or ${discard}, after "datax channel export JOB" if its source no longer has those rows`;
    throw new DataxError('STATE', `${backlog}, ${problem}. ${advice}`);
  };
  if (store.backlog().bytes > 0) {
    const { manifest } = store;
    if (!manifest)
      refuse(store, 'but its manifest is missing or damaged, so it is not known whose it is. Restore that');
    // A feed's rows are finished: only how they are written, and which column is which, can still matter.
    const matters = (part: string): boolean =>
      !checkpoints.feed || /^the (writer's|reader's column$)/.test(part);
    const changed = differences(manifest?.fingerprint ?? {}, fingerprint).filter(matters);
    if (changed.length > 0)
      refuse(store, `and the job has changed since in ${changed.join(', ')}. Undo that to deliver it`);
  }
  for (const other of siblings('variables'))
    steps.log.warn(`A run of this job with other variables has a backlog, in ${other.folders.dataDirs[0]}.`);
  for (const other of siblings('target')) {
    const hasSameReader = !differences(other.manifest?.fingerprint ?? {}, fingerprint).some((part) =>
      part.startsWith('the reader'),
    );
    // Several jobs may read one table, but they cannot share a name or a spool's files.
    if (steps.environment.config.name ?? (checkpoints.feed && hasSameReader))
      refuse(other, 'for the target that this job had before. Deliver it to that one first');
    steps.log.warn(`Rows from this source wait for another target, in ${other.folders.dataDirs[0]}.`);
  }
}
