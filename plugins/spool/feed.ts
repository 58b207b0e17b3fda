import { setTimeout as sleep } from 'node:timers/promises';
import {
  DataxError,
  type Batch,
  type Feed,
  type FeedRules,
  type FeedStatus,
  type Holder,
  type Ledger,
  type Parcel,
  type Schema,
  type TaskContext,
  type Ticket,
} from 'datax-ts/plugin';
import { FolderLedger, ledgerFolder, requireKeys, type RowFiles } from 'datax-ts/files';
import { badFiles } from './bad-files.js';
import { Listing } from './listing.js';
import type { Lock } from './lock.js';
import { Locks } from './locks.js';
import { rulesOf } from './options.js';
import { sourceOf, SpoolParcel, type Depot, type SpoolTicket } from './parcel.js';
import { Queue } from './queue.js';
import { Renaming } from './renaming.js';
import { RetiredFiles } from './retired-files.js';
import type { Spool, SpoolFile } from './spool.js';
import { Tracking } from './tracking.js';

// A channel that took more at once would keep work from the others.
const MOST_BYTES_AT_ONCE = 1 << 22;
const TYPICAL_ROW_BYTES = 100;
const CONTESTED_MS = 20;

export class SpoolFeed implements Feed {
  readonly rules: FeedRules;
  private readonly locks: Locks;
  private readonly retired: RetiredFiles;
  private readonly listing: Listing;
  private readonly queue: Queue;
  /** What a file channel's log may take depends on the log. */
  private readonly laneQueues = new Map<number, Queue>();
  private reservation?: Lock;
  private readonly depot: Depot;

  constructor(
    private readonly spool: Spool,
    texts: RowFiles,
    private readonly signal: AbortSignal,
  ) {
    this.rules = rulesOf(spool.options, spool.storage);
    this.locks = new Locks(spool);
    this.retired = new RetiredFiles(spool, this.locks);
    const keeper = spool.trackerDir ? new Tracking(spool, texts) : new Renaming(spool, this.retired);
    this.listing = new Listing(spool);
    this.queue = new Queue(spool, texts, keeper, this.locks, this.listing);
    this.depot = { spool, texts, keeper, locks: this.locks, postpone: (name) => this.queue.postpone(name) };
  }

  ledger(job: string): Ledger {
    return new FolderLedger(this.spool.storage, ledgerFolder(this.spool.home, job));
  }

  async waiting(channel?: string): Promise<{ count: number; estimatedRows: number }> {
    await this.spool.assertExists();
    await this.retired.bringBackGrown();
    this.laneQueues.clear();
    const files = await this.queue.start(this.signal);
    for (const other of this.locks.idleChannels(this.queue.seenLocks))
      if (other !== channel)
        this.spool.log.warn(
          `The file channel ${other} has rows from this spool that are not delivered. Run its job, or if it is lost remove its locks from ${this.spool.lockDir}.`,
        );
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    return { count: files.length, estimatedRows: Math.ceil(bytes / TYPICAL_ROW_BYTES) };
  }

  async *schemas(): AsyncIterable<Schema> {
    const ready = this.queue.peek();
    const files = ready.length > 0 ? ready : await this.queue.unfinished();
    // A file that cannot be read is dealt with when its turn comes.
    await requireKeys(
      files.map((file) => sourceOf(this.spool, file)),
      (source) => this.depot.texts.unmetKeys?.(source).catch(() => undefined),
    );
    for (const file of files) {
      this.signal.throwIfAborted();
      const schema = await this.schemaOf(file);
      if (schema) yield schema;
    }
  }

  async *peek(task: TaskContext): AsyncIterable<Batch> {
    await this.spool.assertExists();
    for (const file of await this.queue.unfinished())
      yield* this.depot.texts.read(sourceOf(this.spool, file), task.dirty.bind(task));
  }

  async unreadable(): Promise<string[]> {
    if (!this.listing.unreadable) await this.listing.files();
    return this.listing.unreadable ?? [];
  }

  covers(path: string, isFile: boolean): Promise<boolean> {
    return this.listing.covers(path, isFile);
  }

  watchForOutput(folder: string, job: string): void {
    this.listing.outputs.set(folder, job);
  }

  async reserve(): Promise<boolean> {
    if (!(await this.reservation?.isHeld())) this.reservation = await this.locks.take(this.locks.wholeSpool);
    return this.reservation !== undefined;
  }

