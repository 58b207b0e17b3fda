import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError } from './errors.js';
import type { Logger } from './log/logger.js';

const USUAL_WAITS_MS = [200, 500, 1000, 2000, 4000];

/** Gives the pause before the next attempt, from the earlier failures and how long they have lasted. It throws to give up. */
export type RetryPolicy = (error: unknown, failures: number, failingMs: number) => number;

/** The one loop that repeats failed work. */
export class Retry {
  private failures = 0;
  private failingSince = 0;

  constructor(
    private readonly policy: RetryPolicy,
    private readonly signal: AbortSignal,
  ) {}

  /** `isAgain` tells `work` that an earlier attempt may have had its effect. */
  async run<T>(work: (isAgain: boolean) => Promise<T>): Promise<T> {
    for (let isAgain = false; ; isAgain = true) {
      try {
        return await work(isAgain);
      } catch (error) {
        await this.pauseAfter(error);
      }
    }
  }

  /** Waits until the next attempt is due, or throws if there is to be none. */
  async pauseAfter(error: unknown): Promise<void> {
    const { signal } = this;
    if (signal.aborted) throw error;
    if (this.failures === 0) this.failingSince = performance.now();
    const waitMs = this.policy(error, this.failures++, performance.now() - this.failingSince);
    await sleep(waitMs, undefined, { signal });
  }

  /** Forgets the failures so far. Call it when the work has got further. */
  reset(): void {
    this.failures = 0;
  }
}

/** What a plugin passes to `withRetries`. Its own context will do. */
export interface Retrying {
  log: Logger;
  signal: AbortSignal;
  /** The pause before each further attempt, if not the usual ones. */
  waitsMs?: number[];
}

/** A few more attempts after transient errors. */
export function retryOf({ log, signal, waitsMs = USUAL_WAITS_MS }: Retrying): Retry {
  return new Retry((error, failures) => {
    if (failures >= waitsMs.length || !(error instanceof DataxError && error.transient)) throw error;
    log.warn(`Trying again: ${error.message}`);
    return waitsMs[failures];
  }, signal);
}

/** Repeats work after a transient error, a few times. It is told when an earlier attempt may have had its effect. */
export function withRetries<T>(context: Retrying, work: (isAgain: boolean) => Promise<T>): Promise<T> {
  return retryOf(context).run(work);
}
