import { createLogger, type Logger } from '../../log/logger.js';
import { allOrStop, withStopper } from '../../stopping.js';
import { groupPaces } from './pace.js';
import type { GroupEnvironment, GroupPlan } from './plan.js';
import { ownSplits, Task, type Supplier } from './task.js';

/** Runs a group's tasks in order, one on each free channel. The first task to fail for good stops the rest. */
export async function runTaskGroup(
  group: GroupPlan,
  environment: GroupEnvironment,
  signal: AbortSignal,
): Promise<void> {
  const { reader, plan, emit, draining } = environment;
  const log = createLogger(
    (entry) => emit({ type: 'log', entry }),
    `taskGroup-${group.id}`,
    'TaskGroupContainer',
  );
  if (group.snapshot !== undefined) {
    const splits = group.tasks.map(({ split }) => split);
    await reader.snapshot?.join(group.snapshot, splits, group.channels, signal);
  }
  const run = (supplier: Supplier, own: AbortSignal): Promise<void> =>
    runTasks(group, environment, supplier, log, own);
  if (!plan.fileChannel)
    return run((task, work) => work(reader.source ?? ownSplits(environment, task)), signal);
  const { runBuffered } = await import('../../file-channel/task/buffered-group.js');
  return runBuffered(group, environment, log, run, signal).catch(unless(draining));
}

function runTasks(
  group: GroupPlan,
  environment: GroupEnvironment,
  supplier: Supplier,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const { draining } = environment;
  const waiting = group.tasks.values();
  return withStopper(signal, async (stopper) => {
    const channels = groupPaces(group, environment.plan.core).map(async (pace) => {
      for (const plan of waiting) {
        const run = ({ signal: reading }: AbortController): Promise<void> => {
          const task = new Task(plan, group.id, environment, pace, log, stopper.signal, reading);
          return supplier(plan, (supply) => task.run(supply));
        };
        await withStopper([stopper.signal, draining], run).catch(unless(draining));
      }
    });
    await allOrStop(channels, stopper);
    stopper.signal.throwIfAborted();
  });
}

/** A task that has drained must not stop the others before they have committed too. */
function unless(draining: AbortSignal): (error: unknown) => void {
  return (error) => {
    if (!draining.aborted) throw error;
  };
}