  async take(most: number, signal: AbortSignal, holder?: Holder): Promise<Parcel[]> {
    await this.retired.save();
    const queue = holder ? this.queueOf(holder) : this.queue;
    for (let passes = 0; ; passes++) {
      const parcels = await this.takeReady(queue, most, holder);
      if (parcels.length > 0) return parcels;
      // Others got every file that looked free.
      if (passes > 0) await sleep(CONTESTED_MS, undefined, { signal });
      if ((await queue.refill(signal)).length === 0) return [];
    }
  }

  async reclaim(ticket: Ticket, holder: Holder): Promise<Parcel> {
    const { spool, locks, depot } = this;
    const { id, doubt, name, size, modifiedMs, version, isLeftover } = ticket as SpoolTicket;
    const file = { name, size, modifiedMs, version, isLeftover, path: depot.keeper.pathWhileRead(name) };
    const isThere = (await spool.isAsSeen(file)) === true;
    return new SpoolParcel(file, await locks.reclaim(locks.pathOf(name), holder, id, isThere), depot, doubt);
  }

  unbind(channel: string): Promise<void> {
    return this.locks.unbind(channel);
  }

  async status(): Promise<FeedStatus> {
    const { spool } = this;
    await spool.assertExists();
    if (!spool.options.clocksInSync) await spool.probe();
    const [files, locks] = [await this.queue.unfinished(), await this.locks.all()];
    const status: FeedStatus = {
      waiting: [],
      inProgress: [],
      bad: await badFiles(spool),
      done: await this.depot.keeper.countLoaded(),
    };
    for (const { name, isLeftover } of files) {
      const path = this.locks.pathOf(name);
      const { last, silentMs, isStale = true } = locks.get(path) ?? {};
      // A lock is the leftover's, not that of a new file with the same name.
      locks.delete(path);
      if (!last && !isLeftover) status.waiting.push(name);
      else
        status.inProgress.push({
          name,
          owner: last?.isFree ? undefined : last?.process,
          channel: last?.isFree ? undefined : last?.binding?.channel,
          rows: last?.rows,
          fraction: last?.fraction,
          silentMs,
          isStale,
        });
    }
    const ready = new Set(files.map(({ path }) => path));
    for (const { name, path } of spool.options.readySuffix ? await this.queue.unfinished(true) : [])
      if (!ready.has(path)) status.waiting.push(`${name}  has no ${spool.options.readySuffix} marker`);
    return status;
  }

  async close(): Promise<void> {
    this.locks.close();
    await this.retired.save().finally(() => this.reservation?.release());
  }

  private queueOf(holder: Holder): Queue {
    const { spool, depot, locks, listing, laneQueues } = this;
    const queue =
      laneQueues.get(holder.lane) ?? new Queue(spool, depot.texts, depot.keeper, locks, listing, holder);
    laneQueues.set(holder.lane, queue);
    return queue;
  }

  private async takeReady(queue: Queue, most: number, holder?: Holder): Promise<Parcel[]> {
    const parcels: Parcel[] = [];
    for (let bytes = 0; parcels.length < most;) {
      const file = queue.next(parcels.length > 0 ? MOST_BYTES_AT_ONCE - bytes : Infinity);
      if (!file) break;
      const parcel = await this.tryToTake(file, queue, holder);
      if (!parcel) continue;
      parcels.push(parcel);
      bytes += file.size;
    }
    return parcels;
  }

  private async tryToTake(file: SpoolFile, queue: Queue, holder?: Holder): Promise<Parcel | undefined> {
    const { spool, locks } = this;
    if (!(await spool.isAsSeen(file))) return undefined;
    // A leftover may be open because it has grown since it was loaded, which must be reported.
    if (!file.isLeftover && (await spool.storage.isBeingWritten?.(file.path)))
      return void queue.leaveOpen(file);
    const lock = await locks.take(locks.pathOf(file.name), holder);
    if (!lock) return undefined;
    const admission = (await spool.isAsSeen(file)) && (await this.depot.keeper.admit(file));
    if (admission) return SpoolParcel.taken(file, lock, this.depot, admission);
    await lock.release(true);
    return undefined;
  }

  /** A file that cannot be read is dealt with when its turn comes. */
  private async schemaOf(file: SpoolFile): Promise<Schema | undefined> {
    try {
      return await this.depot.texts.schemaOf(sourceOf(this.spool, file));
    } catch (error) {
      if (error instanceof DataxError && error.code === 'CONFIG') throw error;
    }
    return undefined;
  }
}
