import { finishedAt, undone, type Mark } from '../../../progress/mark.js';
import { DataxError } from '../../../errors.js';
import type { FileCounts } from '../../../report/task-stats.js';
import type { Parcel } from '../../../sdk/plugin/feed.js';
import type { Claim } from './claim.js';
import type { Consumer } from './environment.js';

/** Why a file has nothing left to load, though not by its round's doing. */
export type Fate = 'delivered' | 'unretired' | 'dropped';

/** Retires, sets aside or leaves each file of a round that has ended. */
export class Settlement {
  constructor(
    private readonly owner: string,
    private readonly files: FileCounts,
    private readonly consumer: Consumer,
  ) {}

  async settle(claim: Claim, parcel: Parcel, fate: Fate | undefined): Promise<void> {
    const { log } = this.consumer;
    if (claim.mark.done) this.files.loaded++;
    if (fate === 'dropped' || !(await parcel.isHeld())) return this.leave(claim, parcel);
    if (claim.failure) return this.setAside(claim, parcel, claim.failure);
    if (!(await parcel.retire())) {
      // A copy that was going to be skipped has not been read, and is taken again as it is now.
      if (fate) return;
      this.files.loaded--;
      return this.setAside(claim, parcel, changedAfterLoading());
    }
    if (!fate) return log.debug(`${parcel.name} is loaded: ${claim.mark.written} row(s).`);
    if (fate === 'unretired')
      return log.info(`${parcel.name} was loaded by an earlier run, and is now retired.`);
    this.files.skipped++;
    log.warn(`${parcel.name} is skipped: a file with this name and content has been loaded before.`);
  }

  private leave(claim: Claim, parcel: Parcel): void {
    if (claim.mark.done || claim.revision === 0) return;
    claim.recover(claim.mark, claim.revision);
    this.consumer.log.warn(`${parcel.name} is left to another process or a later run.`);
  }

  /** The mark is read again, since a commit whose reply was lost may have moved it. False if it is another's. */
  private async markAsBad(claim: Claim): Promise<boolean> {
    const { ledger } = this.consumer.environment;
    for (;;) {
      const [entry] = await ledger.get([claim.key]);
      const stored = entry?.value as Mark | undefined;
      if (stored?.by !== this.owner) return false;
      const value = { ...undone(stored), isBad: true };
      if (!(await ledger.change([{ ...entry, value, finishedAt: finishedAt(value) }]))) continue;
      claim.committed(value, entry.revision + 1);
      return true;
    }
  }

  private async setAside(claim: Claim, parcel: Parcel, failure: DataxError): Promise<void> {
    const { environment, backoff, log } = this.consumer;
    if (failure.transient && parcel.postpone()) {
      if (claim.revision > 0) claim.recover(claim.mark, claim.revision);
      return log.warn(`${parcel.name} will be tried again: ${failure.message}`);
    }
    if (claim.revision > 0 && !(await backoff.retry(() => this.markAsBad(claim))))
      return this.leave(claim, parcel);
    claim.reportDirty();
    environment.dirtyRows.sync();
    const { isAtomic, feed } = environment.checkpoints;
    const sentences = [failure.message.replace(/\.$/, '')];
    if (claim.revision > 0) sentences.push(aftermath(claim.mark, isAtomic));
    if (feed?.rules.redelivery) sentences.push(feed.rules.redelivery);
    const reason = sentences.join('. ');
    const place = await parcel.setAside(reason);
    this.files.setAside++;
    environment.stats.firstSetAside ??= `${parcel.name}: ${reason}`;
    log.warn(`${parcel.name} is set aside (${place}): ${reason}.`);
  }
}

export function changedAfterLoading(): DataxError {
  return new DataxError('IO', 'the file changed after it had been read');
}

function aftermath({ written, position }: Mark, isAtomic: boolean): string {
  const committed = `${written} of its rows were committed${isAtomic ? '' : ', and more may have reached the target'}`;
  if (position === undefined) return `${committed}. Correct it and drop it in again`;
  return (
    `${committed}. Dropped in again with those rows unchanged, it goes on after them. ` +
    'To load it from the start instead, delete them from the target and run the job with --restart, ' +
    'which does that for every set-aside file in the spool'
  );
}
