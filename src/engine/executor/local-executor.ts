import type { TransferPlan } from '../task/plan.js';
import type { Plugins } from '../task/plugins.js';
import type { Executor } from './executor.js';
import { runTaskGroup } from './task-group.js';

/** Runs groups on this thread, with plugins that exist already and so keep their connections. */
export function localExecutor(plan: TransferPlan, plugins: Plugins): Executor {
  return {
    run: (group, emit, signal) => runTaskGroup(group, { ...plugins, plan, emit }, signal),
    close: () => Promise.resolve(),
  };
}
