import { dirname, join, relative } from 'node:path';
import { orAbort } from 'datax-ts/files';
import { filesBelow, freePath, withSuffix } from './paths.js';
import type { Spool, SpoolFile } from './spool.js';

export const REASON_SUFFIX = '.reason.txt';

/** Moves a file to `badFilesDir`, under its own name so that it can be moved back. Returns where it lies. */
export async function moveAside(spool: Spool, file: SpoolFile, reason: string): Promise<string> {
  const path = await freePath(spool.storage, (tag) => join(spool.badFilesDir, tag, file.name));
  await writeReason(spool, file, path, reason);
  await spool.storage.rename(file.path, path);
  return path;
}

/** For a file that stays where it is. Returns where the reason lies. */
export function noteReason(spool: Spool, file: SpoolFile, reason: string): Promise<string> {
  return writeReason(spool, file, join(spool.badFilesDir, file.name), reason);
}

export function forgetReason({ storage, badFilesDir }: Spool, name: string): Promise<void> {
  return storage.remove(withSuffix(join(badFilesDir, name), REASON_SUFFIX));
}

/** Where each bad file lies, or would lie if files were moved. */
export async function badPaths({ storage, badFilesDir, trackerDir }: Spool): Promise<string[]> {
  const paths = await filesBelow(storage, badFilesDir);
  const isReason = (path: string): boolean => path.endsWith(REASON_SUFFIX);
  return trackerDir
    ? paths.filter(isReason).map((path) => path.slice(0, -REASON_SUFFIX.length))
    : paths.filter((path) => !isReason(path));
}

/** A line for each bad file, with its reason. */
export async function badFiles(spool: Spool): Promise<string[]> {
  const { storage, badFilesDir } = spool;
  const bad = [];
  for (const path of await badPaths(spool)) {
    const reason = await storage.readText(withSuffix(path, REASON_SUFFIX));
    bad.push(`${relative(badFilesDir, path)}  ${reason?.trim() ?? ''}`);
  }
  return bad;
}

/** A reason may quote the file's rows, so it gets the file's permissions. */
async function writeReason(
  { storage }: Spool,
  file: SpoolFile,
  beside: string,
  reason: string,
): Promise<string> {
  const path = withSuffix(beside, REASON_SUFFIX);
  await storage.makeFolder(dirname(path));
  await storage.remove(path);
  try {
    const sink = await storage.create(path, file.path);
    await orAbort(sink, async () => {
      await sink.write(Buffer.from(`${reason}.\n`));
      await sink.close();
    });
  } catch {
    // An FTP server may refuse to set a mode, which must not keep a bad file in the spool.
    await storage.remove(path);
    await storage.createText(
      path,
      'The reason is in the log, since this note could not be kept as private as its file.\n',
    );
  }
  return path;
}
