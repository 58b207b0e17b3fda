import type { Outlet } from '../../engine/task/checkpointed/source.js';
import type { Pace } from '../../engine/task/pace.js';
import type { TaskLog } from './task-log.js';

/** What stands between one task's reader and its writer under a file channel. */
export interface TaskBuffer extends Outlet {
  readonly log: TaskLog;
  /** The reader's side. It runs once, with no pace if the source is not to be read. */
  fill(pace: Pace | undefined, signal: AbortSignal): Promise<void>;
}
