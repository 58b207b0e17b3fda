import { setTimeout as sleep } from 'node:timers/promises';
import type { Holder } from 'datax-ts/plugin';
import { describeProcess, endsMidLine, type RowFiles } from 'datax-ts/files';
import type { Keeper } from './keeper.js';
import type { Listing } from './listing.js';
import { mayTake, type Locks, type LockState } from './locks.js';
import { readOptionsOf } from './options.js';
import { isUnchanged, type Spool, type SpoolFile } from './spool.js';

// How long a pass waits for a file that goes on changing, beyond minFileAgeSec.
const PATIENCE_MS = 60_000;
// What a file whose last line has no end must rest, beyond minFileAgeSec. It is within that patience.
const UNFINISHED_LINE_MS = 45_000;
const TRIES = 3;
const FIRST_RETRY_MS = 1000;

interface YoungFile {
  file: SpoolFile;
  since: number;
  endsMidLine?: boolean;
}

/** The files that may be taken now, listed and sorted once for each pass. */
export class Queue {
  /** As the last pass found them. */
  seenLocks = new Map<string, LockState>();
  /** The next one is last. */
  private ready: SpoolFile[] = [];
  /** When each young file was first seen as it is now. That also ages a file whose time lies in the future. */
  private young = new Map<string, YoungFile>();
  /** The files that were there at the start, and until when they are waited for. */
  private awaited?: { paths: Set<string>; until: number };
  private readonly postponed = new Map<string, { tries: number; until: number }>();
  /** The paths of files that a writer had open, and whether that was seen in this drain. */
  private open = new Map<string, boolean>();
  private refilling?: Promise<SpoolFile[]>;
  private hasProbed = false;

  constructor(
    private readonly spool: Spool,
    private readonly texts: RowFiles,
    private readonly keeper: Keeper,
    private readonly locks: Locks,
    private readonly listing: Listing,
    private readonly holder?: Holder,
  ) {}

  /** The files that are neither loaded nor bad, in order. */
  async unfinished(isAnyReady = false): Promise<SpoolFile[]> {
    const files = [];
    for (const file of await this.listing.files(isAnyReady))
      if (!(await this.keeper.isFinished(file))) files.push(file);
    return files;
  }

  /** Starts a drain. Returns the files that it expects to load, once one of them is ready. */
  start(signal: AbortSignal): Promise<SpoolFile[]> {
    this.awaited = undefined;
    this.hasProbed = false;
    this.open = new Map([...this.open].filter(([, isRecent]) => isRecent).map(([path]) => [path, false]));
    return this.refill(signal);
  }

  peek(): SpoolFile[] {
    return this.ready.toReversed();
  }

  /** The next file, unless it is larger than this. */
  next(mostBytes: number): SpoolFile | undefined {
    return (this.ready.at(-1)?.size ?? 0) <= mostBytes ? this.ready.pop() : undefined;
  }

  /** Lists the spool until a file is ready or none is expected. Returns those that are ready or expected. */
  refill(signal: AbortSignal): Promise<SpoolFile[]> {
    return (this.refilling ??= this.waitForFiles(signal).finally(() => (this.refilling = undefined)));
  }

  /** Leaves a file that a writer has open to the next drain. */
  leaveOpen({ path }: SpoolFile): void {
    if (!this.open.has(path)) this.spool.log.warn(`${path} is still being written, and is left for later.`);
    this.open.set(path, true);
  }

  /** False if the file has had its tries. */
  postpone(name: string): boolean {
    const tries = (this.postponed.get(name)?.tries ?? 0) + 1;
    const waitMs = Math.min(FIRST_RETRY_MS * tries, this.spool.options.maxBackoff);
    if (tries < TRIES) this.postponed.set(name, { tries, until: performance.now() + waitMs });
    else this.postponed.delete(name);
    return tries < TRIES;
  }

  private async waitForFiles(signal: AbortSignal): Promise<SpoolFile[]> {
    const { options } = this.spool;
    for (;;) {
      signal.throwIfAborted();
      const files = await this.unfinished();
      if (files.length > 0 && !this.hasProbed) await this.spool.probe();
      this.hasProbed ||= files.length > 0;
      const locks = (this.seenLocks = await this.locks.all());
      await this.clearOrphans(files, locks);
      const waits = await this.waitsFor(files, locks);
      this.ready = [...waits.keys()].filter((file) => waits.get(file) === 0).reverse();
      // In a watch, a channel that ended would leave new files to the one that is busy.
      const isOwn = ([path, { last, isStale }]: [string, LockState]): boolean =>
        !isStale && last?.process === describeProcess() && !last.binding && path !== this.locks.wholeSpool;
      const hasBusySibling = options.watch && [...locks].some(isOwn);
      if (this.ready.length > 0 || (waits.size === 0 && !hasBusySibling)) return [...waits.keys()];
      const waitMs = [...waits.values()].reduce((a, b) => Math.min(a, b), options.pollDelay);
      await sleep(Math.ceil(waitMs), undefined, { signal });
    }
  }

