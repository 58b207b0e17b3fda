import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ACCOUNT, createAccount } from './account.js';
import { installation } from './installations.js';
import { isRoot } from './programs.js';
import { createScratchSpace } from './scratch-space.js';

const PATIENCE_MS = 180_000;
const PORT_ATTEMPTS = 3;

/**
 * Starts a throw-away 'mariadb' or 'mysql' server on a free loopback port. Root has an empty password;
 * `username` and `password` are an ordinary account. `args` and `env` also apply while it is initialized.
 */
export async function startServer(flavor, { args = [], env = {} } = {}) {
  const programs = await installation(flavor);
  const space = createScratchSpace(flavor);
  const dataDir = join(space.folder, 'data');
  const launch = (program, ownArgs) =>
    space.start(
      program,
      ['--no-defaults', `--datadir=${dataDir}`, `--tmpdir=${space.folder}`, ...ownArgs, ...args],
      {
        ...programs.env,
        ...env,
      },
    );

  try {
    const initializer = launch(programs.initializer, programs.initializerArgs);
    if ((await patiently(initializer.exited)) !== 0) {
      throw new Error(`${flavor} could not create its data folder:\n${initializer.log()}`);
    }
    const { port, server } = await serveOnFreePort(flavor, (port) =>
      launch(programs.server, [...programs.serverArgs, ...listeningArgs(port, space.folder)]),
    );
    await createAccount(port);

    let stopping = false;
    server.exited.then(() => stopping || console.error(`${flavor} on port ${port} died:\n${server.log()}`));
    const stop = () => {
      stopping = true;
      return space.remove();
    };
    return { flavor, port, dataDir, ...ACCOUNT, stop };
  } catch (error) {
    await space.remove();
    throw error;
  }
}

function listeningArgs(port, folder) {
  return [
    '--bind-address=127.0.0.1',
    `--port=${port}`,
    `--socket=${join(folder, 'socket')}`,
    `--pid-file=${join(folder, 'pid')}`,
    ...(isRoot ? ['--user=root'] : []),
  ];
}

// Someone else can take the port before the server binds it. So we trust its log, not an answer on the port.
async function serveOnFreePort(flavor, launchOn) {
  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    const server = launchOn(port);
    const ready = server.logged('ready for connections').then(() => 'ready');
    if ((await patiently(ready, server.exited)) === 'ready') return { port, server };
    if (attempt === PORT_ATTEMPTS || !server.log().includes('Address already in use')) {
      throw new Error(`${flavor} did not start:\n${server.log()}`);
    }
  }
}

function patiently(...outcomes) {
  return Promise.race([...outcomes, sleep(PATIENCE_MS, 'timeout', { ref: false })]);
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}
