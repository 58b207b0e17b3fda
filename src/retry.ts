import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError } from './errors.js';
import type { Logger } from './log/logger.js';

const USUAL_WAITS_MS = [200, 500, 1000, 2000, 4000];

export interface Retrying {
  log: Logger;
  signal: AbortSignal;
  /** The pause before each further attempt, if not the usual ones. */
  waitsMs?: number[];
}

/** Repeats work after a transient error. It is told when an earlier attempt may have had its effect. */
export async function withRetries<T>(context: Retrying, work: (isAgain: boolean) => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await work(failures > 0);
    } catch (error) {
      await pauseAfter(error, failures, context);
    }
  }
}

/** Waits until the next attempt is due. It throws the error if there is to be none. */
export async function pauseAfter(error: unknown, failures: number, context: Retrying): Promise<void> {
  const { log, signal, waitsMs = USUAL_WAITS_MS } = context;
  const wait = waitsMs.at(failures);
  if (wait === undefined || signal.aborted || !(error instanceof DataxError && error.transient)) throw error;
  log.warn(`Trying again: ${error.message}`);
  await sleep(wait, undefined, { signal });
}
