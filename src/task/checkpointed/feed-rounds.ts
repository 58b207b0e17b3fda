import type { Backoff } from '../../checkpoint/backoff.js';
import { claimedBy, FILE, newMark, type Mark } from '../../checkpoint/mark.js';
import { DataxError, during } from '../../errors.js';
import { hashOf } from '../../hash.js';
import type { Logger } from '../../log/logger.js';
import { noFiles, timed, type FileCounts } from '../../perf/task-stats.js';
import type { Feed, Parcel } from '../../plugin/feed.js';
import { withStopper } from '../../stopping.js';
import type { LedgerEntry } from '../../storage/ledger.js';
import { newOwner } from '../../storage/owner.js';
import { asFileFailure } from './cargo.js';
import { Claim } from './claim.js';
import type { PassEnvironment } from './environment.js';
import { Pass } from './pass.js';
import { sourceOfParcel } from './source.js';

// Rounds start with one file, so that channels share a short queue, and grow while they are quick.
const MOST_FILES = 256;
const QUICK_ROUND_MS = 500;

interface Consumer {
  environment: PassEnvironment;
  backoff: Backoff;
  log: Logger;
  signal: AbortSignal;
}

/** Takes files, a round at a time, until the feed is drained. */
export async function consumeFeed(feed: Pick<Feed, 'take'>, consumer: Consumer): Promise<void> {
  const { environment, signal } = consumer;
  const { stats, plan } = environment;
  const files = (stats.files = noFiles());
  for (let most = 1; ;) {
    const parcels = await during(plan.reader.name, () => feed.take(most, signal));
    if (parcels.length === 0) return;
    const started = performance.now();
    try {
      await new Round(parcels, files, consumer).run();
    } finally {
      for (const parcel of parcels) await parcel.release();
    }
    environment.emit({ type: 'task', stats });
    most =
      performance.now() - started < QUICK_ROUND_MS ? Math.min(most * 2, MOST_FILES) : Math.ceil(most / 2);
  }
}

/** Claims some files in the ledger, loads them together, and retires or sets aside each. */
class Round {
  private readonly owner = newOwner();
  private readonly parcels = new Map<Claim, Parcel>();
  /** Files with nothing left to load, though not by this round's doing. */
  private readonly fates = new Map<Claim, 'delivered' | 'unretired' | 'dropped'>();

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
    const settleAll = async (): Promise<void> => {
      for (const [claim, parcel] of this.parcels)
        await during(plan.reader.name, () => this.settle(claim, parcel));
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
    // A mark without rows may be pruned, in case its file never comes back.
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
    if (delivered?.length && delivered.includes(await parcel.contentId()))
      return void this.fates.set(claim, isLeftover ? 'unretired' : 'delivered');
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

  private async settle(claim: Claim, parcel: Parcel): Promise<void> {
    const { log } = this.consumer;
    const fate = this.fates.get(claim);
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

function failing(claim: Claim): (error: unknown) => undefined {
  return (error) => void (claim.failure = asFileFailure(error));
}

function finishedAt({ done, position }: Mark): number | undefined {
  return done || position === undefined ? Date.now() : undefined;
}

function undone(mark: Mark): Mark {
  return mark.done ? { ...mark, done: false, delivered: mark.delivered?.slice(0, -1) } : mark;
}

function changedAfterLoading(): DataxError {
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
