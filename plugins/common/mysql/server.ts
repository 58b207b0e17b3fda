import { messageOf, type Logger } from 'datax-ts/plugin';
import { retryTransient } from '../rdbms/retry.js';
import { Connection } from './connection.js';
import type { Endpoint } from './jdbc-url.js';
import { loadSessionZone, type SessionZone } from './session-zone.js';

const CONNECT_WAITS_MS = [1000, 2000];
// A session may sit idle for as long as the other side of its task takes.
const IDLE_SECONDS = 48 * 3600;
const ALL_ROWS = '18446744073709551615';

export interface SessionSetup {
  /** The job's `session` statements. */
  statements: string[];
  /** Runs last. */
  finish?: (connection: Connection) => Promise<void>;
}

/** A connection, lent until `release`. If the borrower's signal aborts, it is cancelled. */
export interface Lease {
  connection: Connection;
  release(): Promise<void>;
}

/** Connections to one server, all set up alike. Idle ones are kept, since a small task takes less than a login. */
export class Server {
  private readonly idle: Connection[] = [];
  private sessionZone?: SessionZone;

  constructor(
    readonly endpoint: Endpoint,
    private readonly setup: SessionSetup,
    private readonly log: Logger,
  ) {}

  /** Tries again briefly if the server is starting or full. */
  lease(signal: AbortSignal): Promise<Lease> {
    return retryTransient({ waitsMs: CONNECT_WAITS_MS, log: this.log, signal }, () => this.leaseOnce(signal));
  }

  async leaseOnce(signal: AbortSignal): Promise<Lease> {
    signal.throwIfAborted();
    let reused = this.idle.pop();
    while (reused && !reused.usable) reused = this.idle.pop();
    const connection = reused ?? new Connection(this.endpoint);
    const cancel = (): void => void connection.cancel();
    signal.addEventListener('abort', cancel);
    const release = async (): Promise<void> => {
      signal.removeEventListener('abort', cancel);
      if (connection.usable) this.idle.push(connection);
      else await connection.cancel();
    };
    try {
      if (!reused) await this.setUp(connection);
      return { connection, release };
    } catch (error) {
      await connection.close();
      await release();
      throw error;
    }
  }

  async use<T>(signal: AbortSignal, work: (connection: Connection) => Promise<T>): Promise<T> {
    const lease = await this.lease(signal);
    try {
      return await work(lease.connection);
    } finally {
      await lease.release();
    }
  }

  async zone(connection: Connection): Promise<SessionZone> {
    return (this.sessionZone ??= await loadSessionZone(connection));
  }

  async close(): Promise<void> {
    await Promise.all(this.idle.splice(0).map((connection) => connection.close()));
  }

  private async setUp(connection: Connection): Promise<void> {
    const { collation, sessionVariables, netWriteTimeoutSec } = this.endpoint;
    const names = `NAMES utf8mb4${collation ? ` COLLATE ${collation}` : ''}`;
    await connection.open();
    await connection.query(
      `SET ${names}, SESSION net_write_timeout = ${netWriteTimeoutSec}, net_read_timeout = ${netWriteTimeoutSec}, ` +
        `wait_timeout = ${IDLE_SECONDS}, sql_select_limit = ${ALL_ROWS}, autocommit = 1`,
    );
    const custom = [
      ...(sessionVariables ? [`SET SESSION ${sessionVariables}`] : []),
      ...this.setup.statements,
    ];
    for (const sql of custom) await connection.query(sql);
    const { characterSet } = await connection.readFacts();
    if (!characterSet.startsWith('utf8')) {
      this.log.warn(
        `session sets the character set ${characterSet}, which is undone: text always travels as utf8mb4. For text stored under the wrong character set, see the reader's mandatoryEncoding.`,
      );
    }
    if (custom.some((sql) => /names|char(acter)?[\s_]*set/i.test(sql)))
      await connection.query(`SET ${names}`);
    await this.setup.finish?.(connection);
  }
}

/** The result of the first attempt that succeeds. If the last one fails only for now, all are tried again. */
export function firstAvailable<T>(
  attempts: (() => Promise<T>)[],
  log: Logger,
  signal: AbortSignal,
): Promise<T> {
  return retryTransient({ waitsMs: CONNECT_WAITS_MS, log, signal }, async () => {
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
