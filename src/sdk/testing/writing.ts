import type { WriterTask } from '../plugin/contract.js';
import type { Schema } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
import { runsOf } from '../../engine/task/pace.js';
import type { Rig } from './rig.js';

/** Takes a writer as far as a job would, and returns how to open each of its tasks. */
export async function startWriter(
  rig: Rig,
  columns: Schema,
  tasks = 1,
): Promise<(id?: number) => Promise<WriterTask>> {
  const { writer } = rig.plugins;
  await writer.check?.([columns]);
  await writer.prepare?.();
  const targets = await writer.targets?.(
    tasks,
    Array.from({ length: tasks }, () => ({})),
  );
  return async (id = 0) => writer.open(rig.task(id), targets?.[id] ?? null);
}

/** With `recycles`, the batch's memory is overwritten as soon as `write` returns, as the engine may do. */
export async function writeRows(
  rig: Rig,
  task: WriterTask,
  columns: Schema,
  rows: readonly Row[],
  recycles = false,
): Promise<void> {
  if (rows.length === 0) return;
  const batch = rig.batchOf(columns, rows);
  for (const run of runsOf(batch, task.maxRows, task.maxBytes)) await task.write(run);
  if (!recycles) return;
  batch.bytes.fill('?');
  batch.memory.release();
}
