import { join } from 'node:path';
import type { ErrorLimit } from '../config/job-config.js';
import type { Json } from '../json.js';
import type { CheckpointSettings, WriterCheckpoints } from '../sdk/plugin/checkpoints.js';
import type { Reader, Writer } from '../sdk/plugin/contract.js';
import type { Feed, FeedReader } from '../sdk/plugin/feed.js';
import { FolderLedger } from '../storage/folder-ledger.js';
import type { Ledger } from '../storage/ledger.js';
import { localStorage } from '../storage/local.js';
import { stateFolder } from '../storage/state-folder.js';
import type { ChannelPlan } from './channel-plan.js';

/** What every thread needs to know of a job's checkpoints. */
export interface CheckpointPlan {
  settings: CheckpointSettings;
  /** The job's id outside its target, where it must tell the targets' servers apart too. */
  localJob: string;
  errorLimit: ErrorLimit;
  /** The dirty records that a resumed run had committed. */
  earlierDirty: number;
  /** How long transient errors may last. Absent means for ever. */
  retrySec?: number;
  /** Files that were set aside start again from their first row. */
  restart: boolean;
  /** A feed's one consumer must keep other processes off it. */
  isAlone?: boolean;
  channel?: ChannelPlan;
}

export function feedOf(reader: Reader | FeedReader): Feed | undefined {
  return 'feed' in reader ? reader.feed : undefined;
}

/** Puts one thread's writer under checkpoints, and finds the ledger. */
export class Checkpoints {
  readonly writer: WriterCheckpoints<Json>;
  readonly feed?: Feed;
  private besideReader?: Ledger;

  constructor(
    readonly plan: CheckpointPlan,
    reader: Reader | FeedReader,
    writer: Writer,
  ) {
    this.writer = writer.checkpoint?.(plan.settings) ?? {};
    this.feed = feedOf(reader);
  }

  /** Whether rows and their position commit together. */
  get isAtomic(): boolean {
    return this.writer.ledger !== undefined;
  }

  ledger(target?: Json): Ledger {
    if (this.writer.ledger) return this.writer.ledger(target);
    const { localJob } = this.plan;
    return (this.besideReader ??=
      this.feed?.ledger(localJob) ??
      new FolderLedger(localStorage, join(stateFolder(), localJob, 'progress')));
  }
}
