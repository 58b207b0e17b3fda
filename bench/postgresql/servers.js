import { serverEndpoint } from '../../test/support/jobs.js';
import { connectAsPostgres } from '../../test/support/postgresql-connection.js';
import { startServer } from '../../test/support/servers/start.js';
import { mysqlServers } from '../mysql/servers.js';
import { pipeFromMysql } from './client-pipes.js';
import { createOrders, fingerprint } from './orders.js';

const DATABASE = 'bench';
const ARGS = ['--shared_buffers=1GB', '--max_wal_size=16GB', '--checkpoint_timeout=1h', '--autovacuum=off'];

/** The orders table in MariaDB and in PostgreSQL, and a second PostgreSQL server as the target. */
export const postgresqlServers = { servers: ['postgresql'], start };

async function start(flavor, options) {
  const mysql = await mysqlServers.start('mariadb', options);
  const cleanups = [mysql.stop];
  async function stop() {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  }

  async function startDatabase() {
    const server = await startServer(flavor, { args: ARGS });
    cleanups.push(server.stop);
    const admin = await connectAsPostgres(server.port);
    await admin.run(`create database ${DATABASE} owner ${server.username}`).finally(admin.close);
    const { query, run, close } = await connectAsPostgres(server.port, DATABASE);
    cleanups.push(close);
    await run(`set role ${server.username}`);
    return { server, name: DATABASE, query, run, ...serverEndpoint(server, DATABASE) };
  }

  try {
    const source = await startDatabase();
    const target = await startDatabase();
    await createOrders(source);
    await pipeFromMysql(mysql.source, source, options.rows);
    await source.run('vacuum (freeze, analyze) orders', 'reset role', 'checkpoint');
    const [[version]] = await source.query('show server_version');
    return {
      title: `PostgreSQL ${version.split(' ')[0]}, with ${mysql.title}`,
      notes: [
        'The PostgreSQL servers flush at commit, and have 1 GiB of buffers, no autovacuum and no checkpoint during a run.',
      ],
      mysql: mysql.source,
      source,
      target,
      rows: options.rows,
      expected: await fingerprint(source),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
