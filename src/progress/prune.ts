import type { Ledger } from '../storage/ledger.js';

const DAY_MS = 24 * 3600 * 1000;
const KEY = 'pruned';
const ENTRIES_AT_ONCE = 5000;

export async function hasPruned(ledger: Ledger): Promise<boolean> {
  return (await ledger.get([KEY])).length > 0;
}

/** Removes the entries that finished more than `keepDays` ago. It looks for them at most once a day. */
export async function prune(ledger: Ledger, keepDays: number, now = Date.now()): Promise<void> {
  const [last] = await ledger.get([KEY]);
  if (last && Math.abs(now - Number(last.value)) < Math.min(1, keepDays) * DAY_MS) return;
  if (!(await ledger.change([{ key: KEY, revision: last?.revision ?? 0, value: now }]))) return;
  const old = await ledger.list('', now - keepDays * DAY_MS);
  // An entry that is in use again makes its share fail, which then waits for the next day.
  for (let from = 0; from < old.length; from += ENTRIES_AT_ONCE)
    await ledger.change(
      old.slice(from, from + ENTRIES_AT_ONCE).map(({ key, revision }) => ({ key, revision })),
    );
}
