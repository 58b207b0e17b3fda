import type { Checkpoint } from '../sdk/plugin/checkpoints.js';
import type { Ledger } from '../storage/ledger.js';
import { isDistributed, compareAttempt } from '../storage/owner.js';

/** The start of the ledger's keys for the checkpoints of a source's splits. */
export const SOURCE_SPLIT = 'file:';
/** The start of the keys of entries that say that splits were loaded since `postSql` last ran. */
export const POST_DUE = 'due:';
/** The key of the time when the job last pruned. */
export const PRUNED = 'pruned';
export const KEEP_HISTORY_DAYS = 30;

const DAY_MS = 24 * 3600 * 1000;
const PRUNED_AT_ONCE = 5000;

export function newCheckpoint(label: string): Checkpoint {
  return { label, read: 0, written: 0, dirty: 0, done: false };
}

/** The rows of a split that are known to be in the target, also beyond its position. */
export function rowsInTarget({ written, sent = 0 }: Checkpoint): number {
  return Math.max(written, sent);
}

export function claimedBy(checkpoint: Checkpoint, by: string): Checkpoint {
  const { read, written, dirty, dropped, bytes } = checkpoint;
  const isFirst = isDistributed() && compareAttempt(checkpoint.by) === undefined;
  return { ...checkpoint, by, ...(isFirst && { before: { read, written, dirty, dropped, bytes } }) };
}

export async function sourceCheckpoints(ledger: Ledger): Promise<Checkpoint[]> {
  return (await ledger.list(SOURCE_SPLIT)).map(({ value }) => value as Checkpoint);
}

/** Removes the entries that finished more than `keepDays` ago. It looks for them at most once a day. */
export async function prune(ledger: Ledger, keepDays = KEEP_HISTORY_DAYS, now = Date.now()): Promise<void> {
  const [last] = await ledger.get([PRUNED]);
  if (last && Math.abs(now - Number(last.value)) < Math.min(1, keepDays) * DAY_MS) return;
  if (!(await ledger.change([{ key: PRUNED, revision: last?.revision ?? 0, value: now }]))) return;
  const old = await ledger.list('', now - keepDays * DAY_MS);
  // An entry that is in use again makes its share fail, which then waits for the next day.
  for (let from = 0; from < old.length; from += PRUNED_AT_ONCE)
    await ledger.change(
      old.slice(from, from + PRUNED_AT_ONCE).map(({ key, revision }) => ({ key, revision })),
    );
}
