import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, open, rm, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { waitForLock } from 'fs-native-extensions';

const CACHE = fileURLToPath(new URL('../../../.cache', import.meta.url));

/**
 * Returns the folder `.cache/<name>`, calling `install(folder)` to create it the first time. Other processes that
 * want it meanwhile wait for that install.
 */
export async function cachedInstall(name, install) {
  const link = join(CACHE, name);
  if (existsSync(link)) return link;

  await mkdir(CACHE, { recursive: true });
  const lock = await open(`${link}.lock`, 'a');
  try {
    await waitForLock(lock.fd);
    if (!existsSync(link)) await installAs(link, install);
  } finally {
    await lock.close();
  }
  return link;
}

/** The link is made only after success, so an interrupted install is never taken for a finished one. */
async function installAs(link, install) {
  await rm(link, { force: true }); // A link whose folder was deleted.
  const attempt = await mkdtemp(`${link}-`);
  await chmod(attempt, 0o755); // What root installed must serve ordinary users too.
  try {
    await install(join(attempt, 'files'));
    await symlink(join(basename(attempt), 'files'), link);
  } catch (error) {
    await rm(attempt, { recursive: true, force: true });
    if (!existsSync(link)) throw error;
  }
}
