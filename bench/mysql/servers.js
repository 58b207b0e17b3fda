import { connectAsRoot } from '../../test/support/connection.js';
import { serverEndpoint } from '../../test/support/jobs.js';
import { FLAVORS } from '../../test/support/servers/installations.js';
import { startServer } from '../../test/support/servers/start.js';
import { createOrders, fillOrders, fingerprint } from './orders.js';

const DATABASE = 'bench';
const REDO_LOG_OPTION = { mariadb: 'innodb-log-file-size', mysql: 'innodb-redo-log-capacity' };

/** The fixture of MySQL → MySQL cases: a source server that holds the orders table, and a target server. */
export const mysqlServers = { servers: ['mariadb', 'mysql'], start };

async function start(flavor, { rows }) {
  // Room for the whole table, so that the copy is measured and not the servers' page flushing.
  const mebibytes = Math.ceil((rows * 512) / 2 ** 28) * 256;
  const args = [
    `--innodb-buffer-pool-size=${mebibytes}M`,
    `--${REDO_LOG_OPTION[flavor]}=${mebibytes}M`,
    '--skip-log-bin',
    '--local-infile=ON',
  ];
  const cleanups = [];
  async function stop() {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  }

  async function startDatabase() {
    const server = await startServer(flavor, { args });
    cleanups.push(server.stop);
    const { query, run, close } = await connectAsRoot(server.port);
    cleanups.push(close);
    await run(`create database ${DATABASE} character set utf8mb4`, `use ${DATABASE}`);
    return { server, name: DATABASE, query, run, ...serverEndpoint(server, DATABASE) };
  }

  try {
    console.error(`Starting two ${flavor} servers and generating ${rows} rows`);
    const source = await startDatabase();
    const target = await startDatabase();
    await createOrders(source);
    await fillOrders(source, rows);
    // Write the new pages out now, or the server would do it during the first runs.
    await source.run('analyze table orders', 'flush tables orders for export', 'unlock tables');
    const [[version]] = await source.query('select version()');
    return {
      title: `${FLAVORS[flavor].title} (${version}), ${rows.toLocaleString('en')} rows`,
      notes: [
        `Source and target are separate servers: flush at commit, no binary log, ${mebibytes} MiB each of ` +
          'buffer pool and redo log. Both sides use TLS where the server offers it (MySQL does). Every ' +
          "copy's row count and checksum of all columns are compared with the source's.",
      ],
      source,
      target,
      rows,
      expected: await fingerprint(source),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
