import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FLAVORS, isAvailable } from './servers/installations.js';
import { startServer } from './servers/start.js';

const MYSQL_ARGS = [
  '--innodb-flush-log-at-trx-commit=0',
  '--innodb-doublewrite=0',
  '--innodb-buffer-pool-size=128M',
  '--skip-log-bin',
  '--performance-schema=OFF',
  '--max-connections=500',
  '--max-allowed-packet=64M',
  '--local-infile=ON',
];

const FLAVOR_ARGS = {
  // One server with TLS and one without, though newer MariaDB would make its own certificate too.
  mariadb: [...MYSQL_ARGS, '--innodb-log-file-size=64M', '--skip-ssl'],
  mysql: [...MYSQL_ARGS, '--innodb-redo-log-capacity=64M', '--innodb-log-writer-threads=OFF'],
  postgresql: ['--fsync=off', '--max_connections=200', '--timezone=America/New_York'],
};

// The servers' SYSTEM zone has summer time. Spelling out the rule needs no zone files.
const env = { TZ: 'EST5EDT,M3.2.0,M11.1.0' };

export default async function setup(project) {
  const servers = {};
  // The jobs under test inherit it, and so keep out of the developer's own state.
  const state = (process.env.DATAX_STATE_DIR = mkdtempSync(join(tmpdir(), 'datax-state-')));
  const stops = [() => rmSync(state, { recursive: true, force: true })];
  const stopAll = () => Promise.all(stops.map((stop) => stop()));

  const outcomes = await Promise.allSettled(
    Object.keys(FLAVORS).map(async (flavor) => {
      if (!(await isAvailable(flavor))) return;
      const { stop, ...server } = await startServer(flavor, {
        args: FLAVOR_ARGS[flavor],
        env,
      });
      stops.push(stop);
      servers[flavor] = { ...server, restart: undefined };
    }),
  );
  const failure = outcomes.find(({ status }) => status === 'rejected');
  if (failure) {
    await stopAll();
    throw failure.reason;
  }

  project.provide('servers', servers);
  return stopAll;
}
