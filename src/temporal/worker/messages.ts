// Between a worker and the process that runs one step for it.

import type { Failure } from '../../errors.js';
import type { LogEntry } from '../../log/logger.js';
import type { Totals } from '../../report/task-stats.js';
import type { AttemptId } from '../../storage/attempt-id.js';
import type { SentGroup, Snapshot, Standing, Submission } from '../protocol.js';

export const TICK_MS = 250;

export interface Assignment {
  job: Submission;
  attemptId: AttemptId;
  workerTimeoutSec: number;
  pluginFolders: string[];
  shared: string[];
  /** To go on from. */
  snapshot: Snapshot;
  standing?: Standing;
  /** For a group. */
  group?: SentGroup;
  /** For a control step after a round. */
  last?: { totals: Totals[]; hadTakeover: boolean };
}

export interface Outcome {
  failure?: Failure;
  next?: { standing: Standing; groups: SentGroup[]; channels: number; staysHome: boolean };
}

export type ToStep = { type: 'start'; assignment: Assignment } | { type: 'tick' } | { type: 'stop' };

export type FromStep =
  { type: 'log'; entry: LogEntry } | { type: 'snapshot'; snapshot: Snapshot; outcome?: Outcome };

export interface WorkerOptions {
  channels: number;
  pluginFolders: string[];
  /** The folders that all workers see at the same path. */
  shared: string[];
}
