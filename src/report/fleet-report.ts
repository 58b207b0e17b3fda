// The outcome of a command that runs several jobs.

import type { Failure } from '../errors.js';
import { printable } from '../log/printable.js';
import { countsOf, type Report } from './report.js';
import { notesOf } from './summary.js';
import { noTotals, totalOf, type Counts } from './task-stats.js';
import { table, widthOf } from './text-table.js';
import { formatBytes, formatCount, formatSeconds } from './units.js';

/** A job is skipped if it succeeded under the command that this one resumes. */
export const JOB_STATUSES = ['succeeded', 'failed', 'skipped', 'not-run'] as const;

// A table that is too wide for its terminal gives up these columns, in this order.
const SPARE_COLUMNS = ['Data', 'Read', 'Time'];

type JobStatus = (typeof JOB_STATUSES)[number];

export interface JobResult {
  /** The job's path or URL, as it may be shown. */
  file: string;
  status: JobStatus;
  /** Absent unless the job ran. */
  report?: Report;
  /** When the job loaded its rows, under this command or the one that it resumes. */
  succeededAt?: string;
}

/** What `--report` writes for several jobs. Programs read it, so fields are only ever added. */
export interface FleetReport
  extends Counts, Pick<Report, 'version' | 'status' | 'error' | 'startedAt' | 'elapsedMs'> {
  jobs: (Partial<Omit<Report, 'status'>> & Pick<JobResult, 'file' | 'status'>)[];
}

export function buildFleetReport(jobs: JobResult[], startedAt: Date, error?: Failure): FleetReport {
  const totals = totalOf(
    jobs.flatMap(({ report }) => (report ? { ...noTotals(), ...countsOf(report) } : [])),
  );
  return {
    version: 1,
    status: error ? 'failed' : 'succeeded',
    error: error ?? null,
    startedAt: startedAt.toISOString(),
    elapsedMs: Date.now() - startedAt.getTime(),
    ...countsOf(totals),
    jobs: jobs.map(({ file, status, report }) => ({ file, ...report, status })),
  };
}

export function withStatus(jobs: JobResult[], status: JobStatus): JobResult[] {
  return jobs.filter((job) => job.status === status);
}

/** Names each job that failed or did not run, if any did. The code is that of the command's `stop`, or of the first failed job. */
export function failureOf(jobs: JobResult[], stop?: Failure): Failure | undefined {
  const failed = jobs.flatMap(({ file, report }) => (report?.error ? { file, ...report.error } : []));
  const notRun = withStatus(jobs, 'not-run').map(({ file }) => printable(file));
  const code = (stop ?? failed.at(0))?.code;
  if (!code || failed.length + notRun.length === 0) return undefined;
  const lines = [
    `${stop ? `${stop.message}: ` : ''}${failed.length} of ${jobs.length} job(s) failed`,
    ...failed.map((job) => `  ${printable(job.file)}: [${job.code}] ${job.message.split('\n', 1)[0]}`),
    ...(notRun.length > 0 ? [`${notRun.length} job(s) did not run: ${notRun.join(', ')}`] : []),
  ];
  return { code, message: lines.join('\n') };
}

export function fleetSummary(fleet: FleetReport, jobs: JobResult[], width?: number): string {
  const figures = ({
    recordsRead,
    recordsWritten,
    recordsDirty,
    bytes,
    elapsedMs,
  }: Report | FleetReport): string[] => [
    ...[recordsRead, recordsWritten, recordsDirty].map((count) => formatCount(count)),
    formatBytes(bytes),
    formatSeconds(elapsedMs),
  ];
  const rows = jobs.map(({ file, status, report }) => [
    printable(file),
    report?.error ? 'FAILED' : report?.dryRun ? 'dry run' : status.replace('-', ' '),
    ...(report ? figures(report) : []),
  ]);
  const heading = ['Job', 'Status', 'Read', 'Written', 'Dirty', 'Data', 'Time'];
  const notes = jobs.flatMap(({ file, report }) => {
    const lines = report && !report.error ? notesOf(report) : [];
    return lines.length > 0 ? [printable(file), ...lines] : [];
  });
  const counts = JOB_STATUSES.flatMap((status) => {
    const { length } = withStatus(jobs, status);
    return length > 0 ? `${formatCount(length)} ${status.replace('-', ' ')}` : [];
  });
  return [
    `${formatCount(jobs.length)} job(s) in ${formatSeconds(fleet.elapsedMs)}: ${counts.join(', ')}`,
    fittedTable([heading, ...rows, ['Total', '', ...figures(fleet)]], width || Infinity),
    ...notes,
  ].join('\n');
}

function fittedTable(rows: string[][], width: number, [spare, ...others] = SPARE_COLUMNS): string {
  const text = table(rows, 2);
  if (!spare || text.split('\n').every((line) => widthOf(line) <= width)) return text;
  const column = rows[0].indexOf(spare);
  return fittedTable(
    rows.map((row) => row.toSpliced(column, 1)),
    width,
    others,
  );
}
