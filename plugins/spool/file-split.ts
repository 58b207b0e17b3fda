import { join } from 'node:path';
import { DataxError } from 'datax-ts/plugin';
import type {
  Batch,
  Checkpoint,
  ClaimContext,
  ClaimedFile,
  Json,
  OpenSplit,
  SplitEnd,
  SplitOutcome,
  TaskContext,
} from 'datax-ts/plugin';
import type { SpoolOptions } from './options.js';
import type { Spool } from './spool.js';

const MOST_DELIVERED_IDS = 100;

/** A file's checkpoint. It is part of the stored format. */
export type FileCheckpoint = Checkpoint & {
  /** The content ids of the files that were loaded under this name, oldest first. */
  delivered?: string[];
  /** The file was set aside. */
  isBad?: boolean;
  /** The id of the claim token under which a file channel delivered the file. */
  ticket?: string;
  /** The file's columns that the job did not read. */
  unread?: string[];
};

/** Why a file is not read: it was delivered before, loaded but not retired, or is not this channel's to load. */
type SkipReason = 'delivered' | 'unretired' | 'left';

/** A file as a split: it decides from the file's history where to start, and in the end retires it or sets it aside. */
export class FileSplit implements OpenSplit {
  readonly name: string;
  private skipReason?: SkipReason;
  private delivered: string[] = [];
  private hasChangedSinceLoading = false;

  constructor(
    private readonly file: ClaimedFile,
    private readonly spool: Pick<Spool, 'options' | 'log' | 'folder' | 'unread'>,
  ) {
    this.name = file.name;
  }

  async claim(
    stored: FileCheckpoint | undefined,
    context: ClaimContext,
  ): Promise<FileCheckpoint | undefined> {
    const { file } = this;
    const ticket = file.token?.id;
    if (!(await file.isHeld())) return this.skip('left');
    if (context.isTakenOver) {
      // Two that both believe they hold the file would otherwise shut each other out for ever.
      file.postpone();
      return this.skip('left');
    }
    if (!stored && file.unsafeReason) throw new DataxError('STATE', file.unsafeReason);
    if (!stored) return { ...context.fresh, ticket };
    const { delivered, done, isBad } = stored;
    const isLeftover = file.isLeftover || (ticket !== undefined && ticket === stored.ticket);
    this.delivered = delivered ?? [];
    if (delivered?.length && delivered.includes(await file.contentId())) {
      if (!isLeftover && (await this.losesRowsIfSkipped(context.signal))) throw deliveredAgain();
      return this.skip(isLeftover ? 'unretired' : 'delivered');
    }
    this.hasChangedSinceLoading = done && isLeftover;
    if (this.hasChangedSinceLoading) return undone(stored);
    if (!done && !(isBad && context.restarts)) return { ...stored, isBad: undefined, ticket };
    if (!done && stored.written > 0)
      this.spool.log.warn(
        `${file.name} starts again from its first row, though ${stored.written} were committed.`,
      );
    return { ...context.fresh, delivered, ticket };
  }

  async begin(): Promise<boolean> {
    if (this.hasChangedSinceLoading) throw changedAfterLoading();
    if (!(await this.file.begin())) this.skip('left');
    return this.skipReason === undefined;
  }

  read(task: TaskContext): AsyncIterable<Batch> {
    return this.file.read(task);
  }

  async complete(): Promise<Partial<FileCheckpoint>> {
    const delivered = [...this.delivered, await this.file.contentId()].slice(-MOST_DELIVERED_IDS);
    return { delivered, unread: this.takeUnread() };
  }

  committed(position: Json, rows: number): Promise<void> {
    return this.file.committed(position, rows);
  }

