import type { ChannelPlan } from '../../progress/channel-plan.js';
import type { Checkpoints } from '../../progress/checkpoints.js';
import { during, toFailure, type Failure } from '../../errors.js';
import type { Logger } from '../../log/logger.js';
import type { Reader } from '../../sdk/plugin/contract.js';
import { allOrStop, withStopper } from '../../stopping.js';
import { sourceOf } from '../../engine/task/checkpointed/source.js';
import type { TaskEnvironment } from '../../engine/task/environment.js';
import { groupPaces } from '../../engine/task/pace.js';
import type { GroupPlan } from '../../engine/task/plan.js';
import { Lane } from './lane.js';
import { Space } from './space.js';
import { SplitBuffer } from './split-buffer.js';
import type { TaskBuffer } from './task-buffer.js';
import { TaskLog } from './task-log.js';

/** Runs a group's readers into their logs, ahead of `deliver`, which runs its writers from them in the same order. */
export function runBuffered(
  group: GroupPlan,
  environment: TaskEnvironment & { checkpoints: Checkpoints },
  log: Logger,
  deliver: (buffers: Map<number, TaskBuffer>, signal: AbortSignal) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const { checkpoints, reader, plan: transfer } = environment;
  const plan = checkpoints.plan.channel as ChannelPlan;
  const space = new Space(plan, (plan.capacityBytes * group.channels) / plan.channels);
  const buffers = new Map<number, TaskBuffer>();
  for (const task of group.tasks) {
    const own = new TaskLog(task.id, { plan, space, log });
    const { feed } = checkpoints;
    const buffer = feed
      ? new Lane(own, feed, checkpoints)
      : new SplitBuffer(own, task, sourceOf(reader as Reader, task.split), checkpoints);
    buffers.set(task.id, buffer);
  }

  return withStopper(signal, async (stopper) => {
    const waiting = buffers.values();
    let failure: Failure | undefined;
    const fillers = groupPaces(group, transfer.core).map(async (pace) => {
      for (const buffer of waiting) {
        const work = (): Promise<void> =>
          buffer.fill(plan.fills && !failure ? pace : undefined, stopper.signal);
        await during(`${transfer.reader.name}, task ${buffer.log.id}`, work).catch((error: unknown) => {
          if (stopper.signal.aborted || !plan.delivers) throw error;
          // What is in the logs is delivered first.
          failure ??= toFailure(error);
          environment.emit({ type: 'source', failure });
        });
        space.notify();
      }
    });
    await allOrStop([...fillers, ...(plan.delivers ? [deliver(buffers, stopper.signal)] : [])], stopper);
    stopper.signal.throwIfAborted();
  });
}
