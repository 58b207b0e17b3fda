import type { Report } from '../report/report.js';
import { dataxSummary, englishSummary, perfTraceSummary } from '../report/summary.js';
import { findTimeZone } from '../record/time/time-zone.js';
import type { RunOptions } from './invocation.js';
import type { Logging } from './logging.js';

export function printOutcome(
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
