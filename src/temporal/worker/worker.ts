import { once } from 'node:events';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { DataxError, messageOf } from '../../errors.js';
import type { JobLog } from '../../log/job-log.js';
import { VERSION } from '../../version.js';
import { homeQueueOf, temporalIdentity } from '../machine.js';
import { clusterKey } from '../packing.js';
import { connectionOptions, type TemporalSettings } from '../settings.js';
import { Activities } from './activities.js';
import type { WorkerOptions } from './messages.js';
import { workflowBundle } from './workflow-bundle.js';

const POLLING = {
  // Each open poll of a frozen worker swallows a task until that times out.
  maxConcurrentActivityTaskPolls: 1,
  maxConcurrentWorkflowTaskPolls: 2,
  stickyQueueScheduleToStartTimeout: 1000,
  maxHeartbeatThrottleInterval: 1000,
};

// The home queue has no workflows, and a failed job is reported as such.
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
    throw new DataxError('CONNECT', `Temporal at ${address} cannot be used: ${messageOf(error)}`);
  };
  const connection = await NativeConnection.connect(connectionOptions(settings)).catch(refusal);
  const activities = new Activities(options, key, connection, log);
  const common = {
    ...POLLING,
    ...{ connection, namespace, identity: temporalIdentity() },
    maxConcurrentActivityTaskExecutions: options.channels,
    activities: { prepare: activities.control, post: activities.control, group: activities.group },
  };
  const bundle = await workflowBundle(logger);
  const workers = [
    await Worker.create({ ...common, taskQueue, workflowBundle: bundle }).catch(refusal),
    await Worker.create({ ...common, taskQueue: homeQueueOf(taskQueue) }).catch(refusal),
  ];
  const running = Promise.all(workers.map((worker) => worker.run()));
  const about = `Worker ${VERSION} is ready, with ${options.channels} channel(s)`;
  log.exact('info', 'main', 'Worker', `${about} on the queue ${taskQueue} in ${namespace} at ${address}.`);
  await Promise.race([running, untilAborted(signal)]).catch(refusal);
  for (const worker of workers) worker.shutdown();
  await running;
  await connection.close();
}

async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

function existingFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path);
  throw new DataxError('CONFIG', `the folder ${path} does not exist`);
}
