import { connectAsRoot } from '../../test/support/connection.js';
import { serverEndpoint } from '../../test/support/jobs.js';
import { FLAVORS } from '../../test/support/servers/installations.js';
import { startServer } from '../../test/support/servers/start.js';
import { createTable, fillTable, fingerprint } from './table.js';

const DATABASE = 'bench';
const REDO_LOG_OPTION = { mariadb: 'innodb-log-file-size', mysql: 'innodb-redo-log-capacity' };
// Room for a whole table, so that the copy is measured and not the servers' page flushing.
const BYTES_PER_ROW = 512;
const LEAST_GIBIBYTES = 1;

/** The fixture of one server. Each `role`, 'source' or 'target', has its own. */
export async function mysqlServer(stage, flavor, role) {
  await stage.install(FLAVORS[flavor]);
  console.error(`Starting a ${flavor} ${role}`);
  const size = Math.max(LEAST_GIBIBYTES, Math.ceil((stage.rows * BYTES_PER_ROW) / 2 ** 30));
  const server = await startServer(flavor, {
    args: [
      `--innodb-buffer-pool-size=${size}G`,
      `--${REDO_LOG_OPTION[flavor]}=${size}G`,
      '--skip-log-bin',
      '--local-infile=ON',
    ],
  });
  stage.onClose(server.stop);
  const { query, run, close } = await connectAsRoot(server.port);
  stage.onClose(close);
  await run(`create database ${DATABASE} character set utf8mb4`, `use ${DATABASE}`);
  const [[version]] = await query('select version()');
  stage.notes.push(
    `Source and target are separate servers of ${FLAVORS[flavor].title} (${version}): flush at commit, no binary ` +
      `log, ${size} GiB each of buffer pool and redo log. Both sides use TLS where the server offers it.`,
    "Every copy's row count and checksum of all columns are compared with the source's.",
  );
  return { server, name: DATABASE, query, run, ...serverEndpoint(server, DATABASE) };
}

/** The fixture of a filled table: its server, its fingerprint, its size as text, and conditions for its halves. */
export async function sourceTable(stage, flavor, shape) {
  const source = await stage.use(mysqlServer, flavor, 'source');
  const { name, columns } = shape;
  const rows = shape.count(stage.rows);
  console.error(`Generating ${rows} rows of ${name}`);
  await createTable(source, shape);
  await fillTable(source, shape, rows);
  // Write the new pages out now, or the server would do it during the first runs.
  await source.run(`analyze table ${name}`, `flush tables ${name} for export`, 'unlock tables');
  const [[middle]] = await source.query(`select id from ${name} order by id limit ${rows >> 1}, 1`);
  const [[bytes]] = await source.query(
    `select sum(length(concat_ws(' ', ${Object.keys(columns)})) + 1) from ${name}`,
  );
  return {
    source,
    expected: await fingerprint(source, shape),
    bytes: Number(bytes),
    halves: [`id < ${middle}`, `id >= ${middle}`],
  };
}
