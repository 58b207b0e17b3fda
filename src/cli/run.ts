import { constants } from 'node:os';
import { Engine } from '../engine/engine.js';
import { DataxError, toFailure } from '../errors.js';
import { JobLog } from '../log/job-log.js';
import type { Report } from '../report/report.js';
import { createStopper, StoppedBySignal } from '../stopping.js';
import { exitStatusOf } from './exit-status.js';
import { jobZoneOf } from '../record/time/time-zone.js';
import type { RunOptions } from './invocation.js';
import { openLogging } from './logging.js';
import type { Outcome } from './metrics.js';
import { openOutputFile } from './output-file.js';
import { printOutcome } from './print-outcome.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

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
    writeMetrics(metricsFile, { status: exitStatusOf(code), code });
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
      stopper.abort(new StoppedBySignal(name));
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
    printOutcome(report, options, logging, engine.config && jobZoneOf(engine.config.column));
    writeReport?.(`${JSON.stringify(report, null, 2)}\n`);
    const status = report.error ? exitStatusOf(report.error.code, signalStatus) : 0;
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
