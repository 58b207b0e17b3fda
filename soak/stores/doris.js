import { startStreamLoad } from '../../test/support/stream-load.js';
import { SILENCE_SEC } from './databases.js';
import { openTable } from './table.js';

const LOADS_PER_JOB = 12;

/** A mock of Stream Load for one round, beside the `server` that answers its SQL. */
export async function startCluster(system, server) {
  const { username, password } = server;
  const mock = await startStreamLoad(system, { username, password, store: (_, rows) => mock.commit(rows) });
  return { ...server, mock, backEndPort: Number(mock.backEndUrl.split(':')[1]), stop: mock.stop };
}

/** A table that takes the mock's loads. The proxy stands before the back end. */
export async function openLoadedTable(place, plan) {
  const { server, port } = place;
  const { mock } = server;
  const table = await openTable({ ...place, port: server.port }, plan);
  const commits = [];
  mock.redirect = (location) => [307, location.replace(mock.backEndUrl, `127.0.0.1:${port}`)];
  mock.commit = (rows) => {
    const values = [Object.keys(rows[0]), rows.map(Object.values)];
    const sql = `insert into ${table.database.table} (??) values ?`;
    commits.push(table.connected(({ query }) => query(sql, values)));
    // The next read reports a failure.
    return commits.at(-1).catch(() => {});
  };
  return {
    ...table,
    writer() {
      const { name, parameter } = table.writer();
      const loads = {
        loadUrl: [mock.loadUrl],
        loadProps: { timeout: SILENCE_SEC },
        maxBatchRows: Math.ceil(plan.rowCount / LOADS_PER_JOB),
        flushInterval: 300,
      };
      return { name, parameter: { ...parameter, ...loads } };
    },
    read: () => Promise.all(commits).then(() => table.read()),
  };
}
