import { resolve } from 'node:path';
import type { JobConfig } from '../../config/job-config.js';
import { during } from '../../errors.js';
import type { JobLog } from '../../log/job-log.js';
import type { PerfTrace } from '../../report/perf-trace.js';
import type { PluginSpec } from '../../loader/catalog.js';
import type { Totals } from '../../report/task-stats.js';
import { untilStopped, type GracefulStop } from '../../stopping.js';
import type { DirtyFileSettings } from '../task/dirty-file.js';
import type { SpareThreads } from '../threads/spare-threads.js';
import { countChannels } from './assign.js';

export interface JobEnvironment {
  config: JobConfig;
  log: JobLog;
  trace: PerfTrace;
  signal: AbortSignal;
  /** Lets running tasks commit before `signal` aborts. */
  stop?: GracefulStop;
  /** Set if the tasks will run in this process. */
  threads?: SpareThreads;
  run: RunState;
  /** Is told when `--restart` and `--reset-mark` have had their effect, which is before any row is written. */
  onOpened?: () => void;
  /** Set if another process began this run, and gave out the last round of tasks. */
  continuation?: Continuation;
}

/** What the entries of `job.content` share. It is JSON, since the run may go on in another process. */
export interface RunState {
  /** When the run began that this one resumes. */
  resumedFrom?: string;
  /** When a command of several jobs began this one, if that command is being resumed. */
  attemptedAt?: string;
  /** The run that is loading. It may lag if rows can have come since its splits were made. */
  current?: { id: string; isResumed: boolean; mayLag: boolean };
  /** The targets that earlier entries have cleared from the start. */
  cleared?: string[];
  /** What `${date:}` goes by, for the processes that load the job again. */
  moment?: number;
}

/** What other processes have done for the entry of `job.content` that gave out tasks last. */
export interface Continuation extends Totals {
  content: number;
  /** One of them was lost, and another took its work over. */
  hadTakeover: boolean;
}

export function dirtyFileOf({ config, trace }: JobEnvironment): DirtyFileSettings | undefined {
  const { dirtyFile } = config.setting;
  return dirtyFile === undefined
    ? undefined
    : { path: resolve(dirtyFile), run: trace.startedAt.toISOString() };
}

export function channelsOf({ setting, core }: JobConfig): number {
  return countChannels(setting.speed, core.transport.channel.speed);
}

/** Times a call into a plugin, and names the plugin and the phase in its error. */
export function runStep<T>(
  { config, log, trace, signal }: JobEnvironment,
  phase: string,
  plugin: PluginSpec,
  work: () => T | Promise<T>,
): Promise<T> {
  return trace.time(phase, () => {
    signal.throwIfAborted();
    log.logger(`job-${config.id}`, 'JobContainer').debug(`${phase}: ${plugin.name}`);
    return untilStopped(during(`${plugin.name}, ${phase}`, work), signal);
  });
}
