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
  /** @internal A file channel fills while the target is down, so a failure to connect should be reported at once. */
  isBuffered: boolean;
  /** Absent for a feed, whose runs only ever add to the target. */
  run?: {
    /** In hex. Runs with the same variables follow each other in one slot. */
    slot: string;
    /** @internal The reader takes only what is new, so its splits differ in number from run to run. */
    isIncremental?: boolean;
  };
}

export interface WriterCheckpoints<Target> {
  /** The ledger in the target. With it, `WriterTask.commit` must exist. Tasks give their target. */
  ledger?(target?: Target): Ledger;
  /** @internal Rows may be repeated without the job's consent. */
  repeatsAreHarmless?: boolean;
  /** @internal `post` runs the job's own statements, which may not be safe to repeat. */
  hasPostSql?: boolean;
  /** @internal The ledger shuts out only the processes that share the state folder. */
  usesStateFolder?: boolean;
  /** The most channels that can each have rows uncommitted. */
  maxChannels?: number;
  /** @internal How far apart a run's commits may grow. */
  longestCommitSec?: number;
  /** Runs before `targets`, and before `prepare`, which a resumed run leaves out. The id is in hex. */
  beginRun?(id: string, resumed: boolean): void | Promise<void>;
  /** Runs once the ledger says that the run has finished. */
  endRun?(): Promise<void>;
}

/** How far a split has come. */
export interface Progress {
  position?: Json;
  done: boolean;
}
