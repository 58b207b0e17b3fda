import type { SpoolFile } from './spool.js';

export interface Admission {
  /** Why the file must not be loaded unless the ledger knows its name. */
  unsafeReason?: string;
  /** It is a loaded file with more at its end, so the ledger must not take it for a new one. */
  hasGrown?: boolean;
}

/** Keeps track of which files are waiting, begun, loaded or bad. Its caller holds the file's lock. */
export interface Keeper {
  /** For a quick look, which needs no lock. */
  isFinished(file: SpoolFile): Promise<boolean>;
  /** Whether the file is still to be loaded, and any reason to doubt that. */
  admit(file: SpoolFile): Promise<Admission | undefined>;
  pathWhileRead(name: string): string;
  /** Puts it there. */
  begin(file: SpoolFile): Promise<void>;
  retire(file: SpoolFile, contentId: string): Promise<void>;
  /** Returns where to look for it, or for the reason. */
  setAside(file: SpoolFile, reason: string): Promise<string>;
  /** Undefined if loaded files leave no trace. */
  countLoaded(): Promise<number | undefined>;
}
