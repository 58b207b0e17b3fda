// The entry point of a worker thread.

import { parentPort, workerData, type MessagePort } from 'node:worker_threads';
import { Checkpoints } from '../../progress/checkpoints.js';
import { DataxError, toFailure } from '../../errors.js';
import { PluginHost } from '../../loader/plugin-host.js';
import { createStopper } from '../../stopping.js';
import type { GroupPlan, TransferPlan } from '../task/plan.js';
import { createPlugins, type Plugins } from '../task/plugins.js';
import { runTaskGroup } from './task-group.js';
import type { FromWorker, ToWorker } from './thread-messages.js';

const port = parentPort as MessagePort;
const plan = workerData as TransferPlan;
const stopper = createStopper();
const emit = (message: FromWorker): void => port.postMessage(message);
const host = new PluginHost({
  thread: `job-${plan.jobId}`,
  column: plan.column,
  sink: (entry) => emit({ type: 'log', entry }),
  signal: stopper.signal,
});
let plugins: Promise<Plugins> | undefined;

async function start(): Promise<Plugins> {
  const created = await createPlugins(plan, host);
  return {
    ...created,
    checkpoints: plan.checkpoint && new Checkpoints(plan.checkpoint, created.reader, created.writer),
  };
}

async function run(group: GroupPlan): Promise<void> {
  try {
    await runTaskGroup(group, { ...(await (plugins ??= start())), plan, emit }, stopper.signal);
    emit({ type: 'ended', groupId: group.id });
  } catch (error) {
    emit({ type: 'ended', groupId: group.id, failure: toFailure(error) });
  }
}

// Left to Node, a stray error would end the thread with no clean-up, and lose its code on the way out.
process.on('uncaughtException', (error) => stopper.abort(error));

port.on('message', (message: ToWorker) => {
  if (message.type === 'run') void run(message.group);
  else if (message.type === 'abort') stopper.abort(new DataxError('INTERRUPTED', 'the job is stopping'));
  else void host.destroy().then(() => process.exit());
});
