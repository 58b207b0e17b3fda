import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { commitRulesOf } from '../../engine/task/environment.js';
import type { Pace } from '../../engine/task/pace.js';
import type { GroupEnvironment } from '../../engine/task/plan.js';
import { asSplitFailure } from '../../engine/task/tagged-batches.js';
import type { Json } from '../../json.js';
import type { ClaimedFile, ClaimToken, FileQueue, Holder, OpenSplit } from '../../sdk/plugin/source.js';
import type { Point } from '../log/frame.js';
import { BufferedFile } from './buffered-file.js';
import { Extent, type Filler } from './extent.js';
import { copyToLog, type Partition } from './partition.js';
import type { TaskLog } from './task-log.js';

const FILES_AT_ONCE = 64;
const MOST_BYTES_AT_ONCE = 1 << 22;
const POSTPONED_MS = 1000;

/** One channel's files, which follow each other in one log. */
export class FilePartition implements Partition, Filler {
  state: Filler['state'] = 'starting';
  current?: number;
  private isLetGo = false;
  private readonly holder: Holder;
  /** The files that are in the log, and will be retired once that is synced. */
  private readonly retirable = new Set<number>();
  /** All retirements so far, and the one that is moving its file. */
  private retirements: Promise<void> = Promise.resolve();
  private retiring: Promise<unknown> = Promise.resolve();
  /** The ends of the files that are dealt with but lie behind one that is not, by their starts. */
  private readonly finished = new Map<number, Point>();
  private isPostponed = false;

  constructor(
    readonly log: TaskLog,
    private readonly queue: FileQueue,
    private readonly environment: GroupEnvironment,
  ) {
    this.holder = { channel: log.group.plan.id, lane: log.id };
  }

  readonly isSpent = (): boolean => this.log.frames.head.at >= this.log.frames.committed.at;

  async fill(pace: Pace | undefined, signal: AbortSignal): Promise<void> {
    try {
      if (pace)
        await this.log.use(() => this.copyFiles(pace, signal).finally(() => this.retirements), this.isSpent);
    } finally {
      this.state = 'ended';
    }
  }

  /** Gives out the files in the log, in order. */
  async take(most: number, signal: AbortSignal): Promise<OpenSplit[]> {
    const { log, queue } = this;
    if (this.isPostponed) await sleep(POSTPONED_MS, undefined, { signal });
    this.isPostponed = false;
    // The filler may be taking up the last file again, which it must do before that is given out.
    while (this.state === 'starting') await log.group.space.changed(signal);
    const files: ClaimedFile[] = [];
    const { head } = log.frames;
    for (let start = head; files.length < most;) {
      while (this.finished.has(start.at)) start = this.finished.get(start.at) as Point;
      const isFirst = files.length === 0;
      const extent = await Extent.from(start, log, this, isFirst ? signal : undefined);
      const end = extent?.scan(head.at + MOST_BYTES_AT_ONCE);
      // Files of one name share their checkpoint, so they take turns.
      if (!extent || !(end || isFirst) || files.some(({ name }) => name === extent.name)) break;
      const file = await queue.reclaim(extent.token, this.holder);
      files.push(new BufferedFile(file, extent, isFirst, signal, (ending) => this.settle(extent, ending)));
      if (!end) break;
      start = end;
    }
    // Only gaps can be left.
    if (files.length === 0) await log.frames.settle(log.frames.committed);
    return files.map((file) => queue.splitOf(file));
  }

  async letGo(number: number): Promise<void> {
    if (this.current === number) this.isLetGo = true;
    this.retirable.delete(number);
    await this.retiring;
  }

  /** Frees the frames of a file that is dealt with, and of those behind it that are too. */
  private async settle(extent: Extent, ending: { end?: Point; isFinal: boolean }): Promise<void> {
    const { frames } = this.log;
    if (!ending.end) return void (this.isPostponed = true);
    this.finished.set(Math.max(extent.start.at, frames.head.at), ending.end);
    let { head } = frames;
    for (let end; (end = this.finished.get(head.at)); head = end) this.finished.delete(head.at);
    this.log.needsSpace = false;
    await frames.settle(head, ending.isFinal);
  }

  private async copyFiles(pace: Pace, signal: AbortSignal): Promise<void> {
    const { queue, holder, log } = this;
    const pollMs = this.environment.progress.source?.policy.pollMs;
    const last = log.lastNote();
    const unfinished = last?.ticket && !last.end ? await queue.reclaim(last.ticket, holder) : undefined;
    this.state = 'running';
    log.group.space.notify();
    if (unfinished?.token) await this.copy(unfinished, last?.isClean, last?.position, pace, signal);
    for (;;) {
      await this.retirements;
      const files = await queue.take(FILES_AT_ONCE, signal, holder);
      // A watch goes on while it has a backlog, since the next look would come only after that.
      if (files.length === 0 && (pollMs === undefined || (log.group.plan.delivers && this.isSpent()))) return;
      if (files.length === 0) await sleep(pollMs, undefined, { signal });
      try {
        for (let file; (file = files.shift());) {
          // The target may have a part of a leftover, and then only the file can say where that ends.
          const isClean = queue.retiresEarly && !file.isLeftover && !file.unsafeReason;
          await this.copy(file, isClean, undefined, pace, signal);
        }
      } finally {
        for (const file of files) await file.release();
      }
    }
  }

  /** A file that fails here only ends early in the log. The deliverer reads on in the file, and meets the cause. */
  private async copy(
    file: ClaimedFile,
    isClean: boolean | undefined,
    from: Json | undefined,
    pace: Pace,
    signal: AbortSignal,
  ): Promise<void> {
    const { log } = this;
    const { plan } = this.environment;
    const token = file.token as ClaimToken;
    const number = (this.current = crc32(token.id));
    const about = { label: file.name, ticket: token, isClean };
    let isKept = true;
    this.isLetGo = false;
    try {
      isKept = await file.begin();
      if (!isKept) return;
      const goesOn = (dirty: number): boolean =>
        !this.isLetGo && dirty <= (plan.errorLimit.record ?? Infinity);
      const maxRows = commitRulesOf(this.environment).rows;
      const last = await copyToLog(log, { split: file, number, about, from, maxRows, pace, goesOn }, signal);
      if (last?.isClean && !this.isLetGo) this.retireOnceSynced(number, file, last.end?.contentId);
    } catch (error) {
      signal.throwIfAborted();
      asSplitFailure(error);
      await log.frames.rollBack();
      // The deliverer must learn of a file even if none of it could be read.
      if (log.lastNote()?.ticket?.id !== token.id)
        await log.put(number, { ...about, isClean: false, from: null, position: null }, undefined, signal);
    } finally {
      await file.release(isKept);
      this.current = undefined;
      log.group.space.notify();
    }
  }

  /** The next files are read meanwhile, so that they share the sync. */
  private retireOnceSynced(number: number, file: ClaimedFile, contentId?: string): void {
    this.retirable.add(number);
    this.retirements = Promise.all([this.log.frames.sync(), this.retirements]).then(async () => {
      if (!this.retirable.delete(number)) return;
      const retiring = file.retire(contentId);
      this.retiring = retiring.catch(() => {});
      await retiring;
    });
    this.retirements.catch(() => {});
  }
}
