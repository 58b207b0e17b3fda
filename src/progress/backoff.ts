import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError } from '../errors.js';
import type { Logger } from '../log/logger.js';
import type { Side } from '../loader/catalog.js';
import type { Checkpoints } from './checkpoints.js';

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 4000;

export function mayPass(error: unknown): error is DataxError {
  return error instanceof DataxError && (error.transient || error.outage || error.code === 'STALLED');
}

/** Waits between attempts for as long as a job's transient errors may last. */
export class Backoff {
  private failures = 0;
  private failingSince = 0;

  constructor(
    private readonly checkpoints: Checkpoints,
    private readonly log: Logger,
    private readonly signal: AbortSignal,
    private readonly side: Side = 'writer',
  ) {}

  /** Repeats `work` after each transient error. `isAgain` says that an earlier attempt may have got anywhere. */
  async retry<T>(work: (isAgain: boolean) => Promise<T>): Promise<T> {
    for (let isAgain = false; ; isAgain = true) {
      try {
        return await work(isAgain);
      } catch (error) {
        await this.after(error);
      }
    }
  }

  /** Call this when work has got further. */
  reset(): void {
    this.failures = 0;
  }

  private async after(error: unknown): Promise<void> {
    const { signal } = this;
    const { plan, feed } = this.checkpoints;
    signal.throwIfAborted();
    if (!mayPass(error)) throw error;
    const [seconds = Infinity, setting] =
      plan.channel && this.side === 'writer'
        ? [plan.channel.writerRetrySec, 'core.transport.channel.file.writerRetrySec']
        : [plan.retrySec, 'job.setting.retrySec'];
    if (this.failures === 0) this.failingSince = performance.now();
    const leftMs = seconds * 1000 - (performance.now() - this.failingSince);
    if (leftMs <= 0)
      throw new DataxError(error.code, `${error.message}. It was tried for ${seconds} s (${setting})`);
    const waitMs = Math.min(
      FIRST_WAIT_MS * 2 ** this.failures++,
      feed?.rules.maxBackoffMs ?? LONGEST_WAIT_MS,
    );
    this.log.warn(`Trying again from the last commit in ${waitMs} ms: ${error.message}`);
    // Two tasks that deadlocked must not come back at the same moment.
    await sleep(Math.min(waitMs * (0.9 + Math.random() / 10), leftMs), undefined, { signal });
  }
}
