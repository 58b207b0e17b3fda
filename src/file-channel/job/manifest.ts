import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ChannelFolders } from '../channel-plan.js';
import type { Progress } from '../../sdk/plugin/checkpoints.js';
import type { Split } from '../../sdk/plugin/contract.js';
import type { Schema } from '../../record/column.js';
import { upgradeSchema } from '../../record/stored-schema.js';
import { replaceFile } from '../../storage/durable.js';
import { seal, unseal } from '../../storage/sealed.js';
import { localDisk } from '../log/disk.js';

/** A run as its channel knows it, which is enough to fill without the target and to deliver without the source. */
export interface BufferedRun {
  id: string;
  startedAt: string;
  /** It is to replace any earlier run in the target. */
  restarts: boolean;
  schemas: Schema[];
  splits: Split[];
  /** As the target had it when it was last reached. */
  progress: Progress[];
  /** It adds rows to a table that it reads, which a run that does not check its reader cannot find out. */
  readsTarget?: boolean;
}

/** Whose rows a channel holds. It is part of the stored format. */
export interface Manifest {
  id: string;
  dataDirs: string[];
  fingerprint: Record<string, string>;
  run?: BufferedRun;
}

// Any one copy may be damaged, and either kind of folder lost or changed.
function pathsIn({ dataDirs, checkpointDir }: ChannelFolders): string[] {
  return [...dataDirs.map((folder) => join(folder, 'manifest')), join(checkpointDir, 'manifest.copy')];
}

export function readManifest(folders: ChannelFolders): Manifest | undefined {
  const manifest = pathsIn(folders)
    .filter((path) => existsSync(path))
    .flatMap((path) => unseal<Manifest>(readFileSync(path, 'utf8'), path))
    .at(0);
  if (manifest?.run) manifest.run.schemas = manifest.run.schemas.map(upgradeSchema);
  return manifest;
}

export async function writeManifest(
  folders: ChannelFolders,
  { id, fingerprint, run }: Omit<Manifest, 'dataDirs'>,
): Promise<void> {
  const text = seal({ id, dataDirs: folders.dataDirs, fingerprint, run });
  for (const path of pathsIn(folders)) {
    if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
    replaceFile(path, text);
    // Its folder and those above may be new too.
    for (let folder = dirname(path), levels = 4; levels > 0; levels--, folder = dirname(folder))
      await localDisk.syncFolder(folder).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'EACCES') throw error;
      });
  }
}

export function removeManifest(folders: ChannelFolders): void {
  for (const path of pathsIn(folders)) rmSync(path, { force: true });
}
