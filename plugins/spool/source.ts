import { isAbsolute } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError } from 'datax-ts/plugin';
import type {
  Batch,
  Checkpoint,
  ClaimedFile,
  ClaimToken,
  FileQueue,
  Holder,
  Ledger,
  LeftFiles,
  OpenSplit,
} from 'datax-ts/plugin';
import type { Schema, Source, SourceJob, SourcePolicy, TaskContext } from 'datax-ts/plugin';
import { FolderLedger, ledgerFolder, requireKeys, serversOf, type RowFiles } from 'datax-ts/files';
import { badPaths } from './bad-files.js';
import { FileSplit } from './file-split.js';
import { Listing } from './listing.js';
import type { Lock } from './lock.js';
import { Locks } from './locks.js';
import { policyOf } from './options.js';
import { sourceOf, SpoolClaim, type SpoolParts, type SpoolToken } from './claimed-file.js';
import { Queue } from './queue.js';
import { Renaming } from './renaming.js';
import { RetiredFiles } from './retired-files.js';
import type { Spool, SpoolFile } from './spool.js';
import { spoolStatus } from './status.js';
import { Tracking } from './tracking.js';

// A channel that took more at once would keep work from the others.
const MOST_BYTES_AT_ONCE = 1 << 22;
const TYPICAL_ROW_BYTES = 100;
const CONTESTED_MS = 20;

/** A folder whose files keep coming, and which channels and processes share out among themselves. */
export class SpoolSource implements Source {
  readonly policy: SourcePolicy;
  readonly files: FileQueue;
  /** The job's file channel. */
  private channel?: string;
  private readonly locks: Locks;
  private readonly retired: RetiredFiles;
  private readonly listing: Listing;
  private readonly queue: Queue;
  /** What a file channel's log may take depends on the log. */
  private readonly partitionQueues = new Map<number, Queue>();
  private reservation?: Lock;
  private readonly parts: SpoolParts;

  constructor(
    private readonly spool: Spool,
    texts: RowFiles,
    private readonly signal: AbortSignal,
  ) {
    this.policy = policyOf(spool.options, spool.storage);
    this.locks = new Locks(spool);
    this.retired = new RetiredFiles(spool, this.locks);
    const keeper = spool.trackerDir ? new Tracking(spool, texts) : new Renaming(spool, this.retired);
    this.listing = new Listing(spool);
    this.queue = new Queue(spool, texts, keeper, this.locks, this.listing);
    this.parts = { spool, texts, keeper, locks: this.locks, postpone: (name) => this.queue.postpone(name) };
    this.files = {
      retiresEarly: spool.options.retireOn === 'buffered',
      useChannel: (channel) => void (this.channel = channel),
      take: (most, stop, holder) => this.takeFiles(most, stop, holder),
      reclaim: (token, holder) => this.reclaim(token, holder),
      unbind: (channel) => this.locks.unbind(channel),
      splitOf: (file) => new FileSplit(file, spool),
    };
  }

  async admit({ id, target, folders, files, hasFileChannel }: SourceJob): Promise<void> {
    if (this.files.retiresEarly && !hasFileChannel)
      throw new DataxError(
        'CONFIG',
        'retireOn "buffered" needs a file channel. Set core.transport.channel.class to "file"',
      );
    const address = target.servers.find((server) => server.includes('://'));
    await this.refuseOutputs(id, address, target.servers, target.names);
    await this.refuseOutputs(id, undefined, folders, files);
  }

  ledger(job: string): Ledger {
    return new FolderLedger(this.spool.storage, ledgerFolder(this.spool.home, job));
  }

  async waiting(): Promise<{ count: number; estimatedRows: number }> {
    await this.spool.assertExists();
    await this.retired.bringBackGrown();
    this.partitionQueues.clear();
    const files = await this.queue.start(this.signal);
    for (const other of this.locks.idleChannels(this.queue.seenLocks))
      if (other !== this.channel)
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
      (source) => this.parts.texts.unmetKeys?.(source).catch(() => undefined),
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
      yield* this.parts.texts.read(sourceOf(this.spool, file), task.dirty.bind(task));
  }

  async leftFiles(): Promise<LeftFiles> {
    return { unmatched: (await this.listing.unmatched()).length, bad: (await badPaths(this.spool)).length };
  }

  /** An entry that would be input but cannot even be taken, such as a link that leads nowhere, fails the job. */
  async conclude(loaded: number): Promise<void> {
    if (!this.listing.unreadable) await this.listing.files();
    const { unreadable = [] } = this.listing;
    if (unreadable.length === 0) return;
    const counts = `${unreadable.length} of the spool's entries cannot be read, and ${loaded} file(s) were loaded`;
    throw new DataxError('BAD_FILES', `${counts}. ${unreadable[0]}. Correct or remove it`);
  }

