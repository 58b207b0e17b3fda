// What the command and a runner's process tell each other.

import type { JobRequest } from '../../config/load.js';
import type { Failure } from '../../errors.js';
import type { LogEntry } from '../../log/logger.js';
import type { Report } from '../../report/report.js';
import type { Counts } from '../../report/task-stats.js';
import type { RunJobFlags } from '../run-job.js';
import type { FileUse } from './turns.js';

export interface Assignment {
  request: JobRequest;
  flags: RunJobFlags;
  /** When the command that is being resumed began this job. */
  attemptedAt?: string;
  /** The runner notes in the journal when the job begins and succeeds, since it knows first. */
  hasJournal: boolean;
}

/** What the command must know of a loaded job before it lets the job begin. */
export interface LoadedJob {
  /** A hash of what decides the job's rows. */
  fingerprint: string;
  files: FileUse[];
}

export interface JobEnd {
  report: Report;
  /** The job's time zone. */
  zone?: string;
}

export type ToRunner =
  | ({ type: 'run' } & Assignment)
  /** The answer to `loaded`. */
  | { type: 'admit'; isAdmitted: boolean }
  | { type: 'stop'; reason: Failure | NodeJS.Signals }
  | { type: 'close' }
  /** The answer to `print`. */
  | { type: 'printed'; error?: string };

export type FromRunner =
  | ({ type: 'loaded' } & LoadedJob)
  | { type: 'log'; entry: LogEntry }
  | { type: 'progress'; counts: Counts }
  | { type: 'print'; chunk: string | Uint8Array }
  /** Unless the runner is reusable, its process then exits. */
  | ({ type: 'ended'; isReusable: boolean } & JobEnd);
