import { accessSync, constants, existsSync, mkdirSync } from 'node:fs';
import { loadJob } from '../../config/load.js';
import { PerfTrace } from '../../report/perf-trace.js';
import type { JobEnvironment } from '../../engine/steps/environment.js';
import { machineId } from '../machine.js';
import { isShared } from './admission.js';
import type { Assignment } from './messages.js';
import type { Reporter } from './reporter.js';

/** Loads the job as its submitter would have, but with this worker's environment, files and plugins. */
export async function openJob(
  assignment: Assignment,
  reporter: Reporter,
  signal: AbortSignal,
): Promise<JobEnvironment> {
  const { job, pluginFolders, shared, workerTimeoutSec, standing } = assignment;
  const { machine, folder, stateFolder } = job.home;
  process.chdir(existsSync(folder) ? folder : '/');
  if ((machine === machineId() || isShared(stateFolder, shared)) && mayWriteTo(stateFolder))
    process.env.DATAX_STATE_DIR = stateFolder;

  const { log } = reporter;
  const trace = new PerfTrace();
  trace.backdate(new Date(job.startedAt));
  const request = { ...job.request, variables: new Map(job.variables), pluginFolders };
  // The first step has logged the job and its warnings.
  reporter.isMuted = standing !== undefined;
  const config = await trace.time('config', () => loadJob(request, log, signal));
  reporter.isMuted = false;
  const setting = { ...config.setting, resume: true };
  return { config: { ...config, setting, workerTimeoutSec }, log, trace, signal, run: standing?.run ?? {} };
}

function mayWriteTo(folder: string): boolean {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
