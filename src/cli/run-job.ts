// What `datax run` and `datax verify` share: a job under signals and a time limit, with its log and its outcome.

import { constants } from 'node:os';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { JobRequest } from '../config/load.js';
import { Engine } from '../engine/engine.js';
import { toFailure } from '../errors.js';
import { JobLog } from '../log/job-log.js';
import { jobZoneOf } from '../record/time/time-zone.js';
import type { Report } from '../report/report.js';
import { createStopper, STOP_SIGNALS, StoppedBySignal } from '../stopping.js';
import type { RemoteEngine } from '../temporal/submit/remote-engine.js';
import * as shared from './flags.js';
import { Logging } from './logging.js';
import type { Outcome } from './metrics.js';
import { exitedEarly, exitStatusOf, printOutcome } from './outcome.js';
import { openOutputFile } from './output.js';
import { usesStandardStream } from './standard-streams.js';

// What these log says nothing about the step that a job is at.
const ROUTINE_LOGGERS = ['Engine', 'StandAloneJobContainerCommunicator'];

export interface OutcomeFlags extends shared.LogFlags {
  report?: string;
  metricsFile?: string;
  timeout?: shared.Duration;
}

export function addOutcomeFlags(command: Command): Command {
  return shared
    .addLogFlags(command)
    .option('-v, --verbose', 'show the whole log and PerfTrace, in place of a short summary')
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

export function addRunJobFlags(command: Command, name?: string, meaning?: string): Command {
  addOutcomeFlags(shared.addJobFlags(command, name, meaning))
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
  { isCalm, advise }: Manner,
  onOutcome?: (outcome: Outcome) => void,
): Promise<number> {
  const { timeout, logFormat, logFile, metricsFile } = flags;
  const logging = new Logging(flags, [request.location]);
  // The report is emptied now, so that a killed run does not leave the last run's success behind.
  const writeReport =
    flags.report === undefined
      ? undefined
      : openOutputFile('--report', flags.report, 'w', [request.location]);
  let latestNote: string | undefined;
  const log = new JobLog((entry) => {
    if (entry.level === 'info' && !ROUTINE_LOGGERS.includes(entry.logger)) latestNote = entry.message;
    logging.output(entry);
  });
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

  const bar = process.stderr.isTTY ? await import('./progress-bar.js') : undefined;
  let hideBar: (() => void) | undefined;
  const show = (printsRows: boolean): void => {
    logging.show({ printsRows, isCalm: request.asDatax ? false : isCalm });
    if (logging.allowsBar && !(printsRows && process.stdout.isTTY))
      hideBar = bar?.showProgressBar(engine.trace, () => latestNote);
  };
  // A distributed job's rows never come to this process.
  if (isRemote) show(false);
  else request.onParsed = (job) => show(usesStandardStream(job, 'writer'));

  const conclude = (report: Report): number => {
    hideBar?.();
    const zone = engine.config && jobZoneOf(engine.config.column);
    printOutcome(report, logging, { summary: flags.summary, asDatax: request.asDatax, zone, advise });
    writeReport?.(`${JSON.stringify(report, null, 2)}\n`);
    const status = report.error ? exitStatusOf(report.error.code, signalStatus) : 0;
    onOutcome?.({ status, code: report.error?.code, report });
    return status;
  };

  // A second signal, or a plugin that calls process.exit(0), must still leave a report and a failing status.
  const onEarlyExit = (): void => {
    stopper.abort(exitedEarly());
    process.exitCode = conclude(engine.report(toFailure(stopper.signal.reason)));
  };
  process.once('exit', onEarlyExit);
  const report = await engine.run(request, stopper.signal);
  process.off('exit', onEarlyExit);
  return conclude(report);
}
