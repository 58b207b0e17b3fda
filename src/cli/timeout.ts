import { spawn } from 'node:child_process';
import { closeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { DataxError, type Failure } from '../errors.js';
import { homePath } from '../home.js';
import type { Duration } from './flags.js';
import type { TimeoutOrders } from './timeout-thread.js';

// Node fires a longer timer at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const OVERDUE_EVENT = 'datax:overdue';
const EXIT_GRACE_MS = 3000;
const STDERR = 2;
// This program kills its parent after a delay. Its stdin, and so the program, ends when the parent does.
const EXIT_GUARD = `
  const [parent, delay] = process.argv.slice(1).map(Number);
  setTimeout(() => process.kill(parent, 'SIGKILL'), delay).unref();
  process.stdin.resume();`;

export function timeoutFailure({ text }: Duration): Failure {
  return { code: 'TIMEOUT', message: `the job did not finish within --timeout ${text}` };
}

/** Stops the job when its time is up, and ends the process if the job does not stop. */
export function enforceTimeout(
  timeout: Duration,
  stopper: AbortController,
  outputs: Pick<TimeoutOrders, 'logFormat' | 'logFile' | 'metricsFile'>,
): void {
  const { milliseconds } = timeout;
  const { code, message } = timeoutFailure(timeout);
  const stop = (): void => stopper.abort(new DataxError(code, message));
  const deadline = performance.now() + milliseconds;
  void sleepLong(milliseconds).then(stop);

  process.once(OVERDUE_EVENT, () => {
    stop();
    // After the last of our own output, Node would say that it waits for a debugger.
    process.once('exit', () => closeSync(STDERR));
    process.exit(124);
  });
  process.once('exit', (status) => {
    if (status !== 0) guardExit(Math.max(deadline - performance.now(), 0) + EXIT_GRACE_MS);
  });
  const workerData: TimeoutOrders = { ...outputs, milliseconds, message, event: OVERDUE_EVENT };
  new Worker(homePath('dist/timeout-thread.js'), { workerData, execArgv: [] }).unref();
}

/**
 * On exit Node stops the timeout thread and waits for its other threads, for ever if one is reading from a dead mount.
 * Only another process can end that.
 */
function guardExit(delayMs: number): void {
  const args = [process.pid, Math.min(delayMs, LONGEST_TIMER_MS)].map(String);
  spawn(process.execPath, ['-e', EXIT_GUARD, ...args], { stdio: ['pipe', 'ignore', 'ignore'], env: {} });
}

export async function sleepLong(milliseconds: number, signal?: AbortSignal): Promise<void> {
  for (let left = milliseconds; left > 0; left -= LONGEST_TIMER_MS)
    await sleep(Math.min(left, LONGEST_TIMER_MS), undefined, { signal });
}
