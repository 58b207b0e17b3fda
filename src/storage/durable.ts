import { renameSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';

/** Makes a file's bytes, or a folder's names, durable. */
export async function syncPath(path: string | Buffer): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}

/** Replaces a file so that a crash leaves the old text or the new. The caller must be its only writer, and syncs its folder. */
export function replaceFile(path: string, text: string): void {
  writeFileSync(`${path}.new`, text, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
}
