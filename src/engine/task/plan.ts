import type { CheckpointPlan } from '../../progress/checkpoints.js';
import type { Content, CoreConfig, Rates } from '../../config/job-config.js';
import type { Failure } from '../../errors.js';
import type { Json } from '../../json.js';
import type { LogEntry } from '../../log/logger.js';
import type { DirtyRecord } from '../../report/dirty-record.js';
import type { TaskStats } from '../../report/task-stats.js';
import type { Split } from '../../sdk/plugin/contract.js';
import type { ColumnOptions } from '../../record/column-settings.js';
import type { DirtyFileSettings } from './dirty-file.js';

// Everything here is plain JSON, so that a task group can run anywhere. Batches never leave their group.

export interface TaskPlan {
  id: number;
  /** The split's label, with secrets masked. */
  label: string;
  split: Split;
  target: Json;
  /** The key of its mark, in a run with checkpoints. */
  key?: string;
  /** Where an empty log of a file channel starts. */
  from?: Json;
}

export interface GroupPlan {
  id: number;
  channels: number;
  /** This group's share of the job's limits. */
  rates: Rates;
  tasks: TaskPlan[];
  /** For the reader's `snapshot.join`. It alone is no JSON, and is given only to groups in the job's own process. */
  snapshot?: unknown;
}

/** What all the groups of one content entry have in common. */
export interface TransferPlan extends Content {
  jobId: number;
  column: ColumnOptions;
  core: CoreConfig;
  /** A failed task may start again without repeating rows. */
  repeatable: boolean;
  dirtyFile?: DirtyFileSettings;
  checkpoint?: CheckpointPlan;
}

export type GroupEvent =
  | { type: 'log'; entry: LogEntry }
  | { type: 'task'; stats: TaskStats }
  /** A file channel's reader has failed, while its writer goes on. */
  | { type: 'source'; failure: Failure }
  | { type: 'dirty'; thread: string; record: DirtyRecord };
