// What keeps a second run of a job from repeating rows unasked.

import { existsSync } from 'node:fs';
import { DataxError } from '../../errors.js';
import { rowsInTarget } from '../../progress/checkpoint.js';
import { localLedgerFolder, type ProgressStore } from '../../progress/store.js';
import { hasProgress, isInDoubt, readRun, removalOf, type StoredRun } from '../../progress/stored-run.js';
import { formatCount } from '../../report/units.js';
import { hasStateFolder } from '../../storage/state-folder.js';
import type { Steps } from '../steps/steps.js';
import { lockRun } from './locks.js';

export const RESTART = 'run with --restart, which discards the progress but not the rows that were written';

/** Stops a run that did not ask to resume, if an unfinished one has left rows in the target. Its SQL may depend on the clock. */
export function assertMayStart(steps: Steps, stored: StoredRun): void {
  const checkpoints = stored.checkpoints.map(({ value }) => value);
  const { startedAt, written, phase } = stored.record?.value ?? {};
  const rows = written ?? checkpoints.reduce((sum, one) => sum + rowsInTarget(one), 0);
  const isUncertain = checkpoints.some(isInDoubt);
  if (!hasProgress(stored) || (rows === 0 && !isUncertain && phase !== 'loaded')) return;
  const isNote = stored.record?.value.isLocalNote;
  const count = `${formatCount(rows)} row(s)${isUncertain && isNote ? ', and perhaps more,' : ''}`;
  const problem = `the run of ${startedAt} is unfinished, and has committed ${count} that a new run would write again`;
  const resume = whyNotResumable(steps, stored) ?? 'Run with --resume to finish it';
  throw new DataxError('STATE', `${problem}. ${resume}. To start again, ${RESTART}`);
}

/** Refuses to resume a run whose checkpoints do not tell which rows have arrived, unless the job accepts repeats. */
export function assertResumable(steps: Steps, stored: StoredRun): void {
  const reason = whyNotResumable(steps, stored);
  if (!reason) return;
  const problem = `the run of ${stored.record?.value.startedAt} could not commit a position together with its rows`;
  throw new DataxError('CONFIG', `${problem}. ${reason}. To start again, ${RESTART}`);
}

function whyNotResumable({ environment }: Steps, { record, checkpoints }: StoredRun): string | undefined {
  if (checkpoints.every(({ value }) => value.done || value.sent === undefined)) return undefined;
  if (!record?.value.isLocalNote)
    return 'It cannot be finished with --resume, since its reader gives no positions';
  if (environment.config.setting.delivery !== 'exactly-once') return undefined;
  const consent = 'set job.setting.delivery to "at-least-once" and run with --resume';
  return `To finish it, ${consent}, which may repeat the rows since its last checkpoint`;
}

/** The store of an unfinished run whose writer was not under checkpoints. Such a run can only be taken up where it lies. */
export async function localNoteOf(steps: Steps, isAsked: boolean): Promise<ProgressStore | undefined> {
  if (!hasStateFolder() || !existsSync(localLedgerFolder(steps.identity.localJob))) return undefined;
  const progress = steps.progressWith({ isDurable: true, isAsked });
  const stored = await readRun(progress.ledger(), steps.identity.runKey);
  return stored.record?.value.isLocalNote && hasProgress(stored) ? progress : undefined;
}

/** Removes such a run, unless it is still under way. */
export async function discardLocalNote(steps: Steps): Promise<void> {
  const ledger = (await localNoteOf(steps, false))?.ledger();
  if (!ledger) return;
  const unlock = await lockRun(steps);
  const { record, splits, checkpoints } = await readRun(ledger, steps.identity.runKey);
  await ledger.change([record ?? [], splits, checkpoints].flat().map(removalOf)).finally(unlock);
  steps.log.info(`The unfinished run of ${record?.value.startedAt} is discarded.`);
}
