import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError } from './errors.js';
import type { Logger } from './log/logger.js';

const USUAL_WAITS_MS = [200, 500, 1000, 2000, 4000];
const FIRST_THROTTLED_WAIT_MS = 200;
const LONGEST_THROTTLED_WAIT_MS = 20_000;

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
  /** How long to back off from a server that throttles. Unset, that is a transient error like any other. */
  retrySec?: number;
  /** Every transient error is retried for `retrySec`, for work that its task cannot start again. */
  isPatient?: boolean;
}

/** A few more attempts after transient errors, and as many as fit into `retrySec` while a server throttles. */
export function retryOf({ log, signal, waitsMs = USUAL_WAITS_MS, retrySec, isPatient }: Retrying): Retry {
  let throttles = 0;
  return new Retry((error, failures, failingMs) => {
    if (!(error instanceof DataxError && error.transient)) throw error;
    if (failures === 0) throttles = 0;
    const waitMs =
      (isPatient || error.throttled) && retrySec !== undefined
        ? throttledWait(throttles++, retrySec * 1000 - failingMs)
        : waitsMs.at(failures - throttles);
    if (waitMs === undefined) throw error;
    log.warn(`Trying again: ${error.message}`);
    return waitMs;
  }, signal);
}

/** The pause is partly random, so that channels that were refused together do not come back together. */
function throttledWait(throttles: number, leftMs: number): number | undefined {
  const longest = Math.min(FIRST_THROTTLED_WAIT_MS * 2 ** throttles, LONGEST_THROTTLED_WAIT_MS);
  return leftMs > 0 ? Math.min(longest * (0.5 + Math.random() / 2), leftMs) : undefined;
}

/** Repeats work after a transient error, a few times. It is told when an earlier attempt may have had its effect. */
export function withRetries<T>(context: Retrying, work: (isAgain: boolean) => Promise<T>): Promise<T> {
  return retryOf(context).run(work);
}
