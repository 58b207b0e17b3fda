import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DataxError, messageOf } from '../errors.js';
import type { Logger } from '../log/logger.js';
import type { Checkpoint } from '../sdk/plugin/checkpoints.js';
import { replaceFile, syncPath } from '../storage/durable.js';
import type { LedgerChange, LedgerEntry } from '../storage/ledger.js';
import { seal, unseal } from '../storage/sealed.js';
import { stateFolder } from '../storage/state-folder.js';
import type { Identity } from './identity.js';
import { MemoryLedger } from './memory-ledger.js';
import type { RunRecord } from './stored-run.js';

const LEAST_PAUSE_MS = 100;
// A note of many splits is saved less often, so that saving takes at most this share of the time.
const SAVING_SHARE = 1 / 30;

export function notePathOf({ localJob, selectionKey }: Identity): string {
  return join(stateFolder(), localJob, `${selectionKey}.note`);
}

/** Makes it durable, before a thread's first row reaches its writer, that a rerun could repeat rows. */
export async function noteSending(path: string): Promise<void> {
  try {
    writeFileSync(`${path}.sent`, '', { flush: true });
    await syncPath(dirname(path));
  } catch {
    // The note itself cannot be saved either, and has warned of that.
  }
}

export function removeNote(path: string): void {
  for (const file of [path, `${path}.sent`]) rmSync(file, { force: true });
}

/**
 * The ledger of a run whose writer is not under checkpoints. It lies in memory, and is copied to one file at each phase
 * and shortly after other changes. A copy that lags costs nothing, since rows after a checkpoint may repeat anyway.
 */
export class NoteLedger extends MemoryLedger {
  private pauseMs = LEAST_PAUSE_MS;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly path: string,
    private readonly log: Logger,
  ) {
    super();
    if (!existsSync(path)) return;
    const note = unseal<{ entries: LedgerEntry[] }>(readFileSync(path, 'utf8'), path).at(0);
    if (!note)
      throw new DataxError(
        'STATE',
        `${path} is damaged. It tells of an unfinished run. Check the target, and remove it`,
      );
    const hasSent = existsSync(`${path}.sent`);
    for (const entry of note.entries) {
      const checkpoint = entry.value as Partial<Checkpoint>;
      if (hasSent && entry.key.includes(':mark:')) checkpoint.sent ??= 0;
      this.entries.set(entry.key, entry);
    }
  }

  override async change(changes: LedgerChange[]): Promise<boolean> {
    await super.change(changes);
    const { phase } = (changes.at(0)?.value ?? {}) as Partial<RunRecord>;
    if (phase) this.save(phase);
    else this.timer ??= setTimeout(() => this.save(), this.pauseMs).unref();
    return true;
  }

  /** Saves what has changed since the last copy. */
  flush(): void {
    if (this.timer) this.save();
  }

  private save(phase?: RunRecord['phase']): void {
    const started = performance.now();
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      if (phase === 'preparing' || phase === 'finished') removeNote(this.path);
      else replaceFile(this.path, seal({ entries: [...this.entries.values()] }));
    } catch (error) {
      const reason = (error as NodeJS.ErrnoException).code ?? messageOf(error);
      this.log.warn(
        `${this.path} cannot be written (${reason}). If this run stops, the next one may repeat its rows.`,
      );
    }
    this.pauseMs = Math.max(LEAST_PAUSE_MS, (performance.now() - started) / SAVING_SHARE);
  }
}
