import { delimiter, join } from 'node:path';
import { unpackedEnv, unpackPackages } from './apt.js';
import { cachedInstall } from './cache.js';
import { condaInstall } from './conda.js';
import { findPrograms } from './programs.js';

// Each has the name of its package, in conda-forge and in Debian.
const TOOLS = ['gzip', 'bzip2', 'zstd', 'zip', 'unzip', 'openssl'];

const isPresent = (name) => findPrograms(name).length > 0;

function addTo(variable, ...folders) {
  process.env[variable] = [process.env[variable], ...folders].filter(Boolean).join(delimiter);
}

/** Puts the programs that cross-check files and make certificates on PATH, from `.cache` if the system lacks them. */
export default async function provideTools() {
  const missing = TOOLS.filter((name) => !isPresent(name));
  if (missing.length === 0) return;
  const name = missing.join('-');
  if (isPresent('micromamba')) return addTo('PATH', join(await condaInstall(name, missing), 'bin'));
  if (!isPresent('apt-get'))
    throw new Error(`The tests need ${missing.join(', ')}: install them, or micromamba`);

  const folder = await cachedInstall(`${name}-debian`, (target) => unpackPackages(missing, target));
  addTo('PATH', join(folder, 'usr/bin'), join(folder, 'bin'));
  addTo('LD_LIBRARY_PATH', unpackedEnv(folder).LD_LIBRARY_PATH);
  if (missing.includes('openssl')) process.env.OPENSSL_CONF = join(folder, 'etc/ssl/openssl.cnf');
}
