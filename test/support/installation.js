import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './datax.js';
import { DATAX } from './launcher.js';

/** The launcher of a copy of the built product, whose conf/core.json is `core`. */
export function installationWith(core) {
  const home = tempDir();
  const root = join(DATAX, '../..');
  for (const name of ['bin', 'dist', 'package.json'])
    cpSync(join(root, name), join(home, name), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(home, 'node_modules'));
  mkdirSync(join(home, 'conf'));
  writeFileSync(join(home, 'conf/core.json'), JSON.stringify(core));
  return join(home, 'bin/datax');
}
