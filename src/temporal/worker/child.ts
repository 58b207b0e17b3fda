import { fork } from 'node:child_process';
import { once } from 'node:events';
import { homePath } from '../../home.js';
import type { LogSink } from '../../log/logger.js';
import { isSuspended } from '../../storage/owner.js';
import type { Snapshot } from '../protocol.js';
import { TICK_MS, type Assignment, type FromStep, type Outcome, type ToStep } from './messages.js';

// The wait before a kill is longer than the grace periods of an orderly stop together.
const KILL_AFTER_MS = 10_000;

interface Watcher {
  log: LogSink;
  onSnapshot(snapshot: Snapshot): void;
  signal: AbortSignal;
}

/**
 * Runs a step in a process of its own, which gives it the submitter's folder and time zone, and keeps a plugin's
 * crash from other jobs. Without an outcome, it returns how the process ended.
 */
export async function runInChild(assignment: Assignment, watcher: Watcher): Promise<Outcome | string> {
  const env = {
    ...process.env,
    TZ: assignment.job.timeZone,
    DATAX_CLUSTER_KEY: undefined,
    DATAX_TEMPORAL_API_KEY: undefined,
  };
  // Any flag of V8 would make it reject the bytecode that shortens the start.
  const child = fork(homePath('dist/step.js'), { env, execArgv: [] });
  const send = (message: ToStep): void => void child.send(message, () => {});
  let outcome: Outcome | undefined;
  let silentTicks = 0;
  child.on('message', (message: FromStep) => {
    silentTicks = 0;
    if (message.type === 'log') return watcher.log(message.entry);
    watcher.onSnapshot(message.snapshot);
    outcome ??= message.outcome;
  });
  const stop = (): void => {
    send({ type: 'stop' });
    setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS).unref();
  };
  send({ type: 'start', assignment });
  watcher.signal.addEventListener('abort', stop);
  const ticks = setInterval(() => {
    send({ type: 'tick' });
    // Our heartbeats would hide a frozen step from Temporal. Silence alone may be a long call into SQLite.
    const isSilent = ++silentTicks * TICK_MS > assignment.workerTimeoutSec * 1000;
    if (isSilent && isSuspended(child.pid as number)) child.kill('SIGKILL');
  }, TICK_MS);
  try {
    const [code, signal] = (await once(child, 'close')) as [number | null, string | null];
    return outcome ?? `its process ended with ${signal ?? `status ${code}`}`;
  } finally {
    clearInterval(ticks);
  }
}
