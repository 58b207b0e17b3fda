import type { Json } from '../../json.js';
import type { Split } from '../plugin/contract.js';
import type { Batch } from '../../record/batch.js';
import type { Rig } from './rig.js';

/** A reader's splits as they arrive on another thread. The waiting splits of a source stand in for them. */
export async function splitsOf(rig: Rig, channels: number, resumable = false): Promise<Split[]> {
  const { reader } = rig.plugins;
  if (reader.source) {
    await reader.source.waiting();
    const open = await reader.source.take(Infinity, rig.task().signal);
    for (const split of open) await split.release?.();
    return open.map(({ name }) => ({ label: name }));
  }
  const needs = { channels, tablesApart: false, upserts: false, keepOrder: false, resumable };
  await reader.check?.(needs);
  await reader.prepare?.();
  const splits: Split[] = [];
  for await (const split of (await reader.splits?.(channels, needs)) ?? [{}]) splits.push(split);
  return JSON.parse(JSON.stringify(splits)) as Split[];
}

export async function* batchesOf(
  rig: Rig,
  split: Split,
  checkpoint?: { from?: Json; maxRows: number },
): AsyncGenerator<Batch> {
  const { reader } = rig.plugins;
  const task = rig.task(0, checkpoint);
  if (!reader.source) return void (yield* reader.read(split, task));
  await reader.source.waiting();
  const open = await reader.source.take(Infinity, task.signal);
  try {
    for (const one of open) if (one.name === split.label) yield* one.read(task);
  } finally {
    for (const one of open) await one.release?.();
  }
}
