// The contract between the engine's task loop and whatever gives it splits.

import type { DataxError } from '../../errors.js';
import type { Json, JsonObject } from '../../json.js';
import type { Batch } from '../../record/batch.js';
import type { Schema } from '../../record/column.js';
import type { Ledger } from '../../storage/ledger.js';
import type { Checkpoint, CommitPolicy, Place } from './checkpoints.js';
import type { TaskContext } from './task-context.js';

/** A split that one channel has taken, such as a key range, a file or a partition. */
export interface OpenSplit<Output = Batch> {
  /** Names the split in messages. A split of a `Source` has the checkpoint that the last one of this name left. */
  readonly name: string;
  /**
   * Asked before each attempt, with what the ledger has. It returns the checkpoint to go on from, or nothing to leave
   * the split unread. Without it, the split goes on from `stored`, and the job fails if another process has taken over.
   */
  claim?(stored: Checkpoint | undefined, context: ClaimContext): Promise<Checkpoint | undefined>;
  /** Runs once the claim is in the ledger. It returns false if the split is not to be read after all. */
  begin?(): Promise<boolean>;
  /** Gives the rows after `task.checkpoint.from`. After a transient error it is called again from the last position. */
  read(task: TaskContext): AsyncIterable<Output> | Iterable<Output>;
  /** Asked once `read` has ended, for members of the last checkpoint. A split that goes on in a later run gives `done: false`. */
  complete?(): Promise<Partial<Checkpoint>>;
  /** Runs after each commit that leaves the split unfinished. An error fails the attempt. */
  committed?(position: Json, rows: number): Promise<void>;
  /** Runs when the split is loaded, skipped or has failed alone. If the job fails, it runs only for splits that are done. */
  ended?(end: SplitEnd): Promise<SplitOutcome | void>;
  /** Runs last, whatever happened. */
  release?(): Promise<void>;
}

export interface ClaimContext {
  /** The checkpoint of a split of which nothing is loaded. */
  fresh: Checkpoint;
  /** This channel had claimed the split, and another process has claimed it since. */
  isTakenOver: boolean;
  /** The job runs with `--restart`. */
  restarts: boolean;
  signal: AbortSignal;
}

export interface SplitEnd {
  /** The checkpoint as it is committed. It is absent if the split was never claimed. */
  checkpoint?: Checkpoint;
  /** Why the split cannot be loaded, under `splitsFailAlone`. */
  failure?: DataxError;
  /** False if rows beyond the checkpoint may have reached the target. */
  isExact: boolean;
  /** Rewrites the split's checkpoint. It gives nothing if another process has claimed the split. */
  amend(change: (stored: Checkpoint) => Checkpoint): Promise<Checkpoint | undefined>;
}

/** What became of a split that was not simply loaded. */
export interface SplitOutcome {
  /** Its rows had been loaded before. */
  isSkipped?: boolean;
  /** Why it was set aside. The job fails once the other splits are loaded. */
  setAside?: string;
}

/** Splits that keep coming, and that free channels and other processes take one after another. */
export interface Source<Output = Batch> {
  readonly policy: SourcePolicy;
  /** Looks for work, on the job's own thread and before each round. With none, the job leaves the target alone. */
  waiting(context: WaitingContext): Promise<{ count: number; estimatedRows: number }>;
  /** Takes up to `most` splits for one channel alone, on any thread. It returns none when the source is drained. */
  take(most: number, signal: AbortSignal): Promise<OpenSplit<Output>[]>;
  /** The schemas of the waiting splits. The writer's check must pass for one of them. */
  schemas?(): AsyncIterable<Schema>;
  /** Runs before anything else. It throws to refuse a job, such as one that would read its own output. */
  admit?(job: SourceJob): Promise<void>;
  /** Asked if the splits must be loaded in order. It keeps other processes off until the job ends, or returns false. */
  reserve?(): Promise<boolean>;
  /** A ledger that all processes on this source share, for a writer that keeps none. */
  ledger?(job: string): Ledger;
  /** Asked after the last round, also if there was none, for the summary and the metrics. */
  leftFiles?(): Promise<LeftFiles>;
  /** Runs after the last round, with the number of splits that were loaded. An error fails the job. */
  conclude?(loaded: number): Promise<void>;
  /** The lines of `datax status`. `history` reads the ledger. It changes nothing. */
  status?(history: () => Promise<Checkpoint[]>): Promise<(string | { title: string; items: string[] })[]>;
  /** Lets a file channel buffer the source. */
  readonly files?: FileQueue;
}

