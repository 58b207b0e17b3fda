import type { ErrorCode } from '../errors.js';

// 75 is EX_TEMPFAIL, and 124 is what timeout(1) gives. Bad files are no less a failure when a signal ends the watch.
const STATUS_OF: Partial<Record<ErrorCode, number>> = { USAGE: 2, BUSY: 75, TIMEOUT: 124, BAD_FILES: 1 };

export function exitStatusOf(code: ErrorCode, signalStatus?: number): number {
  return STATUS_OF[code] ?? signalStatus ?? 1;
}
