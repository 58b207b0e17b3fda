import type { ErrorCode } from '../errors.js';
import type { Report } from '../report/report.js';

export interface Outcome {
  /** The exit status. */
  status: number;
  code?: ErrorCode;
  /** Absent if the run ended without one. */
  report?: Report;
}

type Gauge = [name: string, help: string, value: number | undefined, moreLabels?: string];

const LAST_SUCCESS = 'datax_last_success_timestamp_seconds';

/** A run in Prometheus' text format. `previous` is the text of the run before, which knows the last success. */
export function formatMetrics(name: string, { status, code, report }: Outcome, previous: string): string {
  const now = Date.now() / 1000;
  const lastSuccess = status === 0 && !report?.dryRun ? now : lastSuccessIn(previous);
  const gauges: Gauge[] = [
    [LAST_SUCCESS, 'When a run last succeeded, or 0 if none has.', lastSuccess],
    ['datax_last_run_timestamp_seconds', 'When the last run ended.', now],
    ['datax_last_run_success', '1 if the last run succeeded, else 0.', Number(status === 0)],
    ['datax_last_run_exit_code', 'The exit status of the last run.', status],
    ['datax_last_run_error', 'The error code of a failed last run.', code && 1, `,code="${code}"`],
    [
      'datax_last_run_duration_seconds',
      'How long the last run took.',
      Math.round(process.uptime() * 1000) / 1000,
    ],
    ['datax_last_run_records_read', 'Rows that the last run read.', report?.recordsRead],
    ['datax_last_run_records_written', 'Rows that the last run wrote.', report?.recordsWritten],
    ['datax_last_run_records_dirty', 'Dirty rows in the last run.', report?.recordsDirty],
    [
      'datax_last_run_records_dropped',
      'Rows that the target took but did not store in the last run.',
      report?.recordsDropped,
    ],
    ['datax_last_run_bytes', 'Bytes of the values that the last run sent to the writer.', report?.bytes],
    ['datax_last_run_files_loaded', 'Spool files that the last run loaded.', report?.files?.loaded],
    ['datax_last_run_files_set_aside', 'Spool files that the last run set aside.', report?.files?.setAside],
    [
      'datax_last_run_backlog_records',
      'Rows that the last run left in its file channel.',
      report?.backlog?.rows,
    ],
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
