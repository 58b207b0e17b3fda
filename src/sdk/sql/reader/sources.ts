import { DataxError, type PluginContext } from '../../plugin/index.js';
import { firstAvailable, Pool } from '../pool.js';
import type { Session } from '../session.js';
import { abbreviate } from '../syntax.js';
import type { ReadDialect } from './dialect.js';
import type { ReaderOptions } from './options.js';

/** Indexes into the job's `connection`, its `jdbcUrl` and that URL's hosts. It names a server without its password. */
export type ServerKey = [connection: number, url: number, host: number];

/** The servers that one thread reads from. */
export class Sources<S extends Session> {
  private readonly pools = new Map<string, Pool<S>[]>();
  private readonly chosen: ServerKey[] = [];

  constructor(
    private readonly context: PluginContext<ReaderOptions>,
    private readonly dialect: ReadDialect<S>,
  ) {
    // An option that must be refused is found here, with no server asked.
    for (const connection of context.options.connection.keys()) this.attempts(connection);
  }

  pool([connection, url, host]: ServerKey): Pool<S> {
    return this.hosts(connection, url)[host];
  }

  /** The first of a connection's alternatives that is up and eligible. The choice holds for the whole job. */
  async choose(connection: number): Promise<ServerKey> {
    const { log, signal } = this.context;
    return (this.chosen[connection] ??= await firstAvailable(this.attempts(connection), log, signal));
  }

  async close(): Promise<void> {
    await Promise.all([...this.pools.values()].flat().map((pool) => pool.close()));
  }

  private attempts(connection: number): (() => Promise<ServerKey>)[] {
    const { options, signal } = this.context;
    const tryHost = async (pool: Pool<S>, key: ServerKey): Promise<ServerKey> => {
      const lease = await pool.leaseOnce(signal);
      const reason = await this.rejectReason(lease.session).finally(() => lease.release());
      if (reason === undefined) return key;
      throw new DataxError('CONNECT', `${lease.session.address} is not eligible: ${reason}`);
    };
    return options.connection[connection].jdbcUrl.flatMap((_, url) => {
      try {
        return this.hosts(connection, url).map((pool, host) => () => tryHost(pool, [connection, url, host]));
      } catch (error) {
        // A mistyped alternative is passed over like one that is down. An option we must refuse is not.
        if (error instanceof DataxError && error.code === 'CONNECT') return [() => Promise.reject(error)];
        throw error;
      }
    });
  }

  private async rejectReason(session: S): Promise<string | undefined> {
    const own = await this.dialect.rejectReason?.(session);
    if (own !== undefined) return own;
    for (const sql of this.context.options.preSql) {
      const rows = await session.query(sql);
      const value = rows.length === 1 ? Object.values(rows[0])[0] : `${rows.length} rows`;
      if (value !== '0')
        return `a reader's preSql must return one row holding 0, but got ${value} from: ${abbreviate(sql)}`;
    }
    return undefined;
  }

  private hosts(connection: number, url: number): Pool<S>[] {
    const { options, log } = this.context;
    const text = options.connection[connection].jdbcUrl[url];
    const setup = { purpose: 'rows', statements: options.session } as const;
    const pools =
      this.pools.get(text) ?? this.dialect.servers(text).map((create) => new Pool(() => create(setup), log));
    this.pools.set(text, pools);
    return pools;
  }
}
