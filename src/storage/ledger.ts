import type { Json } from '../json.js';

export interface LedgerEntry {
  key: string;
  /** 1 when the entry is created, and one more after each change. */
  revision: number;
  value: Json;
  /** When the entry's work ended, in milliseconds since 1970. Only such entries are ever pruned. */
  finishedAt?: number;
}

export interface LedgerChange {
  key: string;
  /** The revision that the entry must have now, or 0 if it must not exist. */
  revision: number;
  /** The new value. Without one, the entry is removed. */
  value?: Json;
  finishedAt?: number;
}

/** One job's progress. Keys are short and ASCII. */
export interface Ledger {
  /** Creates the store if need be. Without this call the ledger is only read, and a missing store is empty. */
  open(): Promise<void>;
  /** Fails where `open` would lack a right, and changes nothing. */
  probe?(): Promise<void>;
  /** The entries with these keys. Missing ones are left out. */
  get(keys: string[]): Promise<LedgerEntry[]>;
  list(prefix: string, finishedBefore?: number): Promise<LedgerEntry[]>;
  /** Makes all the changes durable, or none and returns false if any revision differs. */
  change(changes: LedgerChange[]): Promise<boolean>;
}
