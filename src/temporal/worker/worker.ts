import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { aborted } from 'node:util';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { DataxError, messageOf } from '../../errors.js';
import { hashOf } from '../../hash.js';
import { homePath } from '../../home.js';
import type { JobLog } from '../../log/job-log.js';
import { seal, unseal } from '../../storage/sealed.js';
import { makeStateFolder, stateFolder } from '../../storage/state-folder.js';
import { VERSION } from '../../version.js';
import { homeQueueOf, temporalIdentity } from '../machine.js';
import { clusterKey } from '../packing.js';
import { cannotUse, connectionOptions, type TemporalSettings } from '../settings.js';
import { createActivities } from './activities.js';
import type { WorkerOptions } from './messages.js';

const POLLING = {
  // Each open poll of a frozen worker swallows a task until that times out.
  maxConcurrentActivityTaskPolls: 1,
  maxConcurrentWorkflowTaskPolls: 2,
  stickyQueueScheduleToStartTimeout: 1000,
  maxHeartbeatThrottleInterval: 1000,
};

// These warnings of Temporal say nothing new: the home queue has no workflows, and a failed job has its own report.
const EXPECTED = /^(No workflows registered|Workflow failed)/;

/** Takes steps until `signal` aborts. Then its task groups move to other workers, and its control steps finish. */
export async function runWorker(
  settings: TemporalSettings,
  given: WorkerOptions,
  log: JobLog,
  signal: AbortSignal,
): Promise<void> {
  const options = {
    ...given,
    pluginFolders: given.pluginFolders.map(existingFolder),
    shared: given.shared.map(existingFolder),
  };
  const { address, namespace, taskQueue } = settings;
  const key = clusterKey();
  const temporalLog = log.logger('main', 'Temporal');
  const logger = new DefaultLogger('WARN', ({ message, meta }) => {
    if (!EXPECTED.test(message))
      temporalLog.warn(`${message}${meta?.error ? `: ${messageOf(meta.error)}` : ''}`);
  });
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
  const refusal = (error: unknown): never => {
    throw cannotUse(settings, error);
  };
  const connection = await NativeConnection.connect(connectionOptions(settings)).catch(refusal);
  const common = {
    ...POLLING,
    connection,
    namespace,
    identity: temporalIdentity(),
    maxConcurrentActivityTaskExecutions: options.channels,
    activities: createActivities({ options, key, connection, log }),
  };
  const bundle = await workflowBundle(logger);
  const workers = [
    await Worker.create({ ...common, taskQueue, workflowBundle: bundle }).catch(refusal),
    await Worker.create({ ...common, taskQueue: homeQueueOf(taskQueue) }).catch(refusal),
  ];
  const running = Promise.all(workers.map((worker) => worker.run()));
  const about = `Worker ${VERSION} is ready, with ${options.channels} channel(s)`;
  log.exact('info', 'main', 'Worker', `${about} on the queue ${taskQueue} in ${namespace} at ${address}.`);
  await Promise.race([running, aborted(signal, workers)]).catch(refusal);
  for (const worker of workers) worker.shutdown();
  await running;
  await connection.close();
}

/** The workflow as Temporal's sandbox takes it. Bundling takes seconds, so the result is kept for the next start. */
async function workflowBundle(logger: DefaultLogger): Promise<{ code: string }> {
  const workflowsPath = homePath('dist/workflow.js');
  const { version } = createRequire(import.meta.url)('@temporalio/worker/package.json') as {
    version: string;
  };
  const name = `${version}-${hashOf(readFileSync(workflowsPath, 'utf8'))}`;
  const pathOf = (): string => join(stateFolder(), 'workflow', name);
  try {
    const [kept] = unseal<{ code: string }>(readFileSync(pathOf(), 'utf8'), name);
    if (kept) return { code: kept.code };
  } catch {
    // None is kept, or it cannot be read.
  }
  const { code } = await bundleWorkflowCode({ workflowsPath, logger });
  try {
    makeStateFolder(dirname(pathOf()));
    writeFileSync(pathOf(), seal({ code }), { mode: 0o600 });
  } catch {
    // A worker needs no state folder.
  }
  return { code };
}

function existingFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path);
  throw new DataxError('CONFIG', `the folder ${path} does not exist`);
}
