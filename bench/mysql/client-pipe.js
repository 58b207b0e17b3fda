import { installation } from '../../test/support/servers/installations.js';
import { measure } from '../measure.js';
import { checkCopy, createOrders } from './orders.js';

// With an enclosing character set, the server reads the bare word NULL as NULL. No value here starts with one.
const LOAD = `load data local infile '/dev/stdin' into table orders character set utf8mb4 fields enclosed by '"'`;

export const CLIENT_PIPE = {
  against: 'client pipe',
  note:
    "The client pipe is the server's own client, `-B -N --quick -e 'select …'`, piped into another that runs " +
    '`LOAD DATA LOCAL`, for two key ranges in parallel. The client prints NULL as a word, which ' +
    "`FIELDS ENCLOSED BY '\"'` turns back into NULL with no expression per row. CPU is the clients' alone.",
};

/** Copies the table with the database's own clients, and checks the copy. */
export async function copyWithClients({ source, target, rows, expected }) {
  const { client, env } = await installation(source.server.flavor);
  const command = ({ server, name }, ...args) => [
    client,
    '--no-defaults',
    '--host=127.0.0.1',
    `--port=${server.port}`,
    `--user=${server.username}`,
    `--password=${server.password}`,
    `--database=${name}`,
    '--default-character-set=utf8mb4',
    ...args,
  ];
  await createOrders(target);
  await target.run('set global local_infile = ON');

  const half = Math.floor(rows / 2);
  const [low, high] = await Promise.all(
    [`id <= ${half}`, `id > ${half}`].map((range) => {
      const dump = command(source, '-B', '-N', '--quick', '-e', `select * from orders where ${range}`);
      return measure([dump, command(target, '--local-infile=1', '-e', LOAD)], env);
    }),
  );
  await checkCopy(target, expected);
  return { wall: Math.max(low.wall, high.wall), cpu: low.cpu + high.cpu };
}
