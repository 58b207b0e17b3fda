// What a file channel needs of a source of files, in order to hold them from one run to the next.

import type { Json, JsonObject } from '../../json.js';
import type { Batch } from '../../record/batch.js';
import type { OpenSplit } from './source.js';
import type { TaskContext } from './task-context.js';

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
