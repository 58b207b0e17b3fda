// The commands that use Temporal. Its packages are loaded only once they are known to be there.

import { CORE_PATH, readCore, type JobRequest } from '../config/load.js';
import { checkInstalled, noAddress, parseAsWritten, temporalSettings } from '../temporal/settings.js';
import { RemoteEngine } from '../temporal/submit/remote-engine.js';
import { identifyJob, readForSubmission } from '../temporal/submit/submission.js';
import type { WorkerOptions } from '../temporal/worker/messages.js';
import { messageOf } from '../errors.js';
import type { JsonObject } from '../json.js';
import { JobLog } from '../log/job-log.js';
import { createStopper } from '../stopping.js';
import type { LogOptions, RunOptions } from './invocation.js';
import { openLogging } from './logging.js';

export async function remoteEngine(
  log: JobLog,
  flags: JsonObject,
  { level }: RunOptions,
): Promise<RemoteEngine> {
  checkInstalled('-mode distribute', ['client']);
  const { RemoteEngine } = await import('../temporal/submit/remote-engine.js');
  return new RemoteEngine(log, { flags, isVerbose: level === 'debug' });
}

export function detachCommand(options: RunOptions, flags: JsonObject): Promise<void> {
  const log = new JobLog(openLogging(options).output);
  return masked(log, async () =>
    (await remoteEngine(log, flags, options)).detach(options.request, createStopper().signal),
  );
}

/** No lines if no address of Temporal is known. The request that it returns has the job, which may be read only once. */
export function distributedStatus(given: JobRequest, flags: JsonObject): Promise<[string[], JobRequest]> {
  const log = new JobLog(() => {});
  return masked(log, async () => {
    const { settings, request } = await readForSubmission(given, flags, log, createStopper().signal);
    if (!settings) return [[], request];
    try {
      checkInstalled('the status of a distributed run', ['client']);
      const { workflowId } = await identifyJob(request, settings.taskQueue);
      const { runStatus } = await import('../temporal/submit/status.js');
      return [await runStatus(settings, workflowId), request];
    } catch (error) {
      // An address in core.json must not keep a standalone job's status from being shown.
      if (flags.address) throw error;
      return [[`Distributed runs are not known: ${log.secrets.mask(messageOf(error))}`], request];
    }
  });
}

export function workerCommand(options: WorkerOptions & LogOptions, flags: JsonObject): Promise<void> {
  const log = new JobLog(openLogging(options).output);
  const stopper = createStopper();
  for (const name of ['SIGINT', 'SIGTERM'])
    process.on(name, () => (stopper.signal.aborted ? process.exit(1) : stopper.abort()));
  return masked(log, async () => {
    const settings =
      (await temporalSettings(flags, parseAsWritten(readCore(), CORE_PATH), log)) ?? noAddress();
    checkInstalled('datax worker', ['activity', 'client', 'worker', 'workflow']);
    const { channels, pluginFolders, shared } = options;
    await (
      await import('../temporal/worker/worker.js')
    ).runWorker(settings, { channels, pluginFolders, shared }, log, stopper.signal);
  });
}

function masked<T>(log: JobLog, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    throw log.maskError(error);
  });
}
