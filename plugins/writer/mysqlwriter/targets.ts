import type { PluginContext } from 'datax-ts/plugin';
import { parseJdbcUrl } from '../../common/mysql/jdbc-url.js';
import { firstAvailable, Server } from '../../common/mysql/server.js';
import { expandTables } from '../../common/rdbms/table-list.js';
import { parseWriteMode, type Options } from './options.js';
import { prepareForWriting } from './session.js';
import { Target } from './target.js';

/** An index into the job's tables, and one into the hosts of that table's URL. */
export type TargetKey = [table: number, host: number];

/** The tables that one thread writes to. A URL may list several hosts, of which the job uses one. */
export class Targets {
  /** For each table, its target on each host. */
  private readonly candidates: Target[][];
  private readonly hosts: number[] = [];

  constructor(private readonly context: PluginContext<Options>) {
    const { options, log } = context;
    const mode = parseWriteMode(options.writeMode);
    this.candidates = options.connection.flatMap(({ jdbcUrl, table }) => {
      const servers = parseJdbcUrl(jdbcUrl, options, log).map(
        (endpoint) =>
          new Server(
            endpoint,
            {
              statements: options.session,
              finish: (connection) => prepareForWriting(connection, options.strict, mode),
            },
            log,
          ),
      );
      return expandTables(table).map((name) => servers.map((server) => new Target(name, server, context)));
    });
  }

  get tables(): string[] {
    return this.candidates.map(([{ table }]) => table);
  }

  /** The tables on the hosts that `choose` found. */
  get chosen(): Target[] {
    return this.keys.map((key) => this.get(key));
  }

  get keys(): TargetKey[] {
    return this.hosts.map((host, table) => [table, host]);
  }

  get([table, host]: TargetKey): Target {
    return this.candidates[table][host];
  }

  async choose(): Promise<void> {
    const { log, signal } = this.context;
    for (const [table, targets] of this.candidates.entries()) {
      const attempts = targets.map(({ server }, host) => async () => {
        await (await server.leaseOnce(signal)).release();
        return host;
      });
      this.hosts[table] ??= await firstAvailable(attempts, log, signal);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.candidates.flat().map(({ server }) => server.close()));
  }
}
