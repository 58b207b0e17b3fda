import { setMaxListeners } from 'node:events';
import { DataxError } from './errors.js';

/** How long work may take to wind down once it is told to stop. After that it is left behind. */
export const STOP_GRACE_MS = 3000;
const DRAIN_MS = 2000;

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

export class StoppedBySignal extends DataxError {
  constructor(readonly signal: NodeJS.Signals) {
    super('INTERRUPTED', `stopped by ${signal}`);
  }
}

export function createStopper(): AbortController {
  const stopper = new AbortController();
  // Every channel and connection listens, so many listeners are no leak.
  setMaxListeners(0, stopper.signal);
  return stopper;
}

/** Runs `work` with a stopper of its own, which also stops when a parent does. */
export async function withStopper<T>(
  parent: AbortSignal | AbortSignal[],
  work: (stopper: AbortController) => Promise<T>,
): Promise<T> {
  const parents = [parent].flat();
  const stopper = createStopper();
  const forward = ({ target }: Event): void => stopper.abort((target as AbortSignal).reason);
  for (const signal of parents) signal.throwIfAborted();
  for (const signal of parents) signal.addEventListener('abort', forward);
  try {
    return await work(stopper);
  } finally {
    for (const signal of parents) signal.removeEventListener('abort', forward);
  }
}

/** Passes a job's stop on to its work. A signal or a timeout first gives running tasks a moment to commit. */
export class GracefulStop {
  private readonly stopper = createStopper();
  readonly signal = this.stopper.signal;
  private drainer?: AbortController;

  constructor(private readonly outer: AbortSignal) {
    const stop = (): void => this.stopper.abort(outer.reason);
    const onStop = (): void => {
      const { reason } = outer as { reason: unknown };
      if (
        !this.drainer ||
        !(reason instanceof DataxError && ['INTERRUPTED', 'TIMEOUT'].includes(reason.code))
      )
        return stop();
      this.drainer.abort(reason);
      setTimeout(stop, DRAIN_MS).unref();
    };
    if (outer.aborted) stop();
    else outer.addEventListener('abort', onStop);
  }

  /** `work` gets the signal to drain. If that has come, the stop follows when `work` has ended, and is thrown. */
  async withDraining(work: (draining: AbortSignal) => Promise<void>): Promise<void> {
    this.drainer = createStopper();
    await work(this.drainer.signal).finally(() => {
      this.drainer = undefined;
      if (this.outer.aborted) this.stopper.abort(this.outer.reason);
      this.outer.throwIfAborted();
    });
  }
}

export function settlesWithin(work: Promise<unknown>, milliseconds: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds, false);
    const settled = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    work.then(settled, settled);
  });
}

/**
 * Waits for `work`. Once `signal` has aborted it waits only for the grace period, and throws the signal's
 * reason: the errors that follow a stop are its effects, not its cause.
 */
export async function untilStopped<T>(
  work: Promise<T>,
  signal: AbortSignal,
  graceMs = STOP_GRACE_MS,
): Promise<T> {
  let wake = (): void => {};
  await new Promise<void>((resolve) => {
    wake = resolve;
    work.then(wake, wake);
    if (signal.aborted) wake();
    else signal.addEventListener('abort', wake);
  });
  signal.removeEventListener('abort', wake);
  if (!signal.aborted) return work;
  await settlesWithin(work, graceMs);
  throw signal.reason;
}

/** Waits for all the jobs. The first to fail stops the others. */
export function allOrStop(jobs: Promise<void>[], stopper: AbortController): Promise<unknown> {
  return Promise.all(jobs.map((job) => job.catch((error: unknown) => stopper.abort(error))));
}
