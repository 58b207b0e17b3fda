import type { Feed } from '../../plugin/checkpoints.js';
import type { Source } from '../../task/checkpointed/claim.js';
import type { Pace } from '../../task/pace.js';
import type { TaskLog } from './task-log.js';

/** What stands between one task's reader and its writer under a file channel. */
export interface TaskBuffer {
  readonly log: TaskLog;
  /** The reader's side. It runs once, with no pace if the source is not to be read. */
  fill(pace: Pace | undefined, signal: AbortSignal): Promise<void>;
  /** Runs the writer's side, which reads from one of these. */
  deliver(work: (input: { source?: Source; feed?: Pick<Feed, 'take'> }) => Promise<boolean>): Promise<void>;
}
