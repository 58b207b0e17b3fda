import type { SourcePolicy, Storage } from 'datax-ts/plugin';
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

export function policyOf(options: SpoolOptions, storage: Storage): SourcePolicy {
  const commitCount = options.commitCount || Infinity;
  return {
    commit: { rows: commitCount, seconds: options.commitSec },
    maxOutstanding: options.maxOutstanding ?? 2 * commitCount,
    splitsFailAlone: true,
    splitsHaveOwnColumns: !Array.isArray(options.column) || options.column.every((entry) => entry === '*'),
    idleSec: options.lockTimeoutSec,
    maxBackoffMs: options.maxBackoff,
    keepHistoryDays: options.keepHistoryDays,
    whyAlone: storage.lacksExclusiveCreate
      ? `${storage.address} cannot create a file exclusively`
      : undefined,
    pollMs: options.watch ? options.pollDelay : undefined,
  };
}
