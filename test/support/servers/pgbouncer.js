import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ACCOUNT } from './account.js';
import { unpackedEnv, unpackPackages } from './apt.js';
import { cachedInstall } from './cache.js';
import { findPrograms, isRoot, requireProgram } from './programs.js';
import { createScratchSpace } from './scratch-space.js';
import { freePort } from './start.js';
import { NOBODY } from './start-postgresql.js';

/** For `orSkip`. */
export const PGBOUNCER = { title: 'PgBouncer', advice: "install your system's pgbouncer" };

export async function installPgbouncer() {
  const [program] = findPrograms('pgbouncer');
  if (program) return { program, env: {} };
  requireProgram('apt-get');
  const folder = await cachedInstall('pgbouncer', (target) => unpackPackages(['pgbouncer'], target));
  return { program: join(folder, 'usr/sbin/pgbouncer'), env: unpackedEnv(folder) };
}

/** A pooler in transaction mode for all databases of a server. It hands out its connections in turn. */
export async function startPgbouncer({ program, env }, server) {
  const space = createScratchSpace('pgbouncer');
  const port = await freePort();
  writeFileSync(join(space.folder, 'users'), `"${ACCOUNT.username}" "${ACCOUNT.password}"\n`);
  writeFileSync(
    join(space.folder, 'pgbouncer.ini'),
    `[databases]
* = host=127.0.0.1 port=${server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = plain
auth_file = users
pool_mode = transaction
server_round_robin = 1
ignore_startup_parameters = options
log_connections = 0
log_disconnections = 0
${isRoot ? 'user = nobody' : ''}
`,
  );
  if (isRoot) chownSync(space.folder, NOBODY.uid, NOBODY.gid);
  const started = space.start(program, ['pgbouncer.ini'], env);
  if ((await Promise.race([started.logged('process up'), started.exited])) !== undefined)
    throw new Error(`PgBouncer did not start:\n${started.log()}`);
  return { port, stop: () => space.remove() };
}
