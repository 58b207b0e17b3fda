import { join, resolve } from 'node:path';
import type { FileChannelConfig, JobConfig } from '../config/job-config.js';
import type { Feed } from '../sdk/plugin/feed.js';
import { stateFolder } from '../storage/state-folder.js';
import type { Identity } from './identity.js';

const WRITER_RETRY_SEC = 60;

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

/** The file channel that the job has, or would have. */
export function channelPlanOf(
  config: JobConfig,
  { source, localJob, slot }: Identity,
  feed?: Feed,
): ChannelPlan {
  const { file } = config.core.transport.channel;
  const watches = feed?.rules.pollMs !== undefined;
  return {
    writerRetrySec: watches ? undefined : WRITER_RETRY_SEC,
    ...file,
    ...foldersOf(file, source, `${localJob}-${feed ? 'feed' : slot}`),
    ...{ id: '', fills: true, delivers: true, channels: 1 },
  };
}
