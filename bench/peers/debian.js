import { join } from 'node:path';
import { unpackedEnv, unpackPackages } from '../../test/support/servers/apt.js';
import { cachedInstall } from '../../test/support/servers/cache.js';
import { requireProgram } from '../../test/support/servers/programs.js';

/** For `Stage.install`. It gives the folder of the package's programs, and the environment that they need. */
export function debianPackage(name) {
  return {
    title: name,
    advice: 'its row needs a Debian system',
    async findOrInstall() {
      const folder = await cachedInstall(name, (target) => {
        requireProgram('apt-get');
        console.error(`Unpacking ${name} into .cache/...`);
        return unpackPackages([name], target);
      });
      return { bin: join(folder, 'usr/bin'), env: unpackedEnv(folder) };
    },
  };
}
