import { claimedBy, FILE, finishedAt, newMark, undone, type Mark } from '../../../progress/mark.js';
import { DataxError, during } from '../../../errors.js';
import { hashOf } from '../../../hash.js';
import { timed, type FileCounts } from '../../../report/task-stats.js';
import type { Parcel } from '../../../sdk/plugin/feed.js';
import { withStopper } from '../../../stopping.js';
import type { LedgerEntry } from '../../../storage/ledger.js';
import { newOwner } from '../../../storage/owner.js';
import { asFileFailure } from './cargo.js';
import { Claim } from './claim.js';
import type { Consumer } from './environment.js';
import { Pass } from './pass.js';
import { changedAfterLoading, Settlement, type Fate } from './settlement.js';
import { sourceOfParcel } from './source.js';

/** Claims some files in the ledger, loads them together, and retires or sets aside each. */
export class Round {
  private readonly owner = newOwner();
  private readonly parcels = new Map<Claim, Parcel>();
  private readonly fates = new Map<Claim, Fate>();

  constructor(
    parcels: Parcel[],
    private readonly files: FileCounts,
    private readonly consumer: Consumer,
  ) {
    const { stats, dirtyRows } = consumer.environment;
    for (const parcel of parcels) {
      const source = sourceOfParcel(parcel);
      this.parcels.set(
        new Claim(FILE + hashOf(parcel.name, 32), parcel.name, source, stats, dirtyRows),
        parcel,
      );
    }
  }

  async run(): Promise<void> {
    const { plan, stats } = this.consumer.environment;
    const settlement = new Settlement(this.owner, this.files, this.consumer);
    const settleAll = async (): Promise<void> => {
      for (const [claim, parcel] of this.parcels)
        await during(plan.reader.name, () => settlement.settle(claim, parcel, this.fates.get(claim)));
    };
    try {
      await this.load([...this.parcels.keys()]);
    } catch (error) {
      // What has been committed needs the target no more.
      for (const claim of this.parcels.keys()) if (!claim.mark.done) this.parcels.delete(claim);
      await settleAll().catch(() => {});
      throw error;
    }
    await timed(stats.phases, 'READ_TASK_POST', settleAll);
  }

  private isOpen(claim: Claim): boolean {
    return !claim.mark.done && !claim.failure && !this.fates.has(claim);
  }

  private async load(claims: Claim[]): Promise<void> {
    const { environment, backoff, signal } = this.consumer;
    const open = (some = claims): Claim[] => some.filter((claim) => this.isOpen(claim));
    let culprit = -1;
    while (open().length > 0 && culprit < 0) {
      await backoff.retry(async () => {
        await timed(environment.stats.phases, 'WRITE_TASK_INIT', () => this.claimAll(open()));
        if (open().length === 0) return;
        await withStopper(signal, (stopper) => new Pass(open(), environment, stopper).run()).catch(
          (error: unknown) => {
            culprit = claims.findIndex(({ failure }) => failure === error);
            // A commit that was fenced off is tried again if the files are still ours.
            if (culprit < 0 && !(error instanceof DataxError && error.code === 'BUSY')) throw error;
          },
        );
      });
    }
    if (culprit < 0) return;
    // The others were undone with it. Halving what follows bounds the work when many files are bad.
    const middle = (culprit + 1 + claims.length) >> 1;
    for (const some of [claims.slice(0, culprit), claims.slice(culprit, middle), claims.slice(middle)])
      await this.load(open(some));
  }

  /** Raising the revisions waits for any commit that is under way, and fences off all later ones. */
  private async claimAll(claims: Claim[]): Promise<void> {
    const { ledger } = this.consumer.environment;
    const entries = new Map(
      (await ledger.get(claims.map(({ key }) => key))).map((entry) => [entry.key, entry]),
    );
    const wanted = [];
    for (const claim of claims) {
      const entry = entries.get(claim.key);
      const value = await this.nextMark(claim, entry).catch(failing(claim));
      if (value) wanted.push({ claim, key: claim.key, revision: entry?.revision ?? 0, value });
    }
    if (wanted.length === 0) return;

    const changes = wanted.map(({ key, revision, value }) => ({
      key,
      revision,
      value,
      finishedAt: finishedAt(value),
    }));
    if (!(await ledger.change(changes))) return this.claimAll(wanted.map(({ claim }) => claim));
    for (const { claim, revision, value } of wanted) {
      const isOwn = (entries.get(claim.key)?.value as Mark | undefined)?.by === this.owner;
      if (isOwn && claim.revision > 0) claim.recover(value, revision + 1);
      else claim.start(value, revision + 1);
      if (!this.isOpen(claim)) continue;
      const hasBegun = await claim.source.parcel?.begin().catch(failing(claim));
      if (hasBegun === false) this.fates.set(claim, 'dropped');
    }
  }

  /** The mark to claim a file with, or none if the file is not to be read. */
  private async nextMark(claim: Claim, entry?: LedgerEntry): Promise<Mark | undefined> {
    const parcel = claim.source.parcel as Parcel;
    const stored = entry?.value as Mark | undefined;
    const [by, ticket] = [this.owner, parcel.ticket?.id];
    const isLeftover = parcel.isLeftover || (ticket !== undefined && ticket === stored?.ticket);
    if (stored?.by === by && stored.done) return stored;
    if (!(await parcel.isHeld())) return void this.fates.set(claim, 'dropped');
    if (claim.revision > 0 && stored?.by !== by) {
      // Two that both believe they hold it would otherwise shut each other out for ever.
      parcel.postpone();
      return void this.fates.set(claim, 'dropped');
    }
    if (!stored && parcel.doubt) throw new DataxError('STATE', parcel.doubt);
    if (!stored) return { ...newMark(parcel.name), by, ticket };
    const { delivered, done, isBad } = stored;
    if (delivered?.length && delivered.includes(await parcel.contentId())) {
      if (!isLeftover && (await this.losesRowsIfSkipped(parcel))) throw deliveredAgain();
      return void this.fates.set(claim, isLeftover ? 'unretired' : 'delivered');
    }
    if (done && isLeftover) {
      claim.failure = changedAfterLoading();
      return claimedBy(undone(stored), by);
    }
    const startsOver = done || (isBad && this.consumer.environment.checkpoints.plan.restart);
    if (startsOver && !done && stored.written > 0)
      this.consumer.log.warn(
        `${parcel.name} starts again from its first row, though ${stored.written} were committed.`,
      );
    return startsOver
      ? { ...newMark(parcel.name), delivered, by, ticket }
      : { ...claimedBy(stored, by), isBad: undefined, ticket };
  }

  /** A file with a loaded name and content may still be a new delivery, so its only copy must not be deleted. */
  private async losesRowsIfSkipped(parcel: Parcel): Promise<boolean> {
    const { signal, environment } = this.consumer;
    const rules = environment.checkpoints.feed?.rules;
    // A buffered file that is gone, though it was to wait for the target, was loaded by a process that took it over.
    if (!rules?.deletesFiles || !(rules.retiresEarly || (await parcel.isPresent()))) return false;
    let hasRows = false;
    for await (const batch of parcel.read({ id: 0, signal, trace() {}, dirty: () => void (hasRows = true) }))
      if (batch.rowCount > 0) return true;
    return hasRows;
  }
}

function deliveredAgain(): DataxError {
  const advice = 'If it is a new delivery, drop it in under another name. If not, delete it';
  return new DataxError('STATE', `a file with this name and content has been loaded before. ${advice}`);
}

function failing(claim: Claim): (error: unknown) => undefined {
  return (error) => void (claim.failure = asFileFailure(error));
}
