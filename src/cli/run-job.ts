// What `datax run` and `datax verify` share: a job under signals and a time limit, with its log and its outcome.

import { constants } from 'node:os';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { JobRequest } from '../config/load.js';
import { Engine } from '../engine/engine.js';
import { DataxError, toFailure, type ErrorCode } from '../errors.js';
import { JobLog } from '../log/job-log.js';
import { findTimeZone, jobZoneOf } from '../record/time/time-zone.js';
import type { Report } from '../report/report.js';
import { dataxSummary, englishSummary, perfTraceSummary } from '../report/summary.js';
import { createStopper, StoppedBySignal } from '../stopping.js';
import type { RemoteEngine } from '../temporal/submit/remote-engine.js';
import * as shared from './flags.js';
import type { Outcome } from './metrics.js';
import { openLogging, openOutputFile, type Logging } from './output.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
// 75 is EX_TEMPFAIL, and 124 is what timeout(1) gives. Bad files are no less a failure when a signal ends the watch.
const STATUS_OF: Partial<Record<ErrorCode, number>> = { USAGE: 2, BUSY: 75, TIMEOUT: 124, BAD_FILES: 1 };

export function exitStatusOf(code: ErrorCode, signalStatus?: number): number {
  return STATUS_OF[code] ?? signalStatus ?? 1;
}

export interface OutcomeFlags extends shared.LogFlags {
  report?: string;
  metricsFile?: string;
  timeout?: shared.Duration;
}

export function addOutcomeFlags(command: Command): Command {
  return shared
    .addLogFlags(command)
    .option('--report <file>', 'write the outcome as JSON, on success and on failure')
    .option('--metrics-file <file>', "write the outcome in Prometheus' text format, for node_exporter")
    .option('--timeout <duration>', 'stop the job after this long: 90s, 15m, 1h30m', shared.parseDuration);
}

export interface RerunFlags {
  resume?: boolean;
  restart?: boolean;
  resetMark?: boolean;
}

export function addRerunFlags(command: Command): Command {
  return command
    .option('--resume', "finish this job's unfinished run if there is one, and keep checkpoints in any case")
    .option('--restart', 'discard an unfinished run, and start again')
    .option('--reset-mark', "clear an incremental job's mark, so that this run reads from the start");
}

export function rerunOf({
  resume,
  restart,
  resetMark,
}: RerunFlags): Pick<JobRequest, 'unfinished' | 'resetsMark'> {
  return {
    unfinished: restart || resetMark ? 'restart' : resume ? 'resume' : undefined,
    resetsMark: resetMark,
  };
}

export interface RunJobFlags extends shared.JobFlags, OutcomeFlags, shared.TemporalFlags {
  summary?: 'english' | 'datax';
  mode: string;
}

export function addRunJobFlags(command: Command): Command {
  addOutcomeFlags(shared.addJobFlags(command))
    .option('--jobid <n>', 'the id in logs and the report; -1 takes it from the URL', toJobId, -1)
    .addOption(
      new Option('--summary <style>', "datax prints DataX's Chinese block").choices(['english', 'datax']),
    )
    .option('-m, --mode <mode>', 'standalone, or distribute to run on workers', 'standalone');
  return shared.addTemporalFlags(command);
}

/** How a command differs from `datax run` in what it prints. */
export interface Manner {
  /** It prints as on a terminal, wherever its output goes. */
  isCalm?: boolean;
  /** A further line for the job's error. */
  advise?: (message: string) => string | undefined;
}

