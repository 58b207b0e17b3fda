// The contract of a reader whose files keep coming.

import type { Json, JsonObject } from '../../json.js';
import type { Batch } from '../../record/batch.js';
import type { Schema } from '../../record/column.js';
import type { Ledger } from '../../storage/ledger.js';
import type { Awaitable, Lifecycle, PluginContext } from './contract.js';
import type { TaskContext } from './task-context.js';

/** A source that keeps delivering files, which channels and processes share out among themselves. */
export interface Feed {
  readonly rules: FeedRules;
  /** For a writer that keeps no ledger. */
  ledger(job: string): Ledger;
  /** Looks for work, on the job's own thread. `channel` is the job's file channel. */
  waiting(channel?: string): Promise<{ count: number; estimatedRows: number }>;
  /** The schema of each waiting file that can be read. */
  schemas(): AsyncIterable<Schema>;
  /** The rows of the waiting files. Changes nothing. */
  peek(task: TaskContext): AsyncIterable<Batch>;
  /** Why each entry that would be input cannot even be taken, such as a link that leads nowhere. */
  unreadable(): Promise<string[]>;
  /** Whether it would take this file, or the files in this folder, as input. The path need not exist yet. */
  covers(path: string, isFile: boolean): Promise<boolean>;
  /** The job writes to this folder at another address. If its ledger turns up in the feed, taking files fails. */
  watchForOutput(folder: string, job: string): void;
  /** Keeps other processes that ask the same off the whole feed, until the job ends. False if one of them has it. */
  reserve(): Promise<boolean>;
  /** Takes up to `most` files for the caller alone. It returns none when the feed is drained. */
  take(most: number, signal: AbortSignal, holder?: Holder): Promise<Parcel[]>;
  /** The file of a ticket, as its holder left it. It may be gone, or another's by now. */
  reclaim(ticket: Ticket, holder: Holder): Promise<Parcel>;
  /** Frees every file that this channel holds. It has no rows of theirs. */
  unbind(channel: string): Promise<void>;
  /** Changes nothing. */
  status(): Promise<FeedStatus>;
}

/** One log of a file channel. It keeps the files that it takes from one run to the next. */
export interface Holder {
  channel: string;
  lane: number;
}

/** Stands for one taking of one file by a holder. It is stored with the file's rows. */
export interface Ticket extends JsonObject {
  id: string;
}

export interface FeedRules {
  /** A file may be retired as soon as a file channel has all of its rows. */
  retiresEarly: boolean;
  /** Nothing is left of a file that is retired. */
  deletesFiles: boolean;
  commitCount: number;
  commitSec: number;
  maxOutstanding: number;
  idleSec: number;
  maxBackoffMs: number;
  keepHistoryDays: number;
  /** Every file gives the same number of columns, so a target that does not fit is the job's fault. */
  hasFixedColumns: boolean;
  /** Set, to the reason, if the feed cannot be shared among consumers. */
  whyAlone?: string;
  /** A sentence on what it takes to have a set-aside file taken again, if moving it back will not do. */
  redelivery?: string;
  /** Set if the job goes on until it is stopped. */
  pollMs?: number;
}

export interface FeedStatus {
  waiting: string[];
  inProgress: {
    name: string;
    owner?: string;
    channel?: string;
    rows?: number;
    fraction?: number;
    silentMs?: number;
    isStale: boolean;
  }[];
  bad: { name: string; reason: string }[];
  /** Absent if finished files leave no trace, so that only the ledger knows them. */
  done?: number;
}

/** One file of a feed, held until it is retired, set aside or released. */
export interface Parcel {
  /** Its name within the feed. The same name means the same entry in the ledger. */
  readonly name: string;
  /** `begin` was called for this very file before, by an owner that has since stopped. */
  readonly isLeftover: boolean;
  /** Why it must not be loaded unless the ledger knows its name. */
  readonly doubt?: string;
  /** Set if a holder took it. */
  readonly ticket?: Ticket;
  /** False once it is retired or gone. */
  isPresent(): Promise<boolean>;
  /** False once another process has taken it over. */
  isHeld(): Promise<boolean>;
  /** Equal for equal content. It reads the file unless `read` has. */
  contentId(): Promise<string>;
  /** Runs once it is claimed in the ledger. False if it is not ready after all. */
  begin(): Promise<boolean>;
  /** Fails if the file is not what `task.from` was taken from, or changes while it is read. */
  read(task: TaskContext): AsyncIterable<Batch>;
  /** Runs after each commit but the last. */
  committed(position: Json, rows: number): Promise<void>;
  /** Runs once its rows are durable. False if it has changed since it was read. */
  retire(contentId?: string): Promise<boolean>;
  /** Returns where the reason was written. */
  setAside(reason: string): Promise<string>;
  /** Has it taken again a little later. False if it has had its tries. */
  postpone(): boolean;
  /** Runs last, whatever happened. With `isKept`, it stays its holder's, to be reclaimed. */
  release(isKept?: boolean): Promise<void>;
}

/** A reader that always runs under checkpoints, and has files in place of splits. */
export interface FeedReader extends Lifecycle {
  readonly feed: Feed;
}

export function defineFeedReader<Options>(
  create: (context: PluginContext<Options>) => Awaitable<FeedReader>,
): typeof create {
  return create;
}