  async reserve(): Promise<boolean> {
    if (!(await this.reservation?.isHeld())) this.reservation = await this.locks.take(this.locks.wholeSpool);
    return this.reservation !== undefined;
  }

  async take(most: number, signal: AbortSignal): Promise<OpenSplit[]> {
    return (await this.takeFiles(most, signal)).map((file) => this.files.splitOf(file));
  }

  status(history: () => Promise<Checkpoint[]>): ReturnType<typeof spoolStatus> {
    return spoolStatus(this.parts, this.queue, this.listing, history);
  }

  async close(): Promise<void> {
    this.locks.close();
    await this.retired.save().finally(() => this.reservation?.release());
  }

  /** An output at another address may still be this folder. If the job's ledger turns up here, taking files fails. */
  private async refuseOutputs(
    job: string,
    address: string | undefined,
    folders: string[],
    files: string[],
  ): Promise<void> {
    const isElsewhere = address !== serversOf(this.spool.storage).find((server) => server.includes('://'));
    for (const path of [...folders, ...files].filter(isAbsolute))
      if (isElsewhere) this.listing.outputs.set(path, job);
      else if (await this.listing.covers(path, files.includes(path)))
        throw new DataxError(
          'CONFIG',
          `the job writes to ${path}, which it would then read. Move it out of the spool`,
        );
  }

  private async takeFiles(most: number, signal: AbortSignal, holder?: Holder): Promise<ClaimedFile[]> {
    await this.retired.save();
    const queue = holder ? this.queueOf(holder) : this.queue;
    for (let passes = 0; ; passes++) {
      const files = await this.takeReady(queue, most, holder);
      if (files.length > 0) return files;
      // Others got every file that looked free.
      if (passes > 0) await sleep(CONTESTED_MS, undefined, { signal });
      if ((await queue.refill(signal)).length === 0) return [];
    }
  }

  private async reclaim(token: ClaimToken, holder: Holder): Promise<ClaimedFile> {
    const { spool, locks, parts } = this;
    const { id, doubt, name, size, modifiedMs, version, isLeftover } = token as SpoolToken;
    const file = { name, size, modifiedMs, version, isLeftover, path: parts.keeper.pathWhileRead(name) };
    const isThere = (await spool.isAsSeen(file)) === true;
    return new SpoolClaim(file, await locks.reclaim(locks.pathOf(name), holder, id, isThere), parts, doubt);
  }

  private queueOf(holder: Holder): Queue {
    const { spool, parts, locks, listing, partitionQueues } = this;
    const queue =
      partitionQueues.get(holder.lane) ?? new Queue(spool, parts.texts, parts.keeper, locks, listing, holder);
    partitionQueues.set(holder.lane, queue);
    return queue;
  }

  private async takeReady(queue: Queue, most: number, holder?: Holder): Promise<ClaimedFile[]> {
    const files: ClaimedFile[] = [];
    for (let bytes = 0; files.length < most;) {
      const file = queue.next(files.length > 0 ? MOST_BYTES_AT_ONCE - bytes : Infinity);
      if (!file) break;
      const claimed = await this.tryToTake(file, queue, holder);
      if (!claimed) continue;
      files.push(claimed);
      bytes += file.size;
    }
    return files;
  }

  private async tryToTake(file: SpoolFile, queue: Queue, holder?: Holder): Promise<ClaimedFile | undefined> {
    const { spool, locks } = this;
    if (!(await spool.isAsSeen(file))) return undefined;
    // A leftover may be open because it has grown since it was loaded, which must be reported.
    if (!file.isLeftover && (await spool.storage.isBeingWritten?.(file.path)))
      return void queue.leaveOpen(file);
    const lock = await locks.take(locks.pathOf(file.name), holder);
    if (!lock) return undefined;
    const admission = (await spool.isAsSeen(file)) && (await this.parts.keeper.admit(file));
    if (admission) return SpoolClaim.taken(file, lock, this.parts, admission);
    await lock.release(true);
    return undefined;
  }

  /** A file that cannot be read is dealt with when its turn comes. */
  private async schemaOf(file: SpoolFile): Promise<Schema | undefined> {
    try {
      return await this.parts.texts.schemaOf(sourceOf(this.spool, file));
    } catch (error) {
      if (error instanceof DataxError && error.code === 'CONFIG') throw error;
    }
    return undefined;
  }
}
