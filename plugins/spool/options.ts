import type { FeedRules, Storage } from 'datax-ts/plugin';
import type { ReadOptions } from 'datax-ts/files';

const LEAST_RECORD_BYTES = 1 << 26;

export interface SpoolOptions extends Omit<ReadOptions, 'maxRecordBytes'> {
  spoolDir: string;
  maxRecordBytes?: number;
  maxLineLength: number;
  watch: boolean;
  pollDelay: number;
  includePattern?: string;
  ignorePattern?: string;
  ignoreSuffix: string;
  readySuffix?: string;
  minFileAgeSec: number;
  recursiveDirectorySearch: boolean;
  consumeOrder: 'oldest' | 'youngest' | 'random';
  fileSuffix: string;
  deletePolicy: 'never' | 'immediate';
  archiveDir?: string;
  retireOn: 'written' | 'buffered';
  trackingPolicy: 'rename' | 'tracker_dir';
  trackerDir: string;
  badFilesDir?: string;
  lockDir?: string;
  lockTimeoutSec: number;
  clocksInSync: boolean;
  commitCount: number;
  commitSec: number;
  maxOutstanding?: number;
  batchSize?: number;
  maxBackoff: number;
  keepHistoryDays: number;
}

export function readOptionsOf(options: SpoolOptions): ReadOptions {
  return { maxRecordBytes: Math.max(LEAST_RECORD_BYTES, 4 * options.maxLineLength), ...options };
}

export function rulesOf(options: SpoolOptions, storage: Storage): FeedRules {
  const commitCount = options.commitCount || Infinity;
  return {
    retiresEarly: options.retireOn === 'buffered',
    deletesFiles: options.deletePolicy === 'immediate',
    commitCount,
    commitSec: options.commitSec,
    maxOutstanding: options.maxOutstanding ?? 2 * commitCount,
    idleSec: options.lockTimeoutSec,
    maxBackoffMs: options.maxBackoff,
    keepHistoryDays: options.keepHistoryDays,
    hasFixedColumns: options.column?.some((entry) => entry !== '*') ?? false,
    whyAlone: storage.lacksExclusiveCreate
      ? `${storage.address} cannot create a file exclusively`
      : undefined,
    redelivery: redeliveryOf(options),
    pollMs: options.watch ? options.pollDelay : undefined,
  };
}

function redeliveryOf({ trackingPolicy, readySuffix }: SpoolOptions): string | undefined {
  if (trackingPolicy === 'tracker_dir') return 'It is taken again once it is changed or touched';
  return readySuffix && `It needs a new ${readySuffix} marker`;
}
