import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { Checkpoints } from '../../progress/checkpoints.js';
import type { Json } from '../../json.js';
import type { Feed, Holder, Parcel, Ticket } from '../../sdk/plugin/feed.js';
import { asFileFailure } from '../../engine/task/checkpointed/cargo.js';
import { sourceOfParcel } from '../../engine/task/checkpointed/source.js';
import type { Pace } from '../../engine/task/pace.js';
import { BufferedFeed } from './buffered-feed.js';
import type { Filler } from './extent.js';
import { fill } from './filling.js';
import type { TaskBuffer } from './task-buffer.js';
import type { TaskLog } from './task-log.js';

const FILES_AT_ONCE = 64;

/** One channel of a feed, whose files follow each other in one log. */
export class Lane implements TaskBuffer, Filler {
  state: Filler['state'] = 'starting';
  current?: number;
  private isLetGo = false;
  private readonly holder: Holder;
  /** The files that are in the log, and will be retired once that is synced. */
  private readonly retirable = new Set<number>();
  /** All retirements so far, and the one that is moving its file. */
  private retirements: Promise<void> = Promise.resolve();
  private retiring: Promise<unknown> = Promise.resolve();

  constructor(
    readonly log: TaskLog,
    private readonly feed: Feed,
    private readonly checkpoints: Checkpoints,
  ) {
    this.holder = { channel: log.group.plan.id, lane: log.id };
  }

  async fill(pace: Pace | undefined, signal: AbortSignal): Promise<void> {
    try {
      if (pace)
        await this.log.use(() => this.copyFiles(pace, signal).finally(() => this.retirements), this.isEmpty);
    } finally {
      this.state = 'ended';
    }
  }

  deliver(work: (input: { feed: Pick<Feed, 'take'> }) => Promise<boolean>): Promise<void> {
    const feed = new BufferedFeed(this.log, this, (ticket) => this.feed.reclaim(ticket, this.holder));
    return this.log.use(async () => void (await work({ feed })), this.isEmpty);
  }

  async letGo(number: number): Promise<void> {
    if (this.current === number) this.isLetGo = true;
    this.retirable.delete(number);
    await this.retiring;
  }

  private readonly isEmpty = (): boolean => this.log.frames.head.at >= this.log.frames.committed.at;

  private async copyFiles(pace: Pace, signal: AbortSignal): Promise<void> {
    const { feed, holder, log } = this;
    const { pollMs, retiresEarly } = feed.rules;
    const last = log.lastNote();
    const unfinished = last?.ticket && !last.end ? await feed.reclaim(last.ticket, holder) : undefined;
    this.state = 'running';
    log.group.space.notify();
    if (unfinished?.ticket) await this.copy(unfinished, last?.isClean, last?.position, pace, signal);
    for (;;) {
      await this.retirements;
      const parcels = await feed.take(FILES_AT_ONCE, signal, holder);
      // A watch goes on while it has a backlog, since the next look would come only after that.
      if (parcels.length === 0 && (pollMs === undefined || (log.group.plan.delivers && this.isEmpty())))
        return;
      if (parcels.length === 0) await sleep(pollMs, undefined, { signal });
      try {
        for (let parcel; (parcel = parcels.shift());) {
          // The target may have a part of a leftover, and then only the file can say where that ends.
          const isClean = retiresEarly && !parcel.isLeftover && !parcel.doubt;
          await this.copy(parcel, isClean, undefined, pace, signal);
        }
      } finally {
        for (const parcel of parcels) await parcel.release();
      }
    }
  }

  /** A file that fails here only ends early in the log. The deliverer reads on in the file, and meets the cause. */
  private async copy(
    parcel: Parcel,
    isClean: boolean | undefined,
    from: Json | undefined,
    pace: Pace,
    signal: AbortSignal,
  ): Promise<void> {
    const { log, feed, checkpoints } = this;
    const { commitCount, maxOutstanding } = feed.rules;
    const ticket = parcel.ticket as Ticket;
    const number = crc32(ticket.id);
    [this.current, this.isLetGo] = [number, false];
    const about = { label: parcel.name, ticket, isClean };
    let isKept = true;
    try {
      isKept = await parcel.begin();
      if (!isKept) return;
      const source = sourceOfParcel(parcel);
      const goesOn = (dirty: number): boolean =>
        !this.isLetGo && dirty <= (checkpoints.plan.errorLimit.record ?? Infinity);
      const maxRows = Math.min(commitCount, maxOutstanding);
      const last = await fill(log, { source, number, about, from, maxRows, pace, goesOn }, signal);
      if (last?.isClean && !this.isLetGo) this.retireOnceSynced(number, parcel, last.end?.contentId);
    } catch (error) {
      signal.throwIfAborted();
      asFileFailure(error);
      await log.frames.rollBack();
      // The deliverer must learn of a file even if none of it could be read.
      if (log.lastNote()?.ticket?.id !== ticket.id)
        await log.put(number, { ...about, isClean: false, from: null, position: null }, undefined, signal);
    } finally {
      await parcel.release(isKept);
      this.current = undefined;
      log.group.space.notify();
    }
  }

  /** The next files are read meanwhile, so that they share the sync. */
  private retireOnceSynced(number: number, parcel: Parcel, contentId?: string): void {
    this.retirable.add(number);
    this.retirements = Promise.all([this.log.frames.sync(), this.retirements]).then(async () => {
      if (!this.retirable.delete(number)) return;
      const retiring = parcel.retire(contentId);
      this.retiring = retiring.catch(() => {});
      await retiring;
    });
    this.retirements.catch(() => {});
  }
}
