import type { Executor } from '../executor/executor.js';
import { localExecutor } from '../executor/local-executor.js';
import type { Totals } from '../../report/task-stats.js';
import type { Reader } from '../../sdk/plugin/contract.js';
import type { TaskPlan, TransferPlan } from '../task/plan.js';
import { assignTasks, countGroups } from './assign.js';
import { dirtyFileOf } from './environment.js';
import type { Steps } from './steps.js';
import { transfer, type Transfer } from './transfer.js';

/** Deals the tasks to groups, and runs those where they fit best. */
export async function schedule(
  steps: Steps,
  tasks: TaskPlan[],
  exceeded?: Transfer['exceeded'],
): Promise<Totals> {
  const { log, trace, signal } = steps.environment;
  const totals = await trace.time('schedule', async () =>
    transfer({ ...(await place(steps, tasks)), exceeded, log, trace }, signal),
  );
  const dirtyFile = dirtyFileOf(steps.environment);
  if (totals.recordsDirty > 0 && dirtyFile)
    steps.log.info(`The dirty records were added to ${dirtyFile.path}.`);
  return totals;
}

export function transferPlanOf({ content, plugins, environment }: Steps): TransferPlan {
  const { id, column, core } = environment.config;
  return {
    ...content,
    jobId: id,
    column,
    core,
    repeatable: plugins.writer.repeatable?.() ?? false,
    dirtyFile: dirtyFileOf(environment),
    checkpoint: plugins.checkpoints?.plan,
  };
}

async function place(steps: Steps, tasks: TaskPlan[]): Promise<Pick<Transfer, 'groups' | 'executor'>> {
  const { config, log, remote, signal } = steps.environment;
  const { id, core, setting } = config;
  const { reader, writer, checkpoints } = steps.plugins;
  const channels = Math.min(steps.channels, tasks.length);
  const groupCount =
    remote?.countGroups(tasks, channels) ??
    ((reader as Reader).staysOnThread || writer.staysOnThread
      ? 1
      : countGroups(tasks, channels, setting.speed, core, writer.channelsPerThread));
  const groups = assignTasks(tasks, channels, groupCount, setting.speed);
  if (checkpoints?.plan.channel) checkpoints.plan.channel.channels = channels;

  const [executor, where] = await executorFor(steps, groupCount, channels);
  const route = `${steps.content.reader.name} -> ${steps.content.writer.name}`;
  const line = `${route}: ${tasks.length} task(s) over ${channels} channel(s), in ${where}.`;
  log.exact('info', `job-${id}`, 'JobContainer', line);
  const splits = tasks.map(({ split }) => split);
  const snapshot = remote
    ? undefined
    : await steps.run('split', 'reader', () => (reader as Reader).snapshot?.begin(splits, channels, signal));
  return { groups: groups.map((group) => ({ ...group, snapshot })), executor };
}

async function executorFor(
  steps: Steps,
  groups: number,
  channels: number,
): Promise<[Executor, where: string]> {
  const [{ remote }, plan] = [steps.environment, transferPlanOf(steps)];
  if (remote) return [remote.executor(plan, channels), `${groups} task group(s) on workers`];
  if (groups === 1) return [localExecutor(plan, steps.plugins), '1 task group on the main thread'];
  const { ThreadExecutor } = await import('../executor/thread-executor.js');
  return [new ThreadExecutor(plan), `${groups} task groups on worker threads`];
}
