import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFullRun } from '../support/sweep.js';
import { HOME, shell } from './helpers.js';

// Installing from git fetches every development dependency, so `npm test` leaves only these.
const FOR_THE_BUILD =
  /^(@aws-sdk\/|@smithy\/|@types\/node|@typescript\/|assemblyscript|es-module-lexer|esbuild)/;
// As on a machine without a compiler. The optional add-ons of ssh2 take longer to build than all else.
export const NPM_SETTINGS = `${isFullRun ? '' : 'MAKE=false '}npm_config_prefer_offline=true npm_config_audit=false`;
export const INSTALL = `${NPM_SETTINGS} npm install --no-fund --loglevel=error`;

/**
 * Packs the product into the folder `work`, and gives the tarball's path. Packing may build anew, which must not happen
 * under the other tests. So it is done in a copy of the working tree, `work/checkout`.
 */
export async function packInto(work, command = 'npm pack') {
  const checkout = join(work, 'checkout');
  const files = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: HOME,
    encoding: 'utf8',
  });
  for (const file of files.split('\0').filter((name) => name && existsSync(join(HOME, name))))
    cpSync(join(HOME, file), join(checkout, file));
  if (!isFullRun) {
    const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
    for (const name of Object.keys(manifest.devDependencies))
      if (!FOR_THE_BUILD.test(name)) delete manifest.devDependencies[name];
    writeFileSync(join(checkout, 'package.json'), JSON.stringify(manifest));
  }
  await shell(
    'git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test',
    checkout,
  );
  const pack = `${command} --silent --pack-destination .. ${isFullRun ? '' : '--ignore-scripts'}`;
  await shell(`ln -s "${HOME}/node_modules" node_modules && cp -r "${HOME}/dist" dist && ${pack}`, checkout);
  return join(
    work,
    readdirSync(work).find((name) => name.endsWith('.tgz')),
  );
}
