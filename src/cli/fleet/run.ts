// `datax run` of several jobs: its signals, its progress, and its one summary, report and metrics file.

import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { toFailure, type Failure } from '../../errors.js';
import { buildFleetReport, failureOf, fleetSummary, type JobResult } from '../../report/fleet-report.js';
import { formatCount } from '../../report/units.js';
import { STOP_SIGNALS, StoppedBySignal } from '../../stopping.js';
import { descriptorAt } from '../../storage/pipes.js';
import { requestOf, usage } from '../flags.js';
import { findJobs, nameOf } from '../job-files.js';
import { Logging } from '../logging.js';
import { checkMetricsFile, writeMetrics } from '../metrics.js';
import { exitStatusOf } from '../outcome.js';
import { openOutputFile } from '../output.js';
import { isDistributed, rerunOf, type RerunFlags } from '../run-job.js';
import { formatBar, formatDuration, showStatusLine } from '../status-line.js';
import { Fleet, type FleetFlags, type FleetJob } from './fleet.js';

/** Returns the exit status. */
export async function runFleet(given: FleetFlags & RerunFlags, words: string[]): Promise<number> {
  refuseStrayWord(words);
  const stream = words.find((word) => descriptorAt(word) !== undefined);
  if (stream) throw usage(`the job ${stream} is a stream, so run it alone, or save it as a file`);
  // Whoever adds --resume to the last command does not mean all jobs to start again.
  if (given.resume && (given.restart || given.resetMark))
    throw usage(
      'with several jobs, give --resume without --restart or --reset-mark. It remembers those of the command that it finishes',
    );
  const flags = { ...given, mode: isDistributed(given) ? 'distribute' : 'standalone' };
  const { metricsFile } = flags;
  const { jobs, failure } = listJobs(flags, words);
  if (metricsFile !== undefined) {
    const jobFiles = Object.fromEntries(
      jobs.map(({ file, request }) => [`the job ${file}`, request.location]),
    );
    checkMetricsFile(metricsFile, { ...jobFiles, 'the report': flags.report, 'the log file': flags.logFile });
  }
  try {
    return await supervise(jobs, flags, failure);
  } catch (error) {
    // A log file or report that cannot be written fails the command too.
    const { code } = toFailure(error);
    if (metricsFile !== undefined) writeMetrics(metricsFile, { status: exitStatusOf(code), code, jobs });
    throw error;
  }
}

/** A word that is not even meant as a job, such as the rest of a value of `-p`, must not let the others run. */
function refuseStrayWord(words: string[]): void {
  const stray = words.findIndex((word) => !/\.json$|\//i.test(word) && !existsSync(word));
  // The word is not shown, since it may be the second half of a password.
  if (stray >= 0 && words.length > 1)
    throw usage(`job ${stray + 1} of the ${words.length} given names no file or folder`);
}

/** A folder that gives no jobs is a failure of the run, which the report and the metrics must show. */
function listJobs(flags: FleetFlags & RerunFlags, words: string[]): { jobs: FleetJob[]; failure?: Failure } {
  const shared = { ...requestOf({ ...flags, job: words[0] }, []), ...rerunOf(flags) };
  const names = new Set<string>();
  try {
    const jobs = findJobs(words, flags).map((location, index): FleetJob => {
      // URLs may differ only in the parts that are not shown.
      const file = names.has(nameOf(location)) ? `${nameOf(location)} #${index + 1}` : nameOf(location);
      names.add(file);
      return { file, status: 'not-run', request: { ...shared, location } };
    });
    return { jobs };
  } catch (error) {
    return { jobs: [], failure: toFailure(error) };
  }
}

async function supervise(jobs: FleetJob[], flags: FleetFlags, listFailure?: Failure): Promise<number> {
  const startedAt = new Date();
  const paths = jobs.map(({ request }) => request.location);
  const logging = new Logging(flags, paths).show({ isCalm: jobs.at(0)?.request.asDatax ? false : undefined });
  // The report is emptied now, so that a killed command does not leave the last one's success behind.
  const writeReport =
    flags.report === undefined ? undefined : openOutputFile('--report', flags.report, 'w', paths);
  const fleet = new Fleet(jobs, flags, logging);
  const refusal = listFailure ?? (await fleet.open().catch(toFailure));

  let signal: NodeJS.Signals | undefined;
  for (const name of STOP_SIGNALS)
    process.on(name, () => (signal ? fleet.kill() : fleet.stop((signal = name))));
  if (!refusal) {
    const hideBar = logging.allowsBar ? showStatusLine(() => describeProgress(fleet, startedAt)) : undefined;
    await fleet.run().finally(hideBar);
  }
  fleet.journal.close();

  const error = refusal ?? failureOf(jobs, signal && toFailure(new StoppedBySignal(signal)));
  const report = buildFleetReport(jobs, startedAt, error);
  const entry = { thread: 'main', logger: 'Engine' };
  if (!refusal) {
    const message = fleetSummary(report, jobs);
    const short = fleetSummary(report, jobs, process.stdout.columns);
    logging.summary({ ...entry, level: 'info', message }, short, flags.summary !== undefined);
  }
  if (error) {
    const mayResume = fleet.journal.isSound && jobs.some(({ succeededAt }) => succeededAt);
    const advice = mayResume
      ? '\nTo finish without repeating the jobs that succeeded, run with --resume.'
      : '';
    logging.final({ ...entry, level: 'error', message: `[${error.code}] ${error.message}${advice}` });
  }
  writeReport?.(`${JSON.stringify(report, null, 2)}\n`);
  // The metrics belong to the command that is running.
  if (refusal?.code === 'BUSY') return exitStatusOf(refusal.code);
  const status = !error ? 0 : signal ? 128 + constants.signals[signal] : sharedStatusOf(jobs);
  if (flags.metricsFile !== undefined)
    writeMetrics(flags.metricsFile, { status, code: error?.code, report, jobs });
  return status;
}

/** 75 and 124 hold only if they are true of every job that failed. */
function sharedStatusOf(jobs: JobResult[]): number {
  const statuses = new Set(
    jobs.flatMap(({ report }) => (report?.error ? exitStatusOf(report.error.code) : [])),
  );
  return statuses.size === 1 ? [...statuses][0] : 1;
}

function describeProgress({ jobs, running }: Fleet, startedAt: Date): string[] {
  const ended = jobs.filter(({ status }) => status !== 'not-run').length;
  const failed = jobs.filter(({ status }) => status === 'failed').length;
  const records = jobs.reduce(
    (sum, job) => sum + ((job.report ?? running.get(job)?.counts)?.recordsRead ?? 0),
    0,
  );
  return [
    formatBar(ended / jobs.length),
    `${ended} of ${jobs.length} jobs${failed > 0 ? `, ${failed} failed` : ''}`,
    `${formatCount(records)} records`,
    formatDuration((Date.now() - startedAt.getTime()) / 1000),
    [...running.keys()].map(({ file }) => file).join(', '),
  ].filter(Boolean);
}
