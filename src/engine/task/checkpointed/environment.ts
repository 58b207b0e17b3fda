import type { Backoff } from '../../../progress/backoff.js';
import type { Checkpoints } from '../../../progress/checkpoints.js';
import type { Logger } from '../../../log/logger.js';
import type { TaskStats } from '../../../report/task-stats.js';
import type { Ledger } from '../../../storage/ledger.js';
import type { DirtyRows } from '../dirty-rows.js';
import type { TaskEnvironment } from '../environment.js';
import type { Pace } from '../pace.js';
import type { TaskPlan } from '../plan.js';

export interface PassEnvironment extends TaskEnvironment {
  checkpoints: Checkpoints;
  task: TaskPlan;
  stats: TaskStats;
  pace: Pace;
  dirtyRows: DirtyRows;
  ledger: Ledger;
  rowsPerCommit: number;
  onCommit(): void;
  /** A file channel needs the room that a commit would free. */
  isPressed(): boolean;
}

/** A task that takes a feed's files. */
export interface Consumer {
  environment: PassEnvironment;
  backoff: Backoff;
  log: Logger;
  signal: AbortSignal;
}