export interface WaitingContext {
  /** Reads the checkpoints of the source's splits from the ledger, for a source that cannot tell without them what is new. */
  history(): Promise<Checkpoint[]>;
  /** The job runs with `--restart`. */
  restarts: boolean;
}

/** The files that lie in a source and will not be loaded until somebody acts. */
export interface LeftFiles {
  /** Their names are not those that the job takes. */
  unmatched: number;
  /** This run or an earlier one has set them aside. */
  bad: number;
}

export interface SourceJob {
  id: string;
  target: Place;
  /** What the job writes on this machine, beside its target. */
  folders: string[];
  files: string[];
  hasFileChannel: boolean;
}

export interface SourcePolicy {
  commit?: CommitPolicy;
  /** The most rows of one channel that are written but not yet committed. */
  maxOutstanding?: number;
  /**
   * A split that cannot be read or exceeds `errorLimit` goes to its `ended`, and the others still load. One that fits
   * into `commit.rows` loads whole or not at all.
   */
  splitsFailAlone?: boolean;
  /** Splits bring their own columns, so once the job has run, one that does not fit the target is itself at fault. */
  splitsHaveOwnColumns?: boolean;
  /** How long a transaction may stay silent before the target ends it. */
  idleSec?: number;
  /** The longest pause between two attempts. */
  maxBackoffMs?: number;
  /** How long the checkpoint of a finished split is kept. */
  keepHistoryDays?: number;
  /** Why the source cannot be shared among channels and processes, if it cannot. */
  whyAlone?: string;
  /** Its splits are not files, so the summary and the report count none. */
  hasNoFiles?: boolean;
  /** With it, the job looks for work this often until it is stopped. */
  pollMs?: number;
}

/** What a file channel needs of a source of files, in order to hold them from one run to the next. */
export interface FileQueue {
  /** A file may be retired as soon as the file channel has all of its rows. */
  readonly retiresEarly: boolean;
  /** Says which file channel this job has, before the source's `waiting`. */
  useChannel(channel: string): void;
  /** Takes up to `most` files for one log. It returns none when no file waits. */
  take(most: number, signal: AbortSignal, holder: Holder): Promise<ClaimedFile[]>;
  /** The file of a token, as its holder left it. It may be gone, or another's by now. */
  reclaim(token: ClaimToken, holder: Holder): Promise<ClaimedFile>;
  /** Frees every file that this channel holds. It is called when the channel has no rows of theirs. */
  unbind(channel: string): Promise<void>;
  /** The split that loads a file. The channel passes a stand-in, whose rows come from its log. */
  splitOf(file: ClaimedFile): OpenSplit;
}

/** One log of a file channel. Both members are stored in locks. */
export interface Holder {
  channel: string;
  lane: number;
}

/** Stands for one taking of one file by a holder. It is stored with the file's rows. */
export interface ClaimToken extends JsonObject {
  id: string;
}

/** A file that is held until it is retired, set aside or released. */
export interface ClaimedFile {
  readonly name: string;
  /** `begin` was called for this very file before, by an owner that has since stopped. */
  readonly isLeftover: boolean;
  /** Why the file must not be loaded unless the ledger knows its name. */
  readonly unsafeReason?: string;
  /** Set if a holder took the file. */
  readonly token?: ClaimToken;
  /** False once the file is retired or gone. */
  isPresent(): Promise<boolean>;
  /** False once another process has taken the file over. */
  isHeld(): Promise<boolean>;
  /** Equal for equal content. It reads the file unless `read` has. */
  contentId(): Promise<string>;
  /** Marks the file as being loaded. False if it is not ready after all. */
  begin(): Promise<boolean>;
  /** Fails if the file is not what the task's position was taken from, or changes while it is read. */
  read(task: TaskContext): AsyncIterable<Batch>;
  /** Runs after each commit but the last. */
  committed(position: Json, rows: number): Promise<void>;
  /** Runs once the file's rows are durable. False if it has changed since it was read. */
  retire(contentId?: string): Promise<boolean>;
  /** Returns where the reason was written. */
  setAside(reason: string): Promise<string>;
  /** Has the file taken again a little later. False if it has had its tries. */
  postpone(): boolean;
  /** Runs last, whatever happened. With `isKept`, the file stays its holder's, to be reclaimed. */
  release(isKept?: boolean): Promise<void>;
}
