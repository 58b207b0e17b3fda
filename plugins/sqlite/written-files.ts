import { statSync } from 'node:fs';

/** The files that this thread's sqlitewriter writes to, by the job's signal, since a process may run many jobs. */
const writtenFiles = new WeakMap<AbortSignal, Set<string>>();

export function noteWritten(job: AbortSignal, path: string): void {
  writtenFiles.set(job, (writtenFiles.get(job) ?? new Set<string>()).add(path));
}

/** Whether the job writes to this file, under any of its names. */
export function isWritten(job: AbortSignal, path: string): boolean {
  return [...(writtenFiles.get(job) ?? [])].some((written) => identityOf(written) === identityOf(path));
}

export function identityOf(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  return stats && `${stats.dev} ${stats.ino}`;
}
