// `--metrics-file`: a run's outcome in Prometheus' text format.

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { DataxError, type ErrorCode } from '../errors.js';
import type { Report } from '../report/report.js';
import { isSameFile, writingTo } from './output.js';

export interface Outcome {
  /** The exit status. */
  status: number;
  code?: ErrorCode;
  /** Absent if the run ended without one. */
  report?: Report;
}

type Gauge = [name: string, help: string, value: number | undefined, moreLabels?: string];

const FLAG = '--metrics-file';
const LAST_SUCCESS = 'datax_last_success_timestamp_seconds';

/** Fails now if the file could not be written at the end. It keeps the last run's figures until then. */
export function checkMetricsFile(path: string, others: Record<string, string | undefined>): void {
  for (const [what, other] of Object.entries(others))
    if (other !== undefined && (resolve(path) === resolve(other) || isSameFile(path, other)))
      throw new DataxError('USAGE', `${FLAG} must not be ${what}`);
  writingTo(FLAG, path, () => {
    // The rename would replace a device such as /dev/null.
    if (/(^|\/)$/.test(path) || fs.statSync(path, { throwIfNoEntry: false })?.isFile() === false)
      throw new Error('it is not a regular file');
    fs.mkdirSync(dirname(path), { recursive: true });
    readPrevious(path);
    withTemporaryCopy(path, '\n', () => {});
  });
}

/** Replaces the file in one step, so that a collector reads either the old run or the new one. */
export function writeMetrics(path: string, outcome: Outcome): void {
  // The result belongs to the copy that is running.
  if (outcome.code === 'BUSY') return;
  writingTo(FLAG, path, () => {
    // Unlike job.name, the file's name is known when the job cannot be read, and is unique in its folder.
    const text = formatMetrics(basename(path, '.prom'), outcome, readPrevious(path));
    withTemporaryCopy(path, text, fs.renameSync);
  });
}

function readPrevious(path: string): string {
  return fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : '';
}

function withTemporaryCopy(
  path: string,
  text: string,
  use: (temporary: string, target: string) => void,
): void {
  const target = fs.existsSync(path) ? fs.realpathSync(path) : path;
  // node_exporter reads every name that ends in .prom.
  const temporary = join(dirname(target), `.datax-${randomUUID()}.tmp`);
  try {
    fs.writeFileSync(temporary, text, { flag: 'wx', flush: true });
    use(temporary, target);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

/** `previous` is the text of the run before, which knows the last success. */
function formatMetrics(name: string, { status, code, report }: Outcome, previous: string): string {
  const now = Date.now() / 1000;
  const lastSuccess = status === 0 && !report?.dryRun ? now : lastSuccessIn(previous);
  const seconds = Math.round(process.uptime() * 1000) / 1000;
  const { recordsRead, recordsWritten, recordsDirty, recordsDropped, bytes, files, backlog } = report ?? {};
  const gauges: Gauge[] = [
    [LAST_SUCCESS, 'When a run last succeeded, or 0 if none has.', lastSuccess],
    ['datax_last_run_timestamp_seconds', 'When the last run ended.', now],
    ['datax_last_run_success', '1 if the last run succeeded, else 0.', Number(status === 0)],
    ['datax_last_run_exit_code', 'The exit status of the last run.', status],
    ['datax_last_run_error', 'The error code of a failed last run.', code && 1, `,code="${code}"`],
    ['datax_last_run_duration_seconds', 'How long the last run took.', seconds],
    ['datax_last_run_records_read', 'Rows that the last run read.', recordsRead],
    ['datax_last_run_records_written', 'Rows that the last run wrote.', recordsWritten],
    ['datax_last_run_records_dirty', 'Dirty rows in the last run.', recordsDirty],
    [
      'datax_last_run_records_dropped',
      'Rows that the target took but did not store in the last run.',
      recordsDropped,
    ],
    ['datax_last_run_bytes', 'Bytes of the values that the last run sent to the writer.', bytes],
    ['datax_last_run_files_loaded', 'Spool files that the last run loaded.', files?.loaded],
    ['datax_last_run_files_set_aside', 'Spool files that the last run set aside.', files?.setAside],
    [
      'datax_last_run_files_unmatched',
      'Files in the spool that miss includePattern.',
      report?.filesLeft?.unmatched,
    ],
    ['datax_last_run_files_bad', 'Files that are still in the bad folder.', report?.filesLeft?.bad],
    [
      'datax_last_run_columns_unread',
      'Columns that the files of the last run had and the job does not read.',
      report?.unreadColumns?.length ?? (files && 0),
    ],
    ['datax_last_run_backlog_records', 'Rows that the last run left in its file channel.', backlog?.rows],
  ];
  const label = `name="${name.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return gauges
    .filter(([, , value]) => value !== undefined)
    .map(
      ([metric, help, value, moreLabels = '']) =>
        `# HELP ${metric} ${help}\n# TYPE ${metric} gauge\n${metric}{${label}${moreLabels}} ${value}\n`,
    )
    .join('');
}

function lastSuccessIn(text: string): number {
  return Number(
    new RegExp(String.raw`^${LAST_SUCCESS}\{[^\n]*\} (\d+(?:\.\d+)?)$`, 'm').exec(text)?.[1] ?? 0,
  );
}
