import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError, type Logger } from 'datax-ts/plugin';

export interface RetryPolicy {
  /** The pause before each further attempt. */
  waitsMs: readonly number[];
  log: Logger;
  signal: AbortSignal;
}

/** Repeats `work` after a transient error. The caller makes sure that repeating it cannot repeat a row. */
export async function retryTransient<T>(
  { waitsMs, log, signal }: RetryPolicy,
  work: () => Promise<T>,
): Promise<T> {
  for (const wait of waitsMs) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted || !(error instanceof DataxError && error.transient)) throw error;
      log.warn(`Trying again: ${error.message}`);
      // Two tasks that deadlocked must not come back at the same moment.
      await sleep(wait * (0.5 + Math.random() / 2), undefined, { signal });
    }
  }
  return work();
}