function toJobId(text: string): number {
  if (/^(-1|\d+)$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError('Use a whole number, or -1 to take it from the URL.');
}

export function isDistributed({ mode, temporal }: RunJobFlags): boolean {
  if (/^distribute$/i.test(mode)) return true;
  // DataX's "local" mode runs in one process too.
  if (!/^(standalone|local)$/i.test(mode))
    throw shared.usage(`-mode ${mode} is not supported; use standalone or distribute`);
  if (temporal) throw shared.usage('--temporal goes with -mode distribute');
  return false;
}

/** Temporal's packages are optional, so they are loaded only once they are known to be there. */
export async function remoteEngine(log: JobLog, flags: RunJobFlags): Promise<RemoteEngine> {
  (await import('../temporal/settings.js')).checkInstalled('-mode distribute', ['client']);
  const { RemoteEngine } = await import('../temporal/submit/remote-engine.js');
  return new RemoteEngine(log, {
    flags: shared.temporalKeysOf(flags),
    isVerbose: flags.loglevel === 'debug',
  });
}

/** Returns the exit status. */
export async function runJob(request: JobRequest, flags: RunJobFlags, manner: Manner = {}): Promise<number> {
  const isRemote = isDistributed(flags);
  const { metricsFile } = flags;
  if (metricsFile === undefined) return supervise(request, flags, isRemote, manner);
  const { checkMetricsFile, writeMetrics } = await import('./metrics.js');
  const others = {
    'the job file': request.location,
    'the report': flags.report,
    'the log file': flags.logFile,
  };
  checkMetricsFile(metricsFile, others);
  try {
    return await supervise(request, flags, isRemote, manner, (outcome) => writeMetrics(metricsFile, outcome));
  } catch (error) {
    // A log file or report that cannot be written fails the run too.
    const { code } = toFailure(error);
    writeMetrics(metricsFile, { status: exitStatusOf(code), code });
    throw error;
  }
}

async function supervise(
  request: JobRequest,
  flags: RunJobFlags,
  isRemote: boolean,
  { advise }: Manner,
  onOutcome?: (outcome: Outcome) => void,
): Promise<number> {
  const { timeout, logFormat, logFile, metricsFile } = flags;
  const logging = openLogging(flags, request.location);
  // The report is emptied now, so that a killed run does not leave the last run's success behind.
  const writeReport =
    flags.report === undefined ? undefined : openOutputFile('--report', flags.report, 'w', request.location);
  const log = new JobLog(logging.output);
  const engine = isRemote ? await remoteEngine(log, flags) : new Engine(log);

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

  const showsBar = process.stdout.isTTY && process.stderr.isTTY && !flags.quiet && logFormat === 'text';
  const hideBar = showsBar ? (await import('./progress-bar.js')).showProgressBar(engine.trace) : undefined;
  const conclude = (report: Report): number => {
    hideBar?.();
    const inChinese = flags.summary ? flags.summary === 'datax' : request.asDatax;
    const zone = engine.config && jobZoneOf(engine.config.column);
    printOutcome(report, logging, { inChinese, zone, atAnyLevel: flags.summary !== undefined, advise });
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

function printOutcome(
  report: Report,
  logging: Logging,
  {
    inChinese,
    zone,
    atAnyLevel,
    advise,
  }: Manner & { inChinese?: boolean; zone?: string; atAnyLevel: boolean },
): void {
  const { error, jobId, recordsWritten } = report;
  const thread = jobId === undefined ? 'main' : `job-${jobId}`;
  if (error) {
    const written =
      recordsWritten > 0 ? `\n${recordsWritten} record(s) had been written and stay in the target.` : '';
    const advice = advise?.(error.message);
    const message = `[${error.code}] ${error.message}${written}${advice ? `\n${advice}` : ''}`;
    return logging.final({ level: 'error', thread, logger: 'Engine', message });
  }
  const info = (logger: string, message: string, sink = logging.output): void =>
    sink({ level: 'info', thread, logger, message });
  if (report.dryRun)
    return info('JobContainer', inChinese ? 'PreCheck通过' : 'Dry run passed. Nothing was written.');
  if (report.tasks.length > 0) info('PerfTrace', perfTraceSummary(report));
  const summary = inChinese ? dataxSummary(report, findTimeZone(zone)) : englishSummary(report);
  info('JobContainer', summary, atAnyLevel ? logging.unfiltered : logging.output);
}
