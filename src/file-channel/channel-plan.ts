import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { FileChannelConfig, JobConfig } from '../config/job-config.js';
import type { Identity } from '../progress/identity.js';
import type { Patience } from '../progress/store.js';
import type { Reader } from '../sdk/plugin/contract.js';
import { hasStateFolder, stateFolder } from '../storage/state-folder.js';

const WRITER_RETRY_SEC = 60;

/** One channel's own folders. */
export interface ChannelFolders {
  dataDirs: string[];
  checkpointDir: string;
}

/** What every thread needs to know of a job's file channel. Each task has the log of its own id. */
export interface ChannelPlan extends Omit<FileChannelConfig, keyof ChannelFolders>, ChannelFolders {
  /** Names the channel in a spool's locks. */
  id: string;
  /** Whether the source is read, and whether the target is written. */
  fills: boolean;
  delivers: boolean;
  /** The source answers, but no longer has the table or file. */
  isSourceGone?: boolean;
  /** How long the reader's transient errors may last. */
  readerPatience: Patience;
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

/** What tells one job's channel from another's. */
interface ChannelOwner {
  environment: { config: JobConfig };
  identity: Identity;
  plugins: { reader: Reader };
}

export function hasFileChannel({ core }: JobConfig): boolean {
  return core.transport.channel.class === 'file';
}

export function hasHadFileChannel(owner: ChannelOwner): boolean {
  return hasStateFolder() && existsSync(channelPlanOf(owner).checkpointDir);
}

/** The file channel that the job has, or would have. */
export function channelPlanOf({ environment: { config }, identity, plugins }: ChannelOwner): ChannelPlan {
  const { file } = config.core.transport.channel;
  const name = `${identity.localJob}-${plugins.reader.source ? 'feed' : identity.runKey}`;
  const readerPatience = { seconds: config.setting.retrySec, setting: 'job.setting.retrySec' };
  return {
    ...file,
    ...foldersOf(file, identity.source, name),
    id: '',
    fills: true,
    delivers: true,
    readerPatience,
  };
}

/** How long the target of a job with a file channel may be down. */
export function writerPatienceOf({ environment: { config }, plugins }: ChannelOwner): Patience | undefined {
  if (!hasFileChannel(config)) return undefined;
  const watches = plugins.reader.source?.policy.pollMs !== undefined;
  const seconds =
    config.core.transport.channel.file.writerRetrySec ?? (watches ? undefined : WRITER_RETRY_SEC);
  return { seconds, setting: 'core.transport.channel.file.writerRetrySec' };
}
