import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const DISK_BYTES = 16 << 20;
const mounted = new Set();

const mount = (folder) =>
  spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES}`, 'soak', folder]).status === 0;
const unmount = (folder) => spawnSync('umount', ['--lazy', folder]);

process.on('exit', () => mounted.forEach(unmount));

export const canMount = (() => {
  const folder = mkdtempSync(join(tmpdir(), 'datax-soak-'));
  const isMounted = mount(folder);
  if (isMounted) unmount(folder);
  rmdirSync(folder);
  return isMounted;
})();

/** Makes an empty folder a small filesystem that can be filled. Its files outlast `close`. */
export function openDisk(folder) {
  if (!canMount) return sizeLimit;
  if (!mount(folder)) throw new Error(`Cannot mount ${folder}`);
  mounted.add(folder);
  const ballast = join(folder, 'ballast');
  return {
    fill(freeBytes) {
      try {
        writeFileSync(ballast, Buffer.alloc(DISK_BYTES));
      } catch (error) {
        if (error.code !== 'ENOSPC') throw error;
      }
      truncateSync(ballast, Math.max(statSync(ballast).size - freeBytes, 0));
    },
    free: () => rmSync(ballast, { force: true }),
    close() {
      const copy = mkdtempSync(join(dirname(folder), 'copy-'));
      rmSync(ballast, { force: true });
      cpSync(folder, copy, { recursive: true });
      unmount(folder);
      mounted.delete(folder);
      cpSync(copy, folder, { recursive: true });
      rmSync(copy, { recursive: true });
    },
  };
}

// Stands in where the user may not mount: writes past a size fail, with EFBIG, in all the job's own files.
const sizeLimit = {
  fill: (freeBytes, pid) => execFileSync('prlimit', ['--pid', String(pid), `--fsize=${freeBytes}:`]),
  free: (pid) => spawnSync('prlimit', ['--pid', String(pid), '--fsize=unlimited:']),
  close() {},
};
