import type { TaskContext } from './task-context.js';
import type { Batch } from '../../record/batch.js';
import type { Schema } from '../../record/column.js';
import { convertBatch, type ColumnRules, type Rejection } from '../../record/convert.js';

/** Reports a writer's dirty rows in the order of the batch. */
export function reportRejected(
  task: Pick<TaskContext, 'dirty'>,
  batch: Batch,
  rejected: Map<number, Rejection>,
): void {
  for (const [row, rejection] of [...rejected].sort(([a], [b]) => a - b)) task.dirty(batch, row, rejection);
}

/** The rows that pass the rules. The others are reported. */
export function convertOrReport(
  source: Batch,
  schema: Schema,
  columns: ColumnRules[],
  task: Pick<TaskContext, 'dirty'>,
): Batch {
  const { batch, rejected } = convertBatch(source, schema, columns);
  for (const [row, rejection] of rejected) task.dirty(source, row, rejection);
  return batch;
}
