import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CACHE = fileURLToPath(new URL('../../../.cache', import.meta.url));

/**
 * Returns the folder `.cache/<name>`, calling `install(folder)` to create it the first time. The name is a
 * link made only after success, so an interrupted or concurrent install is never taken for a finished one.
 */
export async function cachedInstall(name, install) {
  const link = join(CACHE, name);
  if (existsSync(link)) return link;

  await mkdir(CACHE, { recursive: true });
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
  return link;
}
