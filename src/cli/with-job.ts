import type { JobConfig } from '../config/job-config.js';
import { loadJob, type JobRequest } from '../config/load.js';
import { InvalidJob } from '../config/resolve.js';
import { JobContainer } from '../engine/job-container.js';
import { DataxError } from '../errors.js';
import { JobLog } from '../log/job-log.js';
import { PerfTrace } from '../report/perf-trace.js';
import { createStopper } from '../stopping.js';
import { print, warnOnStderr } from './output.js';

interface OpenJob {
  container: JobContainer;
  config: JobConfig;
  index: number;
  log: JobLog;
  trace: PerfTrace;
  /** Prints masked lines. If the job has several entries, a heading comes first. */
  show: (lines: string[]) => void;
  /** Ends whatever the plugins are doing. */
  stop: () => void;
}

export function masked<T>(log: JobLog, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    throw log.maskError(error);
  });
}

/** For commands that look at a job without running it. `visit` gets each entry of `job.content`. Errors are masked. */
export async function forEachContent(
  request: JobRequest,
  visit: (job: OpenJob) => Promise<void>,
  warn = warnOnStderr,
  onInvalid?: (error: InvalidJob, log: JobLog) => Promise<void>,
): Promise<void> {
  const log = new JobLog(({ level, message }) => level === 'warn' && warn(message));
  try {
    const config = await loadJob(request, log, createStopper().signal);
    for (const [index, content] of config.contents.entries()) {
      const stopper = createStopper();
      const trace = new PerfTrace();
      const container = new JobContainer(content, {
        config,
        log,
        trace,
        signal: stopper.signal,
        run: {},
      });
      const stop = (): void => stopper.abort(new DataxError('INTERRUPTED', 'no more rows are needed'));
      const heading = config.contents.length > 1 ? [`job.content[${index}]`] : [];
      const show = (lines: string[]): void =>
        print([...heading.splice(0), ...lines].map((line) => log.secrets.mask(line)));
      await visit({ container, config, index, log, trace, show, stop }).finally(() => container.destroy());
    }
  } catch (error) {
    if (error instanceof InvalidJob && onInvalid) return onInvalid(error, log);
    throw log.maskError(error);
  }
}
