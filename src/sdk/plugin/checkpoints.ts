// What a plugin needs to take part in checkpoints. docs/checkpoints.md describes the protocol.

import type { Json } from '../../json.js';
import type { Ledger } from '../../storage/ledger.js';

/** Where a plugin reads or writes, without passwords or options. It tells one job from another. */
export interface Place {
  servers: string[];
  /** Tables, folders or files. */
  names: string[];
}

export interface CheckpointSettings {
  /** The job's id, in hex. */
  job: string;
  /** False if the job consents to repeated rows. */
  exact: boolean;
  /** How long a transaction may stay silent before the target ends it. */
  idleSec: number;
  /** A file channel fills while the target is down, so a failure to connect should be reported at once. */
  isBuffered: boolean;
  /** Absent for a reader with a `source`, whose runs only ever add to the target. */
  run?: {
    /** The run's key, in hex. Runs with the same variables have the same, and follow each other. */
    slot: string;
    /** The reader takes only what is new, so its splits differ in number from run to run. */
    isIncremental?: boolean;
  };
}

/** The ledger that a job has if its writer keeps none. A writer may make it its own, to commit entries with the checkpoints. */
export interface LocalLedger {
  /** Call it no earlier than the writer's next step. */
  ledger(): Ledger;
  /** It lies beside the source, where other machines may use it at the same time. Otherwise it is in the state folder. */
  isShared: boolean;
}

/** A task commits at the reader's next position once any of these is reached. */
export interface CommitPolicy {
  rows?: number;
  bytes?: number;
  /** It is 1 unless set. The timer also runs while the reader is silent. */
  seconds?: number;
}

export interface WriterCheckpoints<Target> {
  /** The ledger in the target. With it, `WriterTask.commit` must exist. Tasks give their target. */
  ledger?(target?: Target): Ledger;
  /**
   * For a writer without a ledger, whose `flush` delivers all its rows or none under a token. It is asked after a
   * crash or an error whether that token's rows have arrived. Before it says no, it must make sure that they never will.
   */
  hasArrived?(token: string, target: Target): Promise<boolean>;
  /** Rows may be repeated without the job's consent. */
  repeatsAreHarmless?: boolean;
  /** True if `post` runs the job's own statements, which may not be safe to repeat, and false if it does nothing. */
  hasPostSql?: boolean;
  /** The ledger shuts out only the processes that share the state folder. */
  usesStateFolder?: boolean;
  /** The most channels that can each have rows uncommitted. */
  maxChannels?: number;
  /** When to commit, unless the reader's source says so. */
  commit?: CommitPolicy;
  /**
   * Runs before `targets`, and before `prepare`, which a resumed run leaves out. The id is in hex. `earlier` is that of
   * the run whose place a new one takes, and which will not be resumed.
   */
  beginRun?(id: string, resumed: boolean, earlier?: string): void | Promise<void>;
  /** Runs once the ledger says that the run has finished. */
  endRun?(): Promise<void>;
  /** Drops the rows that the writer `stages`. With it, a run whose complete rows are refused is discarded, and not resumed. */
  discardRun?(): Promise<void>;
}

/** How far a split has come. */
export type Progress = {
  position?: Json;
  done: boolean;
};

type Counts = { read: number; written: number; dirty: number; dropped?: number; bytes?: number };

/** The ledger's entry for one split. The counts are of everything before the position. A source may add members. */
export type Checkpoint = Progress &
  Counts & {
    label: string;
    /** The owner of the claim that wrote the checkpoint. */
    by?: string;
    /** The counts when the distributed run of `by` first claimed the split. */
    before?: Counts;
    /** For a writer that is not under checkpoints: the rows that it is known to have got, also beyond the position. */
    sent?: number;
    /** The checkpoint that holds instead if the rows of this token have arrived. `loss` says why only some of them did. */
    pending?: { token: string; checkpoint: Checkpoint; loss?: string };
  };
