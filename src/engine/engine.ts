import { availableParallelism, totalmem } from 'node:os';
import type { JobConfig } from '../config/job-config.js';
import { loadJob, type JobRequest } from '../config/load.js';
import { toFailure, type Failure } from '../errors.js';
import type { JobLog } from '../log/job-log.js';
import { PerfTrace } from '../report/perf-trace.js';
import { logProgress } from '../report/progress-line.js';
import { buildReport, type Report } from '../report/report.js';
import { VERSION } from '../version.js';
import { runContents } from './job-container.js';

/** Runs one job from its file to its report. It neither exits nor throws. */
export class Engine {
  /** Live counters, for a progress display. */
  readonly trace = new PerfTrace();
  /** Known once the job is loaded. */
  config?: JobConfig;

  constructor(private readonly log: JobLog) {}

  async run(request: JobRequest, signal: AbortSignal): Promise<Report> {
    let failure: Failure | undefined;
    try {
      this.log.exact('info', 'main', 'Engine', describeMachine());
      const { log, trace } = this;
      const config = (this.config = await trace.time('config', () => loadJob(request, log, signal)));
      const endProgress = logProgress(trace, log, config);
      await runContents({ config, log, trace, signal, run: {} }).finally(endProgress);
    } catch (error) {
      failure = toFailure(error);
    }
    return this.report(failure);
  }

  /** The job as it stands now. */
  report(failure?: Failure): Report {
    return buildReport(this.trace, this.config, this.log, failure);
  }
}

function describeMachine(): string {
  const memory = `${(totalmem() / 2 ** 30).toFixed(1)} GiB memory`;
  const system = `${process.platform} ${process.arch}`;
  return `datax-ts ${VERSION} on ${system}: ${availableParallelism()} cores, ${memory}, Node ${process.version}`;
}
