// The package's main entry, `datax-ts`. What is here must keep working in every later release.

import { Engine } from './engine/engine.js';
import { DataxError } from './errors.js';
import { JobLog } from './log/job-log.js';
import type { Report } from './report/report.js';
import { createStopper } from './stopping.js';

export type { Report };

const PROGRESS_MS = 250;

export interface JobProgress {
  recordsRead: number;
  recordsWritten: number;
  recordsDirty: number;
  bytes: number;
  elapsedMs: number;
}

export interface RunJobOptions {
  /** Stops the job, which then reports the error `INTERRUPTED`. */
  signal?: AbortSignal;
  /** Called four times a second, and once at the end. If it throws, the job stops and `runJob` throws that. */
  onProgress?: (progress: JobProgress) => void;
  /** Gets each log entry, with secrets masked. */
  onLog?: (entry: { level: 'debug' | 'info' | 'warn' | 'error'; message: string }) => void;
  /** The values of `${name}`. */
  variables?: Record<string, string>;
  /** Like `--plugin-dir`. */
  pluginDirs?: string[];
  /** Like `--config`: the folder of connections.json and core.json. */
  config?: string;
  /** Like `--date`: what `${date:}` goes by. */
  date?: string | Date;
  /** Like `--trust-url`. */
  trustUrl?: boolean;
}

/** Runs a job, given as an object, a path or a URL. A job that fails gives a report too. */
export async function runJob(job: object | string, options: RunJobOptions = {}): Promise<Report> {
  const {
    signal,
    onProgress,
    onLog,
    variables = {},
    pluginDirs = [],
    config,
    date,
    trustUrl = false,
  } = options;
  const stopper = createStopper();
  const stop = (): void => stopper.abort(new DataxError('INTERRUPTED', 'stopped by its caller'));
  const thrown: unknown[] = [];
  const guarded = (call: () => void): void => {
    try {
      call();
    } catch (error) {
      thrown.push(error);
      stop();
    }
  };
  const engine = new Engine(new JobLog(({ level, message }) => guarded(() => onLog?.({ level, message }))));
  const tell = (): void => {
    const { totals, elapsedMs } = engine.trace;
    const { recordsRead, recordsWritten, recordsDirty, bytes } = totals;
    guarded(() => onProgress?.({ recordsRead, recordsWritten, recordsDirty, bytes, elapsedMs }));
  };
  const request = {
    ...(typeof job === 'string' ? { location: job } : { location: 'the job', text: toJsonText(job) }),
    jobId: -1,
    variables: new Map(Object.entries(variables).map(([name, value]) => [name, String(value)])),
    pluginFolders: pluginDirs,
    config,
    date: date instanceof Date ? String(date.toJSON()) : date,
    trustUrl,
  };

  if (signal?.aborted) stop();
  signal?.addEventListener('abort', stop);
  const timer = setInterval(tell, PROGRESS_MS);
  const report = await engine.run(request, stopper.signal);
  clearInterval(timer);
  signal?.removeEventListener('abort', stop);
  tell();
  if (thrown.length > 0) throw thrown[0];
  return report;
}

function toJsonText(job: object): string {
  return JSON.stringify(job, (_, value: unknown) => (typeof value === 'bigint' ? String(value) : value));
}