  private async clearOrphans(files: SpoolFile[], locks: Map<string, LockState>): Promise<void> {
    const stale = new Set([...locks.keys()].filter((path) => locks.get(path)?.isStale));
    if (stale.size > 0) for (const { name } of files) stale.delete(this.locks.pathOf(name));
    for (const path of stale) await this.locks.clear(path);
  }

  /** How long to wait for each file that this drain expects to load. */
  private async waitsFor(files: SpoolFile[], locks: Map<string, LockState>): Promise<Map<SpoolFile, number>> {
    const { options, log } = this.spool;
    const now = performance.now();
    const awaited = (this.awaited ??= {
      paths: new Set(files.map(({ path }) => path)),
      until: now + options.minFileAgeSec * 1000 + PATIENCE_MS,
    });
    const youths = await this.youthsOf(files, now);
    const leftovers = new Set(files.filter(({ isLeftover }) => isLeftover).map(({ name }) => name));
    const waits = new Map<SpoolFile, number>();
    for (const file of files) {
      const lock = locks.size > 0 ? locks.get(this.locks.pathOf(file.name)) : undefined;
      const youthMs = youths.get(file) ?? 0;
      const isLocked = lock !== undefined && !mayTake(lock, this.holder);
      if ((isLocked && lock.last) || (!file.isLeftover && leftovers.has(file.name))) continue;
      if (this.open.get(file.path) || (youthMs > 0 && !awaited.paths.has(file.path))) continue;
      if (youthMs > 0 && now > awaited.until)
        log.warn(`${file.path} is still being written, and is left for later.`);
      else {
        const retryMs = (this.postponed.get(file.name)?.until ?? now) - now;
        waits.set(file, Math.max(youthMs, retryMs, isLocked ? options.pollDelay : 0));
      }
    }
    return waits;
  }

  /** How much longer each young file must stay unchanged. */
  private async youthsOf(files: SpoolFile[], now: number): Promise<Map<SpoolFile, number>> {
    const { minFileAgeSec, readySuffix, consumeOrder } = this.spool.options;
    const minAgeMs = minFileAgeSec * 1000;
    // With either of these settings, the job has said when a file is complete.
    const midLineAgeMs = minAgeMs === 0 || readySuffix ? minAgeMs : minAgeMs + UNFINISHED_LINE_MS;
    const seenBefore = this.young;
    const storageNow = this.spool.now();
    const youths = new Map<SpoolFile, number>();
    this.young = new Map();
    let heldBackMs = 0;
    for (const file of files.filter(({ modifiedMs }) => storageNow - modifiedMs < midLineAgeMs)) {
      const seen = seenBefore.get(file.path);
      const young = seen && isUnchanged(seen.file, file) ? seen : { file, since: now };
      this.young.set(file.path, young);
      const ageMs = Math.max(storageNow - file.modifiedMs, now - young.since);
      const waitsForLine = ageMs >= minAgeMs && ageMs < midLineAgeMs && (await this.waitsForLine(young));
      const youthMs = Math.max(heldBackMs, (waitsForLine ? midLineAgeMs : minAgeMs) - ageMs);
      youths.set(file, youthMs);
      // Newer files must not overtake it, or an upsert would keep the older rows.
      if (waitsForLine && consumeOrder === 'oldest') heldBackMs = youthMs;
    }
    return youths;
  }

  /** Whether the file's producer may have paused in the middle of a line, where we cannot see it. */
  private async waitsForLine(young: YoungFile): Promise<boolean> {
    const { storage, options, log } = this.spool;
    const { file } = young;
    if (file.isLeftover || file.version || this.open.get(file.path)) return false;
    const isKnown = young.endsMidLine !== undefined;
    // A file that cannot be read is dealt with when its turn comes.
    young.endsMidLine ??= await endsMidLine(storage, this.texts, readOptionsOf(options), file).catch(
      () => false,
    );
    if (!young.endsMidLine) return false;
    if (await storage.isBeingWritten?.(file.path)) {
      this.leaveOpen(file);
      return false;
    }
    if (!isKnown && !this.holder)
      log.info(
        `${file.path} ends without a line break, so it must rest ${UNFINISHED_LINE_MS / 1000} s longer.`,
      );
    return true;
  }
}