  async ended(end: SplitEnd): Promise<SplitOutcome | void> {
    const { file, name, skipReason } = this;
    const { log } = this.spool;
    if (skipReason === 'left' || !(await file.isHeld())) return this.leave(end);
    if (end.failure) return this.setAside(end, end.failure);
    // A copy that was going to be skipped has not been read, and if it has changed is taken again as it is now.
    if (!(await file.retire())) return skipReason ? undefined : this.setAside(end, changedAfterLoading());
    if (!skipReason) return log.debug(`${name} is loaded: ${end.checkpoint?.written} row(s).`);
    if (skipReason === 'unretired')
      return log.info(`${name} was loaded by an earlier run, and is now retired.`);
    log.warn(`${name} is skipped: a file with this name and content has been loaded before.`);
    return { isSkipped: true };
  }

  release(): Promise<void> {
    this.takeUnread();
    return this.file.release();
  }

  private takeUnread(): string[] | undefined {
    return this.spool.unread.take(join(this.spool.folder, this.name));
  }

  private skip(reason: SkipReason): undefined {
    this.skipReason = reason;
  }

  private leave({ checkpoint }: SplitEnd): void {
    if (checkpoint?.done === false)
      this.spool.log.warn(`${this.name} is left to another process or a later run.`);
  }

  private async setAside(end: SplitEnd, failure: DataxError): Promise<SplitOutcome | void> {
    const { file, name } = this;
    const { log, options } = this.spool;
    if (failure.transient && file.postpone())
      return log.warn(`${name} will be tried again: ${failure.message}`);
    const checkpoint =
      end.checkpoint && (await end.amend((stored): FileCheckpoint => ({ ...undone(stored), isBad: true })));
    if (end.checkpoint && !checkpoint) return this.leave(end);
    const sentences = [
      failure.message.replace(/\.$/, ''),
      checkpoint && aftermath(checkpoint, end.isExact),
      redelivery(options),
    ];
    const reason = sentences.filter(Boolean).join('. ');
    log.warn(`${name} is set aside (${await file.setAside(reason)}): ${reason}.`);
    return { setAside: reason };
  }

  /** A file with a loaded name and content may still be a new delivery, so its only copy must not be deleted. */
  private async losesRowsIfSkipped(signal: AbortSignal): Promise<boolean> {
    const { deletePolicy, retireOn } = this.spool.options;
    // A buffered file that is gone, though it was to wait for the target, was loaded by a process that took it over.
    if (deletePolicy !== 'immediate' || !(retireOn === 'buffered' || (await this.file.isPresent())))
      return false;
    let hasDirtyRows = false;
    for await (const batch of this.file.read({
      id: 0,
      signal,
      trace() {},
      dirty: () => void (hasDirtyRows = true),
    }))
      if (batch.rowCount > 0) return true;
    return hasDirtyRows;
  }
}

function undone(checkpoint: FileCheckpoint): FileCheckpoint {
  return checkpoint.done
    ? { ...checkpoint, done: false, delivered: checkpoint.delivered?.slice(0, -1) }
    : checkpoint;
}

function changedAfterLoading(): DataxError {
  return new DataxError('IO', 'the file changed after it had been read');
}

function deliveredAgain(): DataxError {
  const advice = 'If it is a new delivery, drop it in under another name. If not, delete it';
  return new DataxError('STATE', `a file with this name and content has been loaded before. ${advice}`);
}

function aftermath({ written, position }: Checkpoint, isExact: boolean): string {
  const committed = `${written} of its rows were committed${isExact ? '' : ', and more may have reached the target'}`;
  if (position === undefined) return `${committed}. Correct it and drop it in again`;
  return (
    `${committed}. Dropped in again with those rows unchanged, it goes on after them. ` +
    'To load it from the start instead, delete them from the target and run the job with --restart, ' +
    'which does that for every set-aside file in the spool'
  );
}

/** What it takes to have a set-aside file taken again, if moving it back will not do. */
function redelivery({ trackingPolicy, readySuffix }: SpoolOptions): string | undefined {
  if (trackingPolicy === 'tracker_dir') return 'It is taken again once it is changed or touched';
  return readySuffix && `It needs a new ${readySuffix} marker`;
}
