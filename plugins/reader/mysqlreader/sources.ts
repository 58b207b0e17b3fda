import { DataxError, type PluginContext } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import { parseJdbcUrl } from '../../common/mysql/jdbc-url.js';
import { firstAvailable, Server } from '../../common/mysql/server.js';
import { assertEligible } from './eligibility.js';
import type { Options } from './options.js';

/** Indexes into the job's `connection`, its `jdbcUrl` and that URL's hosts. It names a server without its password. */
export type ServerKey = [connection: number, url: number, host: number];

/** The servers that one thread reads from. */
export class Sources {
  private readonly servers = new Map<string, Server[]>();
  private readonly chosen: ServerKey[] = [];

  constructor(private readonly context: PluginContext<Options>) {}

  server([connection, url, host]: ServerKey): Server {
    return this.hosts(connection, url)[host];
  }

  /** The first of a connection's alternatives that is up and eligible. The choice holds for the whole job. */
  async choose(connection: number): Promise<ServerKey> {
    const { options, log, signal, columnSettings } = this.context;
    const tryHost = async (server: Server, key: ServerKey): Promise<ServerKey> => {
      const lease = await server.leaseOnce(signal);
      await assertEligible(lease.connection, options, columnSettings.zone).finally(() => lease.release());
      return key;
    };
    const attempts = options.connection[connection].jdbcUrl.flatMap((_, url) => {
      try {
        return this.hosts(connection, url).map(
          (server, host) => () => tryHost(server, [connection, url, host]),
        );
      } catch (error) {
        // A mistyped alternative is passed over like one that is down. An option we must refuse is not.
        if (error instanceof DataxError && error.code === 'CONNECT') return [() => Promise.reject(error)];
        throw error;
      }
    });
    return (this.chosen[connection] ??= await firstAvailable(attempts, log, signal));
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers.values()].flat().map((server) => server.close()));
  }

  private hosts(connection: number, url: number): Server[] {
    const { options, log } = this.context;
    const text = options.connection[connection].jdbcUrl[url];
    const setup = {
      statements: options.session,
      finish: options.mandatoryEncoding ? askForStoredBytes : undefined,
    };
    const servers =
      this.servers.get(text) ??
      parseJdbcUrl(text, options, log).map((endpoint) => new Server(endpoint, setup, log));
    this.servers.set(text, servers);
    return servers;
  }
}

async function askForStoredBytes(connection: Connection): Promise<void> {
  await connection.query('SET character_set_results = NULL');
}
