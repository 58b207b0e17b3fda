import { resolve } from 'node:path';
import type { JobConfig } from '../../config/job-config.js';
import { during } from '../../errors.js';
import type { Remote } from '../executor/executor.js';
import type { JobLog } from '../../log/job-log.js';
import type { PerfTrace } from '../../report/perf-trace.js';
import type { PluginSpec } from '../../loader/catalog.js';
import { untilStopped } from '../../stopping.js';
import type { DirtyFileSettings } from '../task/dirty-file.js';
import { countChannels } from './assign.js';

export interface JobEnvironment {
  config: JobConfig;
  log: JobLog;
  trace: PerfTrace;
  signal: AbortSignal;
  run: RunState;
  remote?: Remote;
}

/** Shared by the entries of `job.content`, and by the steps of a distributed run. */
export interface RunState {
  /** When the run began that the first entry continues. */
  resumedFrom?: string;
  /** The resumable run that is loading. It lags if rows may have come since its splits were made. */
  current?: { id: string; isResumed: boolean; mayLag: boolean };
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
