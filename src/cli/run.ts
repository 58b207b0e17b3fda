import { constants } from 'node:os';
import { Engine } from '../engine/engine.js';
import { DataxError, toFailure, type ErrorCode } from '../errors.js';
import { JobLog } from '../log/job-log.js';
import type { Report } from '../perf/report.js';
import { dataxSummary, englishSummary, perfTraceSummary } from '../perf/summary.js';
import { findTimeZone } from '../record/time/time-zone.js';
import { createStopper } from '../stopping.js';
import type { RunOptions } from './invocation.js';
import { openLogging, type Logging } from './logging.js';
import type { Outcome } from './metrics.js';
import { openOutputFile } from './output-file.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
// 75 is EX_TEMPFAIL, and 124 is what timeout(1) gives. Bad files are no less a failure when a signal ends the watch.
const STATUS_OF: Partial<Record<ErrorCode, number>> = { USAGE: 2, BUSY: 75, TIMEOUT: 124, BAD_FILES: 1 };

/** Runs a job and returns the exit status. */
export async function runCommand(options: RunOptions): Promise<number> {
  const { metricsFile } = options;
  if (metricsFile === undefined) return runJob(options);
  const { checkMetricsFile, writeMetrics } = await import('./metrics-file.js');
  checkMetricsFile(metricsFile, options);
  try {
    return await runJob(options, (outcome) => writeMetrics(metricsFile, outcome));
  } catch (error) {
    // A log file or report that cannot be written fails the run too.
    const { code } = toFailure(error);
    writeMetrics(metricsFile, { status: code === 'USAGE' ? 2 : 1, code });
    throw error;
  }
}

async function runJob(options: RunOptions, onOutcome?: (outcome: Outcome) => void): Promise<number> {
  const { request, timeout, logFormat, logFile, metricsFile } = options;
  const logging = openLogging(options);
  // Emptied now, so that a killed run does not leave the last run's success behind.
  const writeReport =
    options.report === undefined
      ? undefined
      : openOutputFile('--report', options.report, 'w', request.location);
  const log = new JobLog(logging.output);
  const engine = options.temporal
    ? await (await import('./distribute.js')).remoteEngine(log, options.temporal, options)
    : new Engine(log);

  const stopper = createStopper();
  let signalStatus: number | undefined;
  for (const name of STOP_SIGNALS) {
    process.on(name, () => {
      if (signalStatus !== undefined) process.exit(signalStatus);
      signalStatus = 128 + constants.signals[name];
      stopper.abort(new DataxError('INTERRUPTED', `stopped by ${name}`));
    });
  }
  // Left to Node, a plugin's stray error would be printed unmasked and leave no report.
  process.on('uncaughtException', (error) => stopper.abort(error));
  if (timeout)
    (await import('./timeout.js')).enforceTimeout(timeout, stopper, { logFormat, logFile, metricsFile });

  const showsBar = process.stdout.isTTY && process.stderr.isTTY && !options.quiet && logFormat === 'text';
  const hideBar = showsBar ? (await import('./progress-bar.js')).showProgressBar(engine.trace) : undefined;
  const conclude = (report: Report): number => {
    hideBar?.();
    printOutcome(report, options, logging, engine.config?.column.timeZone);
    writeReport?.(`${JSON.stringify(report, null, 2)}\n`);
    const status = report.error ? (STATUS_OF[report.error.code] ?? signalStatus ?? 1) : 0;
    onOutcome?.({ status, code: report.error?.code, report });
    return status;
  };

  // A second signal, or a plugin that calls process.exit(0), must still leave a report and a failing status.
  const onEarlyExit = (): void => {
    stopper.abort(new DataxError('PLUGIN', 'the job ended early, because a plugin called process.exit'));
    process.exitCode = conclude(engine.report(toFailure(stopper.signal.reason)));
  };
  process.once('exit', onEarlyExit);
  const report = await engine.run(request, stopper.signal);
  process.off('exit', onEarlyExit);
  return conclude(report);
}

function printOutcome(
  report: Report,
  options: RunOptions,
  logging: Logging,
  timeZone: string | undefined,
): void {
  const thread = report.jobId === undefined ? 'main' : `job-${report.jobId}`;
  const info = (logger: string, message: string, sink = logging.output): void =>
    sink({ level: 'info', thread, logger, message });
  const { error } = report;
  if (error) {
    const written =
      report.recordsWritten > 0
        ? `\n${report.recordsWritten} record(s) had been written and stay in the target.`
        : '';
    return logging.final({
      level: 'error',
      thread,
      logger: 'Engine',
      message: `[${error.code}] ${error.message}${written}`,
    });
  }
  if (report.dryRun) {
    const passed = options.summary === 'datax' ? 'PreCheck通过' : 'Dry run passed. Nothing was written.';
    return info('JobContainer', passed);
  }
  if (report.tasks.length > 0) info('PerfTrace', perfTraceSummary(report));
  const summary =
    options.summary === 'datax' ? dataxSummary(report, findTimeZone(timeZone)) : englishSummary(report);
  info('JobContainer', summary, options.summaryRequested ? logging.unfiltered : logging.output);
}
