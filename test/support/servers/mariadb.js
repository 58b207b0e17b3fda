import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { installPackages, unpackedEnv, unpackPackages } from './apt.js';
import { cachedInstall } from './cache.js';
import { findPrograms, isRoot, requireProgram } from './programs.js';

// Unlike mariadb-server, these start no system service.
const PACKAGES = ['mariadb-server-core', 'mariadb-client-core'];

function installationOf(server, env = {}) {
  const baseDir = join(realpathSync(server), '../..');
  return {
    server,
    client: join(baseDir, 'bin/mariadb'),
    env,
    serverArgs: [`--basedir=${baseDir}`],
    initializer: join(baseDir, 'bin/mariadb-install-db'),
    // --force: carry on where the machine's own name does not resolve, as in many containers.
    initializerArgs: [
      `--basedir=${baseDir}`,
      '--auth-root-authentication-method=normal',
      '--skip-test-db',
      '--force',
    ],
  };
}

function findOnSystem() {
  return findPrograms('mariadbd')
    .map((server) => installationOf(server))
    .find(({ client, initializer }) => existsSync(client) && existsSync(initializer));
}

async function installOnSystem() {
  requireProgram('apt-get');
  console.error('Installing MariaDB with apt-get...');
  await installPackages(PACKAGES);
  return installationOf('/usr/sbin/mariadbd');
}

// conda-forge has no MariaDB server, so an ordinary user gets Debian's, unpacked.
async function installInCache() {
  const folder = await cachedInstall('mariadb', (target) => {
    requireProgram('apt-get');
    console.error('Unpacking MariaDB into .cache/...');
    return unpackPackages(PACKAGES, target);
  });
  return installationOf(join(folder, 'usr/sbin/mariadbd'), unpackedEnv(folder));
}

export const mariadb = {
  title: 'MariaDB',
  advice: `install ${PACKAGES.join(' and ')}, or your system's MariaDB server and client`,
  findOrInstall: async () => findOnSystem() ?? (isRoot ? installOnSystem() : installInCache()),
};
