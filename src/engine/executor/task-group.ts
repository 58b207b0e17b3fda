import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError, messageOf } from '../../errors.js';
import { createLogger, type Logger } from '../../log/logger.js';
import { newTaskStats } from '../../report/task-stats.js';
import type { Reader } from '../../sdk/plugin/contract.js';
import { allOrStop, settlesWithin, untilStopped, withStopper } from '../../stopping.js';
import type { Outlet } from '../task/checkpointed/source.js';
import { EarlierLines } from '../task/earlier-lines.js';
import type { TaskEnvironment } from '../task/environment.js';
import { groupPaces, type Pace } from '../task/pace.js';
import { PlainTask } from '../task/plain-task.js';
import type { GroupPlan, TaskPlan } from '../task/plan.js';

interface GroupEnvironment extends TaskEnvironment {
  /** Under a file channel, by task id. */
  outlets?: Map<number, Outlet>;
}

/** Runs a group's tasks in order, one on each free channel. The first task to fail for good stops the rest. */
export async function runTaskGroup(
  group: GroupPlan,
  environment: TaskEnvironment,
  signal: AbortSignal,
): Promise<void> {
  const { checkpoints, reader } = environment;
  if (group.snapshot !== undefined) {
    const splits = group.tasks.map(({ split }) => split);
    await (reader as Reader).snapshot?.join(group.snapshot, splits, group.channels, signal);
  }
  if (!checkpoints?.plan.channel) return runTasks(group, environment, signal);
  const { runBuffered } = await import('../../file-channel/task/buffered-group.js');
  return runBuffered(
    group,
    { ...environment, checkpoints },
    loggerOf(group.id, environment),
    (outlets, own) => runTasks(group, { ...environment, outlets }, own),
    signal,
  );
}

function runTasks(group: GroupPlan, environment: GroupEnvironment, signal: AbortSignal): Promise<void> {
  const waiting = group.tasks.values();
  return withStopper(signal, async (stopper) => {
    const channels = groupPaces(group, environment.plan.core).map(async (pace) => {
      for (const task of waiting) await runWithFailover(task, group.id, environment, pace, stopper.signal);
    });
    await allOrStop(channels, stopper);
    stopper.signal.throwIfAborted();
  });
}

function loggerOf(groupId: number, { emit }: TaskEnvironment): Logger {
  return createLogger((entry) => emit({ type: 'log', entry }), `taskGroup-${groupId}`, 'TaskGroupContainer');
}

async function runWithFailover(
  plan: TaskPlan,
  groupId: number,
  environment: GroupEnvironment,
  pace: Pace,
  signal: AbortSignal,
): Promise<void> {
  const { emit, reader, checkpoints } = environment;
  const { maxRetryTimes, retryIntervalInMsec, maxWaitInMsec } = environment.plan.core.container.task.failOver;
  const log = loggerOf(groupId, environment);
  const earlierLines = maxRetryTimes > 1 ? new EarlierLines() : undefined;
  let hasSent = false;

  const attempt = (number: number): Promise<boolean> =>
    withStopper(signal, async (stopper) => {
      const stats = { ...newTaskStats(plan, groupId), attempts: number };
      const setStatus = (status: typeof stats.status): void =>
        emit({ type: 'task', stats: Object.assign(stats, { status }) });
      const task = checkpoints
        ? new (await import('../task/checkpointed/checkpointed-task.js')).CheckpointedTask(
            plan,
            stats,
            { ...environment, checkpoints },
            pace,
            log,
            stopper.signal,
            environment.outlets?.get(plan.id),
          )
        : new PlainTask(
            plan,
            stats,
            { ...environment, reader: reader as Reader },
            pace,
            stopper,
            earlierLines,
          );
      earlierLines?.startAttempt();
      log.debug(`Task ${plan.id} starts: ${stats.label}`);
      setStatus('running');
      const ended = task.run();
      try {
        await untilStopped(ended, stopper.signal);
        setStatus('succeeded');
        return true;
      } catch (error) {
        setStatus(error === signal.reason ? 'stopped' : 'failed');
        // Under checkpoints, a task has tried again by itself.
        if (signal.aborted || number >= maxRetryTimes || !(task instanceof PlainTask)) throw error;
        hasSent ||= task.hasSent;
        if (hasSent && !environment.plan.repeatable) {
          log.warn(
            `Task ${plan.id} is not tried again, since ${environment.plan.writer.name} might write its rows twice.`,
          );
          throw error;
        }
        log.warn(
          `Task ${plan.id} failed on attempt ${number} of ${maxRetryTimes} and will start again: ${messageOf(error)}`,
        );
        if (await settlesWithin(ended, maxWaitInMsec)) return false;
        throw new DataxError(
          'STALLED',
          `task ${plan.id} failed and did not stop within failOver.maxWaitInMsec: ${messageOf(error)}`,
        );
      }
    });

  for (let number = 1; !(await attempt(number)); number++)
    await sleep(retryIntervalInMsec, undefined, { signal });
}
