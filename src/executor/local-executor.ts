import { runTaskGroup } from '../engine/task-group.js';
import type { Reader, Writer } from '../plugin/contract.js';
import type { Executor, TransferPlan } from './executor.js';

/** Runs groups on this thread, with plugins that exist already and so keep their connections. */
export function localExecutor(plan: TransferPlan, reader: Reader, writer: Writer): Executor {
  return {
    run: (group, emit, signal) => runTaskGroup(group, { plan, reader, writer, emit }, signal),
    close: () => Promise.resolve(),
  };
}
