// The entry point of a worker thread.

import { pathToFileURL } from 'node:url';
import { parentPort, workerData, type MessagePort } from 'node:worker_threads';
import { MemoryLedger } from '../../progress/memory-ledger.js';
import { ProgressStore } from '../../progress/store.js';
import { DataxError, toFailure } from '../../errors.js';
import { PluginHost } from '../../loader/plugin-host.js';
import type { Reader } from '../../sdk/plugin/contract.js';
import { createStopper } from '../../stopping.js';
import type { GroupEnvironment, GroupPlan, TransferPlan } from '../task/plan.js';
import { createPlugins } from '../task/plugins.js';
import { runTaskGroup } from '../task/task-group.js';
import type { Assistance, Assisted } from './helpers.js';
import type { FromWorker, ToWorker } from './thread-pool.js';

const port = parentPort as MessagePort;
const stopper = createStopper();
const drainer = createStopper();
const emit = (message: FromWorker): void => port.postMessage(message);
let host: PluginHost | undefined;
let environment: Promise<GroupEnvironment> | undefined;

async function start(plan: TransferPlan): Promise<GroupEnvironment> {
  host = new PluginHost({
    thread: `job-${plan.jobId}`,
    column: plan.column,
    sink: (entry) => emit({ type: 'log', entry }),
    signal: stopper.signal,
  });
  const plugins = await createPlugins(plan, host);
  const memory = new MemoryLedger((changes) => emit({ type: 'ledger', changes }));
  const progress = new ProgressStore(plan.progress, plugins, memory);
  return { ...plugins, plan, progress, emit, draining: drainer.signal };
}

async function run(group: GroupPlan, plan?: TransferPlan): Promise<void> {
  try {
    await runTaskGroup(group, await (environment ??= start(plan as TransferPlan)), stopper.signal);
    emit({ type: 'ended', groupId: group.id });
  } catch (error) {
    emit({ type: 'ended', groupId: group.id, failure: toFailure(error) });
  }
}

async function assist({ reader, column, work }: Assistance): Promise<Assisted> {
  // The job's own reader has logged whatever this one would.
  const own = new PluginHost({ thread: '', column, sink: () => {}, signal: stopper.signal });
  try {
    return { result: (await (await own.get<Reader>(reader)).assist?.(work)) ?? null };
  } catch (error) {
    return { failure: toFailure(error) };
  } finally {
    await own.destroy();
  }
}

// Left to Node, a stray error would end the thread with no clean-up, and lose its code on the way out.
process.on('uncaughtException', (error) => stopper.abort(error));

port.on('message', (message: ToWorker | Assistance) => {
  if (message.type === 'run') void run(message.group, message.plan);
  else if (message.type === 'assist') void assist(message).then((answer) => port.postMessage(answer));
  else if (message.type === 'close') void Promise.resolve(host?.destroy()).then(() => process.exit());
  else
    (message.type === 'drain' ? drainer : stopper).abort(
      new DataxError('INTERRUPTED', 'the job is stopping'),
    );
});

// A failure to load is met again when the plugin is created.
for (const entry of workerData as string[]) import(pathToFileURL(entry).href).catch(() => {});
