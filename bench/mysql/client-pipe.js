import { installation } from '../../test/support/servers/installations.js';
import { measureAll } from '../measure.js';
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

/** The command line of the server's own client, and the environment that it needs. */
export async function clientCommand({ server, name }) {
  const { client, env } = await installation(server.flavor);
  const options = {
    host: '127.0.0.1',
    port: server.port,
    user: server.username,
    password: server.password,
    database: name,
    'default-character-set': 'utf8mb4',
    'local-infile': 1,
  };
  return {
    command: [client, '--no-defaults', ...Object.entries(options).map(([key, value]) => `--${key}=${value}`)],
    env,
  };
}

/** The queries for the two halves of the table. */
export function keyRanges(rows) {
  return ['<=', '>'].map((side) => `select * from orders where id ${side} ${Math.floor(rows / 2)}`);
}

/** Copies the table with the database's own clients, and checks the copy. */
export async function copyWithClients({ source, target, rows, expected }) {
  const [dump, load] = await Promise.all([source, target].map(clientCommand));
  await createOrders(target);
  await target.run('set global local_infile = ON');
  const pipelines = keyRanges(rows).map((select) => [
    [...dump.command, '-B', '-N', '--quick', '-e', select],
    [...load.command, '-e', LOAD],
  ]);
  const result = await measureAll(pipelines, dump.env);
  await checkCopy(target, expected);
  return result;
}
