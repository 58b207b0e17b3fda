import { installation } from '../../test/support/servers/installations.js';

/** The command line on which the server's own client runs `sql`, and the environment that it needs. */
export async function mysqlClient({ server, name }, charset = 'utf8mb4') {
  const { client, env } = await installation(server.flavor);
  const options = {
    host: '127.0.0.1',
    port: server.port,
    user: server.username,
    password: server.password,
    database: name,
    'default-character-set': charset,
    'local-infile': 1,
  };
  const flags = Object.entries(options).map(([key, value]) => `--${key}=${value}`);
  return {
    command: (sql, ...more) => [client, '--no-defaults', ...flags, '-B', '-N', '--quick', ...more, '-e', sql],
    env,
  };
}

export function intoFile(file, command) {
  return ['bash', '-c', 'exec "$@" > "$0"', file, ...command];
}
