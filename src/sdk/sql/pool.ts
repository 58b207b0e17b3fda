import { messageOf } from '../../errors.js';
import type { Logger } from '../plugin/index.js';
import { withRetries } from '../../retry.js';
import type { Session } from './session.js';

const CONNECT_WAITS_MS = [750, 1500];

/** A session, lent until `release`. If the borrower's signal aborts, it is cancelled. */
export interface Lease<S> {
  session: S;
  release(): Promise<void>;
}

/** Lends a session for the length of some work. */
export type Lend<S> = <T>(work: (session: S) => Promise<T>) => Promise<T>;

export async function withLease<S, T>(
  leasing: Promise<Lease<S>>,
  work: (session: S) => Promise<T>,
): Promise<T> {
  const lease = await leasing;
  try {
    return await work(lease.session);
  } finally {
    await lease.release();
  }
}

/** Sessions on one server, all set up alike. Idle ones are kept, since a small task takes less than a login. */
export class Pool<S extends Session> {
  private readonly idle: S[] = [];

  constructor(
    private readonly create: () => S,
    private readonly log: Logger,
  ) {}

  /** Tries again briefly if the server is starting or full. */
  lease(signal: AbortSignal): Promise<Lease<S>> {
    return withRetries({ waitsMs: CONNECT_WAITS_MS, log: this.log, signal }, () => this.leaseOnce(signal));
  }

  async leaseOnce(signal: AbortSignal): Promise<Lease<S>> {
    signal.throwIfAborted();
    let reused = this.idle.pop();
    while (reused && !reused.usable) reused = this.idle.pop();
    const session = reused ?? this.create();
    const cancel = (): void => void session.cancel();
    signal.addEventListener('abort', cancel);
    const release = async (): Promise<void> => {
      signal.removeEventListener('abort', cancel);
      if (session.usable) this.idle.push(session);
      else await session.cancel();
    };
    try {
      if (!reused) await session.open();
      return { session, release };
    } catch (error) {
      await session.close();
      await release();
      throw error;
    }
  }

  use<T>(signal: AbortSignal, work: (session: S) => Promise<T>): Promise<T> {
    return withLease(this.lease(signal), work);
  }

  async close(): Promise<void> {
    await Promise.all(this.idle.splice(0).map((session) => session.close()));
  }
}

/** The result of the first attempt that succeeds. If the last one fails only for now, all are tried again. */
export function firstAvailable<T>(
  attempts: (() => Promise<T>)[],
  log: Logger,
  signal: AbortSignal,
  waitsMs = CONNECT_WAITS_MS,
): Promise<T> {
  return withRetries({ waitsMs, log, signal }, async () => {
    for (const attempt of attempts.slice(0, -1)) {
      try {
        return await attempt();
      } catch (error) {
        signal.throwIfAborted();
        log.warn(`Trying the next server: ${messageOf(error)}`);
      }
    }
    return attempts[attempts.length - 1]();
  });
}
