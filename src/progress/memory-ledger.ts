import type { Ledger, LedgerChange, LedgerEntry } from '../storage/ledger.js';

/** The ledger of a run that keeps no checkpoints. No other process can reach it, so it compares no revisions. */
export class MemoryLedger implements Ledger {
  protected readonly entries = new Map<string, LedgerEntry>();

  /** A worker thread passes its changes on to the job's own ledger through `onChange`. */
  constructor(private readonly onChange?: (changes: LedgerChange[]) => void) {}

  async open(): Promise<void> {}

  get(keys: string[]): Promise<LedgerEntry[]> {
    return Promise.resolve(keys.flatMap((key) => this.entries.get(key) ?? []));
  }

  /** It holds one run, so none of its entries is old enough to be pruned. */
  list(prefix: string, finishedBefore?: number): Promise<LedgerEntry[]> {
    const entries = finishedBefore === undefined ? [...this.entries.values()] : [];
    return Promise.resolve(entries.filter(({ key }) => key.startsWith(prefix)));
  }

  change(changes: LedgerChange[]): Promise<boolean> {
    for (const { key, revision, value } of changes) {
      if (value === undefined) this.entries.delete(key);
      else this.entries.set(key, { key, revision: revision + 1, value });
    }
    this.onChange?.(changes);
    return Promise.resolve(true);
  }
}
