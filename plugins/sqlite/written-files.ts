import { statSync } from 'node:fs';

/** The files that this thread's sqlitewriter writes to. */
export const writtenFiles = new Set<string>();

/** Whether the job writes to this file, under any of its names. */
export function isWritten(path: string): boolean {
  return [...writtenFiles].some((written) => identityOf(written) === identityOf(path));
}

export function identityOf(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  return stats && `${stats.dev} ${stats.ino}`;
}
