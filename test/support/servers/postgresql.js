import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { installPackages } from './apt.js';
import { cachedInstall } from './cache.js';
import { findPrograms, isRoot, requireProgram, runProgram } from './programs.js';

const DEBIAN_HOME = '/usr/lib/postgresql';

function installationOf(bin) {
  return {
    server: join(bin, 'postgres'),
    initializer: join(bin, 'initdb'),
    client: join(bin, 'psql'),
    env: {},
  };
}

function findOnSystem() {
  const versions = existsSync(DEBIAN_HOME) ? readdirSync(DEBIAN_HOME).sort((a, b) => b - a) : [];
  return [
    ...versions.map((version) => join(DEBIAN_HOME, version, 'bin')),
    ...findPrograms('postgres').map((server) => dirname(realpathSync(server))),
  ]
    .map(installationOf)
    .find(({ server, initializer, client }) => [server, initializer, client].every(existsSync));
}

async function installOnSystem() {
  requireProgram('apt-get');
  console.error('Installing PostgreSQL with apt-get...');
  await installPackages(['postgresql']);
  return findOnSystem();
}

async function installInCache() {
  const folder = await cachedInstall('postgresql', (target) => {
    requireProgram('micromamba');
    console.error('Installing PostgreSQL into .cache/ with micromamba...');
    return runProgram('micromamba', ['create', '-y', '-p', target, '-c', 'conda-forge', 'postgresql']);
  });
  return installationOf(join(folder, 'bin'));
}

export const postgresql = {
  title: 'PostgreSQL',
  advice: "install your system's PostgreSQL server and client, or micromamba",
  findOrInstall: async () => findOnSystem() ?? (isRoot ? installOnSystem() : installInCache()),
};
