import type { Totals } from '../../report/task-stats.js';
import type { GroupEvent, GroupPlan, TaskPlan, TransferPlan } from '../task/plan.js';

/** Where task groups run. */
export interface Executor {
  /** Resolves when every task of the group has succeeded. Once `signal` aborts, it rejects promptly. */
  run(group: GroupPlan, emit: (event: GroupEvent) => void, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

/** Workers on other machines. A step of the job ends where it gives them tasks, and a later one goes on from there. */
export interface Remote {
  /** What they have done for the entry of `job.content` that gave them tasks last. */
  after?: Totals & { content: number; hadTakeover: boolean };
  countGroups(tasks: TaskPlan[], channels: number): number;
  executor(plan: TransferPlan, channels: number): Executor;
}
