import { join } from 'node:path';
import type { ChannelFolders } from '../channel-plan.js';
import { localDisk } from '../log/disk.js';
import type { LogPlace } from '../log/log.js';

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

/** It names the sources whose rows were lost to damage, until a run has failed over that. */
export function lossesOf({ dataDirs }: ChannelFolders): string {
  return join(dataDirs[0], 'lost');
}

export function setAsideFolderOf({ dataDirs }: ChannelFolders): string {
  return join(dataDirs[0], 'set-aside');
}
