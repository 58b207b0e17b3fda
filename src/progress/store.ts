import { join } from 'node:path';
import { DataxError } from '../errors.js';
import type { Json } from '../json.js';
import type { Logger } from '../log/logger.js';
import { Retry } from '../retry.js';
import type { CheckpointSettings, WriterCheckpoints } from '../sdk/plugin/checkpoints.js';
import type { Reader, Writer } from '../sdk/plugin/contract.js';
import type { Source } from '../sdk/plugin/source.js';
import { FolderLedger } from '../storage/folder-ledger.js';
import type { Ledger } from '../storage/ledger.js';
import { localStorage } from '../storage/local.js';
import { stateFolder } from '../storage/state-folder.js';
import { MemoryLedger } from './memory-ledger.js';
import { noteSending } from './note-ledger.js';
import type { LedgerPlace } from './run-marker.js';

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 4000;

/** How long transient errors may last, and the key that says so. No seconds mean for ever. */
export interface Patience {
  seconds?: number;
  setting: string;
}

/** What every thread needs to know of where a job keeps its progress. */
export interface ProgressPlan {
  /** What the writer is told. Without it, the writer is not under checkpoints and delivers rows as it gets them. */
  settings?: CheckpointSettings;
  /** Set if the ledger is a note at this path, which only stops a rerun. */
  notePath?: string;
  /** False if the ledger is only in memory. */
  isDurable: boolean;
  /** The job asked for checkpoints, so it resumes by itself and waits out outages. */
  isAsked: boolean;
  /** The job's id outside its target, where it must tell the targets' servers apart too. */
  localJob: string;
  restarts: boolean;
  patience: Patience;
}

export function isRetryable(error: unknown, waitsOutOutages = true): error is DataxError {
  if (!(error instanceof DataxError)) return false;
  return error.transient || (waitsOutOutages && (error.outage || error.code === 'STALLED'));
}

export function localLedgerFolder(localJob: string): string {
  return join(stateFolder(), localJob, 'progress');
}

/** One thread's way to a job's ledger, which lies in the target, beside the source, in the state folder or in memory. */
export class ProgressStore {
  readonly writer: WriterCheckpoints<Json>;
  readonly source?: Source;
  private ownLedger?: Ledger;
  private noting?: Promise<void>;

  /** It puts the writer under checkpoints if the plan says so, which the writer may refuse. */
  constructor(
    readonly plan: ProgressPlan,
    { reader, writer }: { reader: Reader; writer: Writer },
    memory = new MemoryLedger(),
  ) {
    this.source = reader.source;
    const local = { ledger: () => this.localLedger(), isShared: this.source?.ledger !== undefined };
    this.writer = (plan.settings && writer.checkpoint?.(plan.settings, local)) ?? {};
    if (!plan.settings) this.ownLedger = memory;
  }

  /** Whether a failed task can go on from its checkpoint, which only a writer under checkpoints can. */
  get resumesTasks(): boolean {
    return this.plan.settings !== undefined;
  }

  /** Whether a checkpoint tells exactly which rows the target has. */
  get isExact(): boolean {
    return this.writer.ledger !== undefined || this.writer.hasArrived !== undefined;
  }

  /** Whether a reader without positions commits as it goes, as it would without checkpoints. */
  get countsRows(): boolean {
    return this.resumesTasks && !this.plan.isAsked;
  }

  get place(): LedgerPlace {
    return this.writer.ledger ? 'target' : this.resumesTasks ? 'local' : '';
  }

  /** Runs before rows are written. */
  noteSending(): Promise<void> | undefined {
    return this.plan.notePath === undefined ? undefined : (this.noting ??= noteSending(this.plan.notePath));
  }

  ledger(target?: Json): Ledger {
    return this.writer.ledger ? this.writer.ledger(target) : this.localLedger();
  }

  get isLedgerLocal(): boolean {
    return this.ledger() === this.ownLedger;
  }

  private localLedger(): Ledger {
    const { localJob } = this.plan;
    return (this.ownLedger ??=
      this.source?.ledger?.(localJob) ?? new FolderLedger(localStorage, localLedgerFolder(localJob)));
  }

  /** Waits longer after each transient error, for as long as the job lets them last. */
  backoff(log: Logger, signal: AbortSignal, { seconds = Infinity, setting } = this.plan.patience): Retry {
    const longestMs = this.source?.policy.maxBackoffMs ?? LONGEST_WAIT_MS;
    return new Retry((error, failures, failingMs) => {
      if (!isRetryable(error, this.plan.isAsked)) throw error;
      const leftMs = seconds * 1000 - failingMs;
      if (leftMs <= 0)
        throw new DataxError(error.code, `${error.message}. It was tried for ${seconds} s (${setting})`);
      const waitMs = Math.min(FIRST_WAIT_MS * 2 ** failures, longestMs);
      log.warn(`Trying again from the last commit in ${waitMs} ms: ${error.message}`);
      // Two tasks that deadlocked must not come back at the same moment.
      return Math.min(waitMs * (0.9 + Math.random() / 10), leftMs);
    }, signal);
  }
}
