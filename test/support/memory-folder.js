import { readFileSync, statfsSync } from 'node:fs';

const FOLDER = '/dev/shm';
const LEAST_BYTES = 6 * 2 ** 30;

/** A killed process loses nothing in memory either. Loss of power is tested on a disk of the tests' own. */
export function keepTemporaryFilesInMemory() {
  if (process.env.TMPDIR || process.platform !== 'linux') return;
  const mount = readFileSync('/proc/mounts', 'utf8')
    .split('\n')
    .findLast((line) => line.split(' ')[1] === FOLDER);
  if (!mount || mount.includes('noexec')) return;
  const { bavail, bsize } = statfsSync(FOLDER);
  if (bavail * bsize >= LEAST_BYTES) process.env.TMPDIR = FOLDER;
}
