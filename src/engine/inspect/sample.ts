import { ReaderState } from '../../progress/reader-state.js';
import { readRun } from '../../progress/stored-run.js';
import type { Json } from '../../json.js';
import { during } from '../../errors.js';
import { newTaskStats } from '../../report/task-stats.js';
import type { Split } from '../../sdk/plugin/contract.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import { describeOrigin, type Batch } from '../../record/batch.js';
import type { Cell, Schema } from '../../record/column.js';
import type { Steps } from '../steps/steps.js';

const MOST_DIRTY_NOTED = 5;

export interface Sample {
  schema: Schema;
  rows: Cell[][];
  dirty: string[];
  /** If each table has its own target: the one shown, and the rest. */
  tables: string[];
}

/** The first rows that a run would write. The writer is not asked, and no state changes. */
export async function takeSample(steps: Steps, most: number, stop: () => void): Promise<Sample> {
  const { transformers } = steps.plugins;
  const sample: Sample = { schema: [], rows: [], dirty: [], tables: [] };
  const task: TaskContext = {
    id: 0,
    signal: steps.environment.signal,
    trace() {},
    dirty(batch, row, { reason, column }) {
      const origin = batch.origin?.(row);
      const place = [origin && describeOrigin(origin), column && `column "${column}"`].filter(Boolean);
      if (sample.dirty.length < MOST_DIRTY_NOTED) sample.dirty.push([...place, reason].join(': '));
    },
  };
  const stats = newTaskStats({ id: 0, label: '', split: {} }, 0);
  const batches = batchesOf(steps, await splitsOf(steps, sample), task);
  await during(steps.content.reader.name, async () => {
    for await (const read of batches) {
      const batch = transformers?.apply(read, task.dirty.bind(task), stats) ?? read;
      if (sample.rows.length === 0 && batch.schema.length > 0) sample.schema = batch.schema;
      sample.rows.push(...batch.slice(0, Math.min(batch.rowCount, most - sample.rows.length)).rows());
      batch.memory.release();
      // Stopping first ends a query that is still running.
      if (sample.rows.length >= most) return stop();
    }
  });
  // The check knows more of the types than the rows do.
  const [checked] = transformers?.columns(steps.schemas) ?? steps.schemas;
  if (checked && (sample.schema.length === 0 || checked.length === sample.schema.length))
    sample.schema = checked;
  return sample;
}

async function splitsOf(steps: Steps, sample: Sample): Promise<Split[]> {
  const { reader } = steps.plugins;
  // The writer is not asked whether it upserts. One that does is refused nothing.
  const needs = { ...steps.needs, channels: 1, keepOrder: true, upserts: true };
  const state = reader.remember && (await stateOf(steps));
  steps.schemas = (await steps.run('check', 'reader', () => reader.check?.(needs))) ?? [];
  steps.schemas = (await steps.run('check', 'reader', () => reader.inferTypes?.(needs))) ?? steps.schemas;
  const splits = await steps.plan({ ...needs, resumable: reader.remember !== undefined, state });
  if (!needs.tablesApart || splits.length === 0) return splits;
  sample.tables = [...new Set(splits.flatMap(({ table }) => table ?? []))];
  steps.schemas = steps.schemas.filter(([{ table }]) => table === splits[0].table);
  return splits.filter(({ table }) => table === splits[0].table);
}

/** The target may be down, and then the copy in the state folder must do. */
export async function stateOf({ identity, progress }: Steps): Promise<Json | undefined> {
  const state = new ReaderState(identity, progress.place);
  const stored = await readRun(progress.ledger(), identity.runKey).catch(() => undefined);
  state.catchUp(stored?.state?.value);
  return state.value;
}

async function* batchesOf(steps: Steps, splits: Split[], task: TaskContext): AsyncIterable<Batch> {
  for (const split of splits) yield* steps.plugins.reader.read(split, task);
}
