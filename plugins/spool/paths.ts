import { basename, dirname, join } from 'node:path';
import type { Storage } from 'datax-ts/plugin';

const LONGEST_NAME_BYTES = 255;

/** `path` with a suffix, its name cut if the two would be too long for a file system. */
export function withSuffix(path: string, suffix: string): string {
  const signs = [...basename(path)];
  while (signs.length > 1 && Buffer.byteLength(signs.join('') + suffix) > LONGEST_NAME_BYTES) signs.pop();
  return join(dirname(path), signs.join('') + suffix);
}

/** The first of the paths for `tag` '', a time, and that time with a number, that is not taken. */
export async function freePath(storage: Storage, pathWith: (tag: string) => string): Promise<string> {
  for (let attempt = 0; ; attempt++) {
    const time = attempt > 0 ? new Date().toISOString().replace(/[-:.]/g, '') : '';
    const path = pathWith(attempt > 1 ? `${time}-${attempt}` : time);
    if (!(await storage.stat(path))) return path;
  }
}

/** The paths of all files in a folder and below, but for hidden ones. */
export async function filesBelow(storage: Storage, folder: string): Promise<string[]> {
  const paths: string[][] = [];
  for (const { path, kind, isLink } of (await storage.stat(folder)) ? await storage.list(folder) : []) {
    if (basename(path).startsWith('.')) continue;
    if (kind === 'file') paths.push([path]);
    else if (kind === 'folder' && !isLink) paths.push(await filesBelow(storage, path));
  }
  return paths.flat().sort();
}
