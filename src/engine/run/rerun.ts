// What keeps a second run of a job from repeating rows unasked.

import { existsSync } from 'node:fs';
import { DataxError } from '../../errors.js';
import { rowsInTarget } from '../../progress/checkpoint.js';
import { describeDifferences, parsePart } from '../../progress/identity.js';
import { notePathOf, removeNote } from '../../progress/note-ledger.js';
import type { ProgressStore } from '../../progress/store.js';
import { hasProgress, isInDoubt, readRun, type StoredRun } from '../../progress/stored-run.js';
import { formatCount } from '../../report/units.js';
import { hasStateFolder } from '../../storage/state-folder.js';
import type { Steps } from '../steps/steps.js';
import { lockRun } from './locks.js';

export const RESTART = 'run with --restart, which discards the progress but not the rows that were written';

/** Reads this job's latest run. If an unfinished one lies under the job's other key, that key becomes the run's. */
export async function findRun(steps: Steps, progress = steps.progress): Promise<StoredRun> {
  const { identity } = steps;
  const { isAsked, restarts } = progress.plan;
  const isUnfinished = ({ record }: StoredRun): boolean =>
    record !== undefined && record.value.phase !== 'finished';
  const stored = await readRun(progress.ledger(), steps.runKey);
  const otherKey = steps.runKey === identity.runKey ? identity.selectionKey : identity.runKey;
  if (otherKey === steps.runKey || isUnfinished(stored)) return stored;
  const other = await readRun(progress.ledger(), otherKey);
  const isOfReader = (part: string): boolean => parsePart(part).side === 'reader';
  const readsOtherRows = describeDifferences(
    other.record?.value.fingerprint ?? {},
    identity.fingerprint,
    isOfReader,
  );
  if (!isUnfinished(other) || (readsOtherRows && !isAsked && !restarts)) return stored;
  steps.runKey = otherKey;
  return other;
}

/** Stops a run that did not ask to resume, if an unfinished one has left rows in the target. Its SQL may depend on the clock. */
export async function assertMayStart(steps: Steps, stored: StoredRun): Promise<void> {
  if (!wouldRepeat(stored)) return;
  // A later entry that cannot be looked at must not hide why the run stops.
  const later = await steps.laterRuns().catch(() => undefined);
  const runs = [stored, ...(later ?? []).filter(wouldRepeat)];
  const rows = runs.reduce((sum, run) => sum + rowsOf(run), 0);
  const isUncertain = !later || runs.some(hasDoubt);
  const count = `${formatCount(rows)} row(s)${isUncertain ? ', and perhaps more,' : ''}`;
  const problem = `the run of ${stored.record?.value.startedAt} is unfinished, and has committed ${count} that a new run would write again`;
  const resume = (await whyNotResumable(steps, stored)) ?? 'Run with --resume to finish it';
  throw new DataxError('STATE', `${problem}. ${resume}. To start again, ${RESTART}`);
}

export async function assertResumable(steps: Steps, stored: StoredRun): Promise<void> {
  const reason = await whyNotResumable(steps, stored);
  if (!reason) return;
  const problem = `the run of ${stored.record?.value.startedAt} cannot be resumed as the job stands`;
  throw new DataxError('STATE', `${problem}. ${reason}. To start again, ${RESTART}`);
}

/** Stops a run that cannot see the ledger of an unfinished one, as after a change of `delivery` or of the account. */
export function assertNoneElsewhere({ marker, progress }: Steps): void {
  if (!marker.isElsewhere(progress.place)) return;
  const place = progress.place === 'target' ? 'the state folder' : 'the target';
  const problem = `an unfinished run of this job keeps its checkpoints in ${place}, where this one does not`;
  throw new DataxError(
    'STATE',
    `${problem}. Undo the change of job.setting.delivery or of the account's rights, or ${RESTART}`,
  );
}

/** The store of an unfinished run of which only a note could be kept. */
export async function noteOf(steps: Steps, isAsked: boolean): Promise<ProgressStore | undefined> {
  const notePath = hasStateFolder() ? notePathOf(steps.identity) : undefined;
  if (notePath === undefined || !existsSync(notePath)) return undefined;
  const progress = steps.progressWith({ isDurable: true, isAsked, notePath });
  return hasProgress(await readRun(progress.ledger(), steps.identity.selectionKey)) ? progress : undefined;
}

/** Removes such a note, unless its run is still under way. */
export async function discardNote(steps: Steps): Promise<void> {
  if (!hasStateFolder() || !existsSync(notePathOf(steps.identity))) return;
  const unlock = await lockRun(steps);
  removeNote(notePathOf(steps.identity));
  steps.marker.finish();
  unlock();
}

export function rowsOf({ record, checkpoints }: StoredRun): number {
  return record?.value.written ?? checkpoints.reduce((sum, { value }) => sum + rowsInTarget(value), 0);
}

function wouldRepeat(stored: StoredRun): boolean {
  return hasProgress(stored) && !stored.record?.value.startsOver && (rowsOf(stored) > 0 || hasDoubt(stored));
}

function hasDoubt({ checkpoints }: StoredRun): boolean {
  return checkpoints.some(({ value }) => isInDoubt(value));
}

async function whyNotResumable(steps: Steps, stored: StoredRun): Promise<string | undefined> {
  const { record, checkpoints } = stored;
  const isEmptied =
    record?.value.isUnasked &&
    rowsOf(stored) > 0 &&
    (await steps.run('check', 'writer', () => steps.plugins.writer.targetsWithRows?.()))?.length === 0;
  if (isEmptied) return 'The target has been emptied since, so --resume would leave those rows out';
  const mayRepeat = checkpoints.some(({ value }) => !value.done && value.sent !== undefined);
  if (!mayRepeat || steps.environment.config.setting.delivery !== 'exactly-once') return undefined;
  const consent = 'set job.setting.delivery to "at-least-once" and run with --resume';
  return `To finish it, ${consent}, which may repeat the rows since its last checkpoint`;
}
