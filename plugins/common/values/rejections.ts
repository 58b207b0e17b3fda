import type { Batch, Rejection, TaskContext } from 'datax-ts/plugin';

/** Reports a writer's dirty rows in the order of the batch. */
export function reportRejected(task: TaskContext, batch: Batch, rejected: Map<number, Rejection>): void {
  for (const [row, rejection] of [...rejected].sort(([a], [b]) => a - b)) task.dirty(batch, row, rejection);
}
