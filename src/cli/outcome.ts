// How a job's end is told: its summary or its error, and its exit status.

import { DataxError, type ErrorCode } from '../errors.js';
import type { LogEntry } from '../log/logger.js';
import { findTimeZone } from '../record/time/time-zone.js';
import type { Report } from '../report/report.js';
import { dataxSummary, englishSummary, perfTraceSummary, shortSummary } from '../report/summary.js';
import type { Logging } from './logging.js';

// 75 is EX_TEMPFAIL, 124 is what timeout(1) gives, and 141 is SIGPIPE's.
// Bad files are no less a failure when a signal ends the watch.
const STATUS_OF: Partial<Record<ErrorCode, number>> = {
  USAGE: 2,
  BUSY: 75,
  TIMEOUT: 124,
  BAD_FILES: 1,
  BROKEN_PIPE: 141,
};

export function exitStatusOf(code: ErrorCode, signalStatus?: number): number {
  return STATUS_OF[code] ?? signalStatus ?? 1;
}

export function exitedEarly(): DataxError {
  return new DataxError('PLUGIN', 'the job ended early, because a plugin called process.exit');
}

export interface OutcomeStyle {
  /** `--summary`. */
  summary?: 'english' | 'datax';
  asDatax?: boolean;
  /** The job's time zone, if it was loaded. */
  zone?: string;
  /** The job's name, if it is one of several. A calm screen then leaves its summary to their table. */
  job?: string;
  /** A further line for the job's error. */
  advise?: (message: string) => string | undefined;
}

export function printOutcome(report: Report, logging: Logging, style: OutcomeStyle): void {
  const { error, jobId, recordsWritten } = report;
  const { summary, asDatax, zone, job, advise } = style;
  const thread = jobId === undefined ? 'main' : `job-${jobId}`;
  // Whoever closed stdout has had enough, and expects no complaint.
  if (error?.code === 'BROKEN_PIPE')
    return logging.output({ level: 'debug', job, thread, logger: 'Engine', message: error.message });
  if (error) {
    const written =
      recordsWritten > 0 ? `\n${recordsWritten} record(s) had been written and stay in the target.` : '';
    const advice = advise?.(error.message);
    const message = `[${error.code}] ${error.message}${written}${advice ? `\n${advice}` : ''}`;
    return logging.final({ level: 'error', job, thread, logger: 'Engine', message });
  }
  const entry = (logger: string, message: string): LogEntry => ({
    level: 'info',
    job,
    thread,
    logger,
    message,
  });
  const sumUp = (full: string, short: string, atAnyLevel = false): void =>
    logging.summary(entry('JobContainer', full), job === undefined ? short : undefined, atAnyLevel);
  const inChinese = summary ? summary === 'datax' : asDatax;
  if (report.dryRun) {
    const passed = inChinese ? 'PreCheck通过' : 'Dry run passed. Nothing was written.';
    return sumUp(passed, passed);
  }
  if (report.tasks.length > 0) logging.output(entry('PerfTrace', perfTraceSummary(report)));
  const full = inChinese ? dataxSummary(report, findTimeZone(zone)) : englishSummary(report);
  sumUp(full, inChinese ? full : shortSummary(report), summary !== undefined);
}
