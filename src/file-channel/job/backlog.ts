// What a job is told, or refused, because of rows that wait in a file channel.

import type { Steps } from '../../engine/steps/steps.js';
import { DataxError } from '../../errors.js';
import { describeDifferences, parsePart } from '../../progress/identity.js';
import { channelPlanOf, hasFileChannel } from '../channel-plan.js';
import { localDisk } from '../log/disk.js';
import { setAsideFolderOf } from '../task/paths.js';
import type { FileChannel } from './file-channel.js';
import { describeBacklog, siblingsOf, Store } from './store.js';

function describe(store: Store): string {
  return `file channel in ${store.folders.dataDirs[0]} has a backlog (${describeBacklog(store.backlog())})`;
}

export function hasBacklog(steps: Steps): boolean {
  return new Store(channelPlanOf(steps)).backlog().bytes > 0;
}

/** For a job with checkpoints that is on the memory channel now. */
export function warnOfBacklog(steps: Steps): void {
  const store = new Store(channelPlanOf(steps));
  if (store.backlog().bytes > 0)
    steps.log.warn(`The ${describe(store)}. It is delivered only with core.transport.channel.class "file".`);
}

/** For a job that asks for no checkpoints now. */
export function refuseBacklog(steps: Steps): void {
  const store = new Store(channelPlanOf(steps));
  if (store.backlog().rows === 0) return;
  const remedy = 'Set core.transport.channel.class to "file" to deliver it, or run with --restart';
  throw new DataxError(
    'STATE',
    `the ${describe(store)}, which a run without the channel would discard. ${remedy}`,
  );
}

/** Refuses a backlog that was made for another target or other columns. */
export function assertOwnBacklog({ steps, store, plan }: FileChannel): void {
  const { source } = steps.progress;
  const refuse = (other: Store, problem: string): never => {
    const discard = other === store && !source ? 'run with --restart' : 'remove that folder';
    const advice = `Or ${discard}, after "datax channel export JOB" if its source no longer has those rows`;
    throw new DataxError('STATE', `the ${describe(other)}, ${problem}. ${advice}`);
  };
  const changesSince = (
    { manifest }: Store,
    matters: (part: ReturnType<typeof parsePart>) => boolean,
  ): string =>
    describeDifferences(manifest?.fingerprint ?? {}, steps.identity.fingerprint, (part) =>
      matters(parsePart(part)),
    );
  if (store.backlog().bytes > 0) {
    if (!store.manifest)
      refuse(store, 'but its manifest is missing or damaged, so it is not known whose it is. Restore that');
    // The rows of files are finished: only how they are written, and which column is which, can still matter.
    const changed = changesSince(
      store,
      ({ side, option }) => !source || side === 'writer' || option === 'column',
    );
    if (changed) refuse(store, `and the job has changed since in ${changed}. Undo that to deliver it`);
  }
  for (const other of siblingsOf(plan, steps, 'variables'))
    steps.log.warn(`A run of this job with other variables has a backlog, in ${other.folders.dataDirs[0]}.`);
  for (const other of siblingsOf(plan, steps, 'target')) {
    // Several jobs may read one table, but they cannot share a name or a spool's files.
    if (steps.environment.config.name ?? (source && !changesSince(other, ({ side }) => side === 'reader')))
      refuse(other, 'for the target that this job had before. Deliver it to that one first');
    steps.log.warn(`Rows from this source wait for another target, in ${other.folders.dataDirs[0]}.`);
  }
}

/** The lines of `datax status` about the job's file channel, if it has one or has had one. */
export function channelStatus(steps: Steps): string[] {
  const store = new Store(channelPlanOf(steps));
  if (!hasFileChannel(steps.environment.config) && store.backlog().bytes === 0) return [];
  const lineOf = (one: Store): string =>
    `${describeBacklog(one.backlog())}, in ${one.folders.dataDirs.join(', ')}`;
  const folder = setAsideFolderOf(store.folders);
  const setAside = localDisk.names(folder).filter((name) => !name.endsWith('.txt'));
  return [
    `Backlog: ${lineOf(store)}`,
    ...siblingsOf(store.folders, steps, 'target').map(
      (other) => `Backlog for another target: ${lineOf(other)}`,
    ),
    ...(setAside.length > 0 ? [`Set aside from the channel: ${setAside.length}, in ${folder}`] : []),
  ];
}
