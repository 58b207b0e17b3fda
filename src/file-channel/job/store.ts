import { basename, dirname, join } from 'node:path';
import { foldersOf, type ChannelFolders } from '../channel-plan.js';
import type { Steps } from '../../engine/steps/steps.js';
import { formatBytes, formatCount } from '../../report/units.js';
import { lockExclusively } from '../../storage/os-lock.js';
import { localDisk } from '../log/disk.js';
import { Inspector, type Backlog } from '../log/inspect.js';
import { placeOf } from '../task/paths.js';
import { readManifest, type Manifest } from './manifest.js';

export function describeBacklog({ rows, bytes }: Backlog): string {
  return `${formatCount(rows)} row(s), ${formatBytes(bytes)}`;
}

/** What lies in a channel's folders. Looking needs no lock. */
export class Store {
  readonly manifest?: Manifest;
  /** With the data folders of earlier runs, as long as they have logs. */
  readonly folders: ChannelFolders;

  constructor(configured: ChannelFolders) {
    this.manifest = readManifest(configured);
    const earlier = this.manifest?.dataDirs.filter((folder) => logsIn([folder]).length > 0) ?? [];
    this.folders = { ...configured, dataDirs: [...new Set([...configured.dataDirs, ...earlier])] };
  }

  get allFolders(): string[] {
    return [...new Set([...this.folders.dataDirs, this.folders.checkpointDir])];
  }

  logs(): number[] {
    return logsIn(this.allFolders);
  }

  backlog(): Backlog {
    const total = { rows: 0, bytes: 0 };
    for (const log of this.logs()) {
      const { rows, bytes } = Inspector.backlogOf(placeOf(this.folders, log));
      total.rows += rows;
      total.bytes += bytes;
    }
    return total;
  }
}

function logsIn(folders: string[]): number[] {
  const ids = folders
    .flatMap((folder) => localDisk.names(folder))
    .flatMap((name) => /^(?:log|checkpoint)-(\d+)/.exec(name)?.[1] ?? []);
  return [...new Set(ids.map(Number))].sort((a, b) => a - b);
}

/** The channels with a backlog that have this job's source, and differ from its own in only this. */
export function siblingsOf(
  own: ChannelFolders,
  { environment: { config }, identity: { source } }: Steps,
  difference: 'target' | 'variables',
): Store[] {
  const shared = (name: string): string => name.split('-')[difference === 'target' ? 1 : 0];
  const ownName = basename(own.checkpointDir);
  return localDisk
    .names(dirname(own.checkpointDir))
    .filter((name) => name !== ownName && shared(name) === shared(ownName))
    .map((name) => new Store(foldersOf(config.core.transport.channel.file, source, name)))
    .filter((store) => store.backlog().bytes > 0);
}

/** Returns how to unlock it. */
export async function lockChannel(store: Store): Promise<() => void> {
  const unlocks: (() => void)[] = [];
  const unlock = (): void => unlocks.splice(0).forEach((one) => one());
  try {
    for (const folder of store.allFolders)
      unlocks.push(
        await lockExclusively(join(folder, 'lock'), `another process has the file channel in ${folder}`),
      );
  } catch (error) {
    unlock();
    throw error;
  }
  return unlock;
}
