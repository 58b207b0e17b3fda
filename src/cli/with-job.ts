import type { JobConfig } from '../config/job-config.js';
import { loadJob, type JobRequest } from '../config/load.js';
import { InvalidJob } from '../config/resolve.js';
import { JobContainer } from '../engine/job-container.js';
import { DataxError } from '../errors.js';
import { JobLog } from '../log/job-log.js';
import { printableLines } from '../log/printable.js';
import { PerfTrace } from '../report/perf-trace.js';
import { createStopper } from '../stopping.js';

interface OpenJob {
  container: JobContainer;
  config: JobConfig;
  index: number;
  log: JobLog;
  /** Ends whatever the plugins are doing. */
  stop: () => void;
}

export function warnOnStderr(message: string): void {
  process.stderr.write(`datax: ${printableLines(message)}\n`);
}

/** For commands that look at a job without running it. `visit` gets each entry of `job.content`. Errors are masked. */
export async function forEachContent(
  request: JobRequest,
  warn: (message: string) => void,
  visit: (job: OpenJob) => Promise<void>,
  onInvalid?: (error: InvalidJob, log: JobLog) => Promise<void>,
): Promise<void> {
  const log = new JobLog(({ level, message }) => level === 'warn' && warn(message));
  try {
    const config = await loadJob(request, log, createStopper().signal);
    for (const [index, content] of config.contents.entries()) {
      const stopper = createStopper();
      const container = new JobContainer(content, {
        config,
        log,
        trace: new PerfTrace(),
        signal: stopper.signal,
        run: {},
      });
      const stop = (): void => stopper.abort(new DataxError('INTERRUPTED', 'no more rows are needed'));
      await visit({ container, config, index, log, stop }).finally(() => container.destroy());
    }
  } catch (error) {
    if (error instanceof InvalidJob && onInvalid) return onInvalid(error, log);
    throw log.maskError(error);
  }
}
