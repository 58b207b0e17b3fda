import { availableParallelism, totalmem } from 'node:os';
import type { JobConfig } from '../config/job-config.js';
import { loadJob, type JobRequest } from '../config/load.js';
import { toFailure, type Failure } from '../errors.js';
import type { JobLog } from '../log/job-log.js';
import { PerfTrace } from '../report/perf-trace.js';
import { logProgress } from '../report/progress-line.js';
import { buildReport, type Report } from '../report/report.js';
import { GracefulStop } from '../stopping.js';
import { VERSION } from '../version.js';
import type { JobEnvironment, RunState } from './steps/environment.js';
import { schedule, type Rounds } from './steps/schedule.js';
import { SpareThreads } from './threads/spare-threads.js';
import { roundsOf } from './job-container.js';
import { withRunDate } from './run-date.js';

/** What a command of several jobs adds to a run. */
interface EngineOptions extends Pick<RunState, 'attemptedAt'>, Pick<JobEnvironment, 'onOpened'> {
  /** No plugin runs until this has resolved. A job with a date comes here before and after the search for its unfinished run. */
  onLoaded?: (config: JobConfig) => Promise<void>;
}

/** Runs one job from its file to its report. It neither exits nor throws. */
export class Engine {
  /** Live counters, for a progress display. */
  readonly trace = new PerfTrace();
  /** Known once the job is loaded. */
  config?: JobConfig;

  constructor(
    private readonly log: JobLog,
    private readonly options: EngineOptions = {},
  ) {}

  async run(request: JobRequest, signal: AbortSignal): Promise<Report> {
    let failure: Failure | undefined;
    try {
      this.log.exact('info', 'main', 'Engine', describeMachine());
      const { log, trace } = this;
      const { onLoaded, onOpened, attemptedAt } = this.options;
      const dated = withRunDate(request, { runs: true }, onLoaded);
      const config = (this.config = await trace.time('config', () => loadJob(dated, log, signal)));
      await onLoaded?.(config);
      const endProgress = logProgress(trace, log, config);
      const stop = new GracefulStop(signal);
      const threads = new SpareThreads();
      await runLocally(
        roundsOf({ config, log, trace, signal: stop.signal, stop, threads, onOpened, run: { attemptedAt } }),
      ).finally(() => {
        endProgress();
        threads.close();
      });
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

/** Runs each round in this process. The run hears of a failure where it gave the round out. */
export async function runLocally(rounds: Rounds): Promise<void> {
  for (let next = await rounds.next(); !next.done;)
    next = await schedule(next.value).then(
      () => rounds.next(),
      (error: unknown) => rounds.throw(error),
    );
}

function describeMachine(): string {
  const memory = `${(totalmem() / 2 ** 30).toFixed(1)} GiB memory`;
  const system = `${process.platform} ${process.arch}`;
  return `datax-ts ${VERSION} on ${system}: ${availableParallelism()} cores, ${memory}, Node ${process.version}`;
}
