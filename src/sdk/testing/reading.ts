import type { Json } from '../../json.js';
import type { Split } from '../plugin/contract.js';
import type { Batch } from '../../record/batch.js';
import type { Rig } from './rig.js';

/** A reader's splits as they arrive on another thread. A feed's files stand in for them. */
export async function splitsOf(rig: Rig, channels: number, resumable = false): Promise<Split[]> {
  const { reader } = rig.plugins;
  if ('feed' in reader) return (await reader.feed.status()).waiting.map((label) => ({ label }));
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
  if (!('feed' in reader)) return void (yield* reader.read(split, task));
  await reader.feed.waiting();
  const parcels = await reader.feed.take(Infinity, task.signal);
  try {
    for (const parcel of parcels) if (parcel.name === split.label) yield* parcel.read(task);
  } finally {
    for (const parcel of parcels) await parcel.release();
  }
}
