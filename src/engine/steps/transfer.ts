import { DataxError, type Failure } from '../../errors.js';
import type { Executor } from '../executor/executor.js';
import type { JobLog } from '../../log/job-log.js';
import type { PerfTrace } from '../../report/perf-trace.js';
import { totalOf, type TaskStats, type Totals } from '../../report/task-stats.js';
import { allOrStop, STOP_GRACE_MS, untilStopped, withStopper } from '../../stopping.js';
import type { GroupEvent, GroupPlan } from '../task/plan.js';

export interface Transfer {
  groups: GroupPlan[];
  executor: Executor;
  /** Asked whenever more records are dirty. */
  exceeded?: (totals: Totals) => DataxError | undefined;
  log: JobLog;
  trace: PerfTrace;
}

/** Runs the groups and follows their events. It stops them all at the first failure or exceeded limit. */
export function transfer(
  { groups, executor, exceeded, log, trace }: Transfer,
  signal: AbortSignal,
): Promise<Totals> {
  const tasks = trace.addTasks(groups);
  const byId = new Map(tasks.map((task) => [task.id, task]));
  let sourceFailure: Failure | undefined;
  return withStopper(signal, async (stopper) => {
    const onEvent = (event: GroupEvent): void => {
      if (event.type === 'log') return log.sink(event.entry);
      if (event.type === 'source') return void (sourceFailure ??= event.failure);
      if (event.type === 'dirty') return logDirty(event, log, trace);
      const task = byId.get(event.stats.id) as TaskStats;
      const grewDirty = event.stats.recordsDirty > task.recordsDirty;
      Object.assign(task, event.stats);
      const error = grewDirty && exceeded?.(totalOf(tasks));
      if (error) stopper.abort(error);
    };
    try {
      const running = groups.map((group) => executor.run(group, onEvent, stopper.signal));
      // Longer than the groups' own grace, so that their last counts arrive.
      await untilStopped(allOrStop(running, stopper), stopper.signal, STOP_GRACE_MS + 500);
      if (sourceFailure) throw new DataxError(sourceFailure.code, sourceFailure.message);
      return totalOf(tasks);
    } finally {
      await executor.close();
    }
  });
}

export function logDirty(event: Extract<GroupEvent, { type: 'dirty' }>, log: JobLog, trace: PerfTrace): void {
  const record = log.secrets.maskJson(event.record);
  trace.addDirtySample(record);
  log.exact('warn', event.thread, 'DirtyRecord', JSON.stringify(record));
}
