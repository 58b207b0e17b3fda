import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { runProgram } from './programs.js';

/** Installs Debian packages system-wide, which needs root. Fails rather than remove a conflicting one. */
export async function installPackages(packages) {
  const env = { DEBIAN_FRONTEND: 'noninteractive' };
  await runProgram('apt-get', ['update'], { env });
  await runProgram('apt-get', ['install', '-y', '--no-install-recommends', '--no-remove', ...packages], {
    env,
  });
}

/** Unpacks Debian packages, and the dependencies this system lacks, under `folder`. Needs no root. */
export async function unpackPackages(packages, folder) {
  const downloads = join(folder, 'downloads');
  await mkdir(join(downloads, 'lists/partial'), { recursive: true });
  // The system's package lists may be stale or absent, and only root can refresh them.
  const ownState = ['-o', `Dir::State::lists=${downloads}/lists`, '-o', `Dir::Cache=${downloads}`];
  const aptGet = (...args) => runProgram('apt-get', [...ownState, ...args], { cwd: downloads });

  await aptGet('update');
  const plan = await aptGet('install', '--simulate', '--no-install-recommends', ...packages);
  const lacking = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, name]) => name);
  await aptGet('download', ...new Set([...packages, ...lacking]));
  for (const file of await readdir(downloads)) {
    if (file.endsWith('.deb')) await runProgram('dpkg', ['-x', join(downloads, file), folder]);
  }
  await rm(downloads, { recursive: true });
}

/** The environment in which programs unpacked under `folder` find their libraries. */
export function unpackedEnv(folder) {
  const triplet = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-linux-gnu`;
  return { LD_LIBRARY_PATH: `${folder}/usr/lib/${triplet}:${folder}/lib/${triplet}` };
}
