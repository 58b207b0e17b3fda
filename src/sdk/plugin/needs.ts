import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { DataxError } from '../../errors.js';
import { homePath } from '../../home.js';

/** Fails, with the command that helps, if a package that a plugin needs is not installed. */
export function checkNeeds(
  { name, needs = {} }: { name: string; needs?: Record<string, string> },
  folder: string,
  isBuiltIn: boolean,
): void {
  const { resolve: resolver } = createRequire(join(folder, 'index.js'));
  const isMissing = ([need]: [string, string]): boolean =>
    !resolver.paths(need)?.some((root) => existsSync(join(root, need)));
  const missing = Object.entries(needs)
    .filter(isMissing)
    .map(([need, version]) => quoted(`${need}@${version}`));
  if (missing.length === 0) return;
  const place = isBuiltIn ? installationFlags() : `--prefix ${quoted(folder)}`;
  throw new DataxError(
    'PLUGIN',
    `${name} needs a package that is not installed. Add it with: npm install ${place} ${missing.join(' ')}`,
  );
}

/** Where datax-ts itself is installed, as npm's flags. */
function installationFlags(): string {
  const home = resolve(homePath(''));
  const project = basename(dirname(home)) === 'node_modules' ? dirname(dirname(home)) : home;
  const isGlobal = basename(project) === 'lib' && !existsSync(join(project, 'package.json'));
  return isGlobal ? `--global --prefix ${quoted(dirname(project))}` : `--prefix ${quoted(project)}`;
}

function quoted(word: string): string {
  return /^[\w@./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
