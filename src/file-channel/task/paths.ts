import { join, resolve } from 'node:path';
import { stateFolder } from '../../checkpoint/checkpoints.js';
import type { FileChannelConfig } from '../../config/job-config.js';
import { localDisk } from '../log/disk.js';
import type { LogPlace } from '../log/log.js';

/** One channel's own folders. */
export interface ChannelFolders {
  dataDirs: string[];
  checkpointDir: string;
}

/** What every thread needs to know of a job's file channel. Each task has the log of its own id. */
export interface ChannelPlan extends Omit<FileChannelConfig, keyof ChannelFolders>, ChannelFolders {
  /** For a spool's locks. */
  id: string;
  /** Whether the source is read, and whether the target is written. */
  fills: boolean;
  delivers: boolean;
  /** The source answers, but no longer has the table or file. */
  isSourceGone?: boolean;
  /** The channels of all groups, which share the capacity. */
  channels: number;
}

export function placeOf({ dataDirs, checkpointDir }: ChannelFolders, log: number): LogPlace {
  return {
    disk: localDisk,
    folders: dataDirs.map((folder) => join(folder, `log-${log}`)),
    checkpoint: join(checkpointDir, `checkpoint-${log}`),
  };
}

/** It exists once the target has all of a run's split, whose log is then gone. */
export function doneMarkerOf({ dataDirs }: ChannelFolders, log: number): string {
  return join(dataDirs[0], `done-${log}`);
}

/** It exists once a repair has taken damaged frames out of the channel. */
export function repairedMarkerOf({ dataDirs }: ChannelFolders): string {
  return join(dataDirs[0], 'repaired');
}

export function setAsideFolderOf({ dataDirs }: ChannelFolders): string {
  return join(dataDirs[0], 'set-aside');
}

/** The folders of a job's channel, or of the one called `name` that has the same source. */
export function foldersOf(config: FileChannelConfig, source: string, name: string): ChannelFolders {
  const within = (root = join(stateFolder(), 'channels')): string => resolve(root, source, name);
  // Flume takes a list with commas.
  const listed = config.dataDirs
    ?.flatMap((list) => list.split(',').map((root) => root.trim()))
    .filter(Boolean);
  const roots = listed?.length ? listed : [undefined];
  return { dataDirs: [...new Set(roots.map(within))], checkpointDir: within(config.checkpointDir) };
}
