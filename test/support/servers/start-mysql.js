import { join } from 'node:path';
import { createAccount } from './account.js';
import { isRoot } from './programs.js';

/** `args` also apply while the server is initialized. */
export function mysqlSteps(programs, space, args, env) {
  const { folder } = space;
  const dataDir = join(folder, 'data');
  const launch = (program, ownArgs) =>
    space.start(
      program,
      ['--no-defaults', `--datadir=${dataDir}`, `--tmpdir=${folder}`, ...ownArgs, ...args],
      env,
    );
  return {
    dataDir,
    initialize: () => launch(programs.initializer, programs.initializerArgs),
    serve: (port) =>
      launch(programs.server, [
        ...programs.serverArgs,
        '--bind-address=127.0.0.1',
        `--port=${port}`,
        `--socket=${join(folder, 'socket')}`,
        `--pid-file=${join(folder, 'pid')}`,
        ...(isRoot ? ['--user=root'] : []),
      ]),
    readyText: 'ready for connections',
    createAccount,
  };
}
