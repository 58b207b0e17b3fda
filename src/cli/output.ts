// Where commands print, and the files that they write their outcome to.

import { fchmodSync, fstatSync, mkdirSync, openSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { DataxError, messageOf } from '../errors.js';
import { printableLines } from '../log/printable.js';

export function print(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printableLines(line)}\n`).join(''));
}

export function warnOnStderr(message: string): void {
  process.stderr.write(`datax: ${printableLines(message)}\n`);
}

/**
 * Opens `--report` or `--log-file` before the job starts, so that a bad path fails before anything is written.
 * Returns the function that writes to it.
 */
export function openOutputFile(
  flag: string,
  path: string,
  mode: 'w' | 'a',
  jobPaths: string[] = [],
): (text: string) => void {
  if (jobPaths.some((job) => isSameFile(path, job)))
    throw new DataxError('USAGE', `${flag} must not be the job file`);
  const file = writingTo(flag, path, () => {
    mkdirSync(dirname(path), { recursive: true });
    // Both files show the values of dirty rows. An existing one may be shared with a group, but not with everyone.
    const opened = openSync(path, mode, 0o600);
    const stats = fstatSync(opened);
    if (stats.isFile() && stats.mode & 0o007 && stats.uid === process.getuid?.())
      fchmodSync(opened, stats.mode & 0o7770);
    return opened;
  });
  return (text) => writingTo(flag, path, () => writeFileSync(file, text));
}

/** Runs `work`, and names the flag and its file in any error. */
export function writingTo<T>(flag: string, path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new DataxError('IO', `cannot write ${flag} ${path}: ${messageOf(error)}`);
  }
}

export function isSameFile(first: string, second: string): boolean {
  try {
    const a = statSync(first);
    const b = statSync(second);
    return a.isFile() && a.dev === b.dev && a.ino === b.ino;
  } catch {
    return false;
  }
}
