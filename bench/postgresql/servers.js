import { serverEndpoint } from '../../test/support/jobs.js';
import { connectAsPostgres } from '../../test/support/postgresql-connection.js';
import { FLAVORS } from '../../test/support/servers/installations.js';
import { startServer } from '../../test/support/servers/start.js';
import { sourceTable } from '../mysql/servers.js';
import { ORDERS } from '../mysql/shapes.js';
import { pipeFromMysql } from './client-pipes.js';
import { createOrders, fingerprint } from './orders.js';

const DATABASE = 'bench';
const ARGS = ['--shared_buffers=1GB', '--max_wal_size=16GB', '--checkpoint_timeout=1h', '--autovacuum=off'];

/** The fixture of one server. Each `role`, 'source' or 'target', has its own. */
export async function postgresqlServer(stage, role) {
  await stage.install(FLAVORS.postgresql);
  console.error(`Starting a postgresql ${role}`);
  const server = await startServer('postgresql', { args: ARGS });
  stage.onClose(server.stop);
  const admin = await connectAsPostgres(server.port);
  await admin.run(`create database ${DATABASE} owner ${server.username}`).finally(admin.close);
  const { query, run, close } = await connectAsPostgres(server.port, DATABASE);
  stage.onClose(close);
  await run(`set role ${server.username}`);
  const [[version]] = await query('show server_version');
  stage.notes.push(
    `The PostgreSQL ${version.split(' ')[0]} servers flush at commit, and have 1 GiB of buffers, no autovacuum ` +
      'and no checkpoint during a run.',
  );
  return { server, name: DATABASE, query, run, ...serverEndpoint(server, DATABASE) };
}

/** The fixture of the orders in PostgreSQL, which the clients copy from MariaDB. */
export async function postgresqlOrders(stage) {
  const [orders, source] = await Promise.all([
    stage.use(sourceTable, 'mariadb', ORDERS),
    stage.use(postgresqlServer, 'source'),
  ]);
  await createOrders(source);
  await pipeFromMysql({ ...orders, target: source });
  await source.run('vacuum (freeze, analyze) orders', 'reset role', 'checkpoint');
  return { ...orders, source, expected: await fingerprint(source) };
}
