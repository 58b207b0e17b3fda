// A thread of its own, because no timer fires on a main thread that a plugin keeps busy.

import { appendFileSync, writeSync } from 'node:fs';
import { Session } from 'node:inspector';
import { workerData } from 'node:worker_threads';
import { createOutput } from '../log/output.js';
import type { LogFlags } from './flags.js';
import { writeMetrics } from './metrics.js';

export interface TimeoutOrders extends Pick<LogFlags, 'logFormat' | 'logFile'> {
  metricsFile?: string;
  milliseconds: number;
  message: string;
  /** The event of `process` that makes the main thread report and exit. */
  event: string;
}

// This wait is longer than the grace periods of an orderly stop together.
const INTERRUPT_AFTER_MS = 10_000;
const KILL_AFTER_MS = 5000;
const KILLED_STATUS = 137;
const STDERR = 2;

const { milliseconds, message, event, logFormat, logFile, metricsFile } = workerData as TimeoutOrders;

function pause(duration: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, duration);
}

/** The inspector can run code in the middle of a loop. This session opens no port. */
function interruptMainThread(): void {
  const session = new Session();
  session.connectToMainThread();
  session.post('Runtime.evaluate', { expression: `process.emit(${JSON.stringify(event)})` });
  session.disconnect();
}

function announceKill(): void {
  if (metricsFile !== undefined) writeMetrics(metricsFile, { status: KILLED_STATUS, code: 'TIMEOUT' });
  const text = `[TIMEOUT] ${message}, and was killed because it was stuck outside JavaScript`;
  const entry = { level: 'error', thread: 'main', logger: 'Engine', message: text } as const;
  const log = (write: (line: string) => void): void => createOutput(logFormat, 'error', write)(entry);
  if (logFile !== undefined) log((line) => appendFileSync(logFile, line));
  // This thread's process.stderr goes through the main thread.
  if (logFormat === 'text') writeSync(STDERR, `datax: ${text}\n`);
  else log((line) => writeSync(STDERR, line));
}

pause(milliseconds + INTERRUPT_AFTER_MS);
try {
  interruptMainThread();
  pause(KILL_AFTER_MS);
  announceKill();
} finally {
  process.kill(process.pid, 'SIGKILL');
}
