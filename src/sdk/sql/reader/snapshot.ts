import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { DataxError } from '../../plugin/index.js';
import type { Lease, Pool } from '../pool.js';
import { StatementError, type Session } from '../session.js';
import type { SnapshotDialect } from './dialect.js';

const START_OVER = 'Run with --restart, which discards the progress but not the rows that were written';

export function snapshotIsGone(cause: string): DataxError {
  return new DataxError(
    'STATE',
    `the snapshot is gone, since ${cause}. No other would show the same rows. ${START_OVER}`,
  );
}

async function end(lease: Lease<Session>): Promise<void> {
  await lease.session.close();
  await lease.release();
}

/** A session that sees a snapshot once `joining` has settled. It takes further statements meanwhile. */
export interface SnapshotLease<S> extends Lease<S> {
  joining?: Promise<void>;
}

/** One point in time of a database, for as long as this thread keeps its sessions open. */
export class Snapshot<S extends Session> {
  /** Set while it is open. */
  name?: string;
  private held: Lease<S>[] = [];
  private free: S[] = [];
  /** The last task could join, so the next need not wait for a far server to say that it can. */
  private isAlive = false;
  private readonly events = new EventEmitter().setMaxListeners(0);

  constructor(readonly dialect: SnapshotDialect<S>) {}

  async open(pool: Pool<S>, tables: string[], channels: number, signal: AbortSignal): Promise<void> {
    if (this.name !== undefined) return;
    const { dialect } = this;
    const count = dialect.join !== undefined || dialect.isSingle ? 1 : channels;
    const name = await this.hold(pool, count, signal, (sessions) =>
      dialect.begin(sessions, tables, (work) => pool.use(signal, work)),
    );
    this.name = name ?? randomUUID();
  }

  /** Adds sessions, on which `begin` starts the transactions. If it fails, they are closed. */
  async hold<T>(
    pool: Pool<S>,
    count: number,
    signal: AbortSignal,
    begin: (sessions: S[]) => Promise<T>,
  ): Promise<T> {
    const leasing = Array.from({ length: count }, () => pool.lease(signal));
    try {
      const leases = await Promise.all(leasing);
      const sessions = leases.map(({ session }) => session);
      const result = await begin(sessions);
      this.held.push(...leases);
      this.free.push(...sessions);
      return result;
    } catch (error) {
      await Promise.allSettled(leasing.map(async (lease) => end(await lease)));
      throw error;
    }
  }

  /** A session that sees the snapshot of this name, which another thread may hold. */
  async lease(pool: Pool<S>, name: string, signal: AbortSignal, mayHurry = false): Promise<SnapshotLease<S>> {
    if (!this.dialect.join) return this.takeTurn(signal);
    const lease = await pool.lease(signal);
    const { session } = lease;
    const release = async (): Promise<void> => {
      if (session.usable) await session.rollback().catch(() => session.close());
      await lease.release();
    };
    if (mayHurry && this.isAlive && session.pipelines && session.isFar)
      return {
        session,
        release,
        joining: this.dialect.join(session, name).catch((error: unknown) => this.doubt(error)),
      };
    try {
      await this.dialect.join(session, name);
      this.isAlive = true;
      return { session, release };
    } catch (error) {
      await release();
      throw error instanceof StatementError
        ? snapshotIsGone(`its connection was lost (${error.message})`)
        : error;
    }
  }

  async close(): Promise<void> {
    this.name = undefined;
    this.free = [];
    await Promise.all(this.held.splice(0).map(end));
  }

  /** The task's next attempt waits for the answer, and so learns whether the snapshot is gone. */
  private doubt(error: unknown): never {
    this.isAlive = false;
    throw error instanceof StatementError ? new DataxError('SQL', error.message, { transient: true }) : error;
  }

  private async nextFree(signal: AbortSignal): Promise<S> {
    for (;;) {
      const free = this.free.pop();
      if (free?.usable) return free;
      this.held = this.held.filter(({ session }) => session !== free);
      if (this.held.length === 0) throw snapshotIsGone('its connections were lost');
      if (!free) await once(this.events, 'free', { signal });
    }
  }

  private async takeTurn(signal: AbortSignal): Promise<Lease<S>> {
    const session = await this.nextFree(signal);
    const cancel = (): void => void session.cancel();
    signal.addEventListener('abort', cancel);
    const release = async (): Promise<void> => {
      signal.removeEventListener('abort', cancel);
      if (session.usable) await this.dialect.unlockTables?.(session).catch(() => session.close());
      if (!session.usable) await session.cancel();
      this.free.push(session);
      this.events.emit('free');
    };
    return { session, release };
  }
}

/** Stands in for the capability, in a dialect that lacks it. */
export function noSnapshots(name: string): SnapshotDialect<Session> {
  const reason = `${name}reader has no snapshots`;
  const refuse = (): never => {
    throw new DataxError('CONFIG', `${reason}. Remove consistentSnapshot`);
  };
  return { check: refuse, begin: refuse, whyNotFree: () => Promise.resolve(reason) };
}
