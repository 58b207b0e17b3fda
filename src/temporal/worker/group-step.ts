import { setTimeout as sleep } from 'node:timers/promises';
import { findRun } from '../../engine/run/rerun.js';
import { totalOfRun } from '../../progress/stored-run.js';
import { runTaskGroup } from '../../engine/task/task-group.js';
import { totalOf } from '../../report/task-stats.js';
import type { JobEnvironment } from '../../engine/steps/environment.js';
import { transferPlanOf } from '../../engine/steps/schedule.js';
import { createStopper, withStopper } from '../../stopping.js';
import { exceededSoFar } from '../../engine/task/record-limits.js';
import type { SentGroup, RoundState } from '../protocol.js';
import { withAdmitted, type Admitted } from './admission.js';
import type { Assignment } from './messages.js';
import type { Reporter } from './reporter.js';
import { fromSent } from './sent-groups.js';

const LIMIT_CHECK_MS = 1000;

/** Runs the tasks that earlier attempts have not finished, each from its checkpoint. */
export function runGroupStep(
  sent: SentGroup,
  assignment: Assignment,
  environment: JobEnvironment,
  reporter: Reporter,
): Promise<void> {
  const { content, round } = assignment.state as RoundState;
  return withAdmitted(content, assignment, environment, async (admitted) => {
    const { steps } = admitted;
    const group = fromSent(sent, admitted, assignment.snapshot.worker);
    const tasks = group.tasks.filter(({ id }) => !reporter.hasSucceeded(id));
    if (
      round.isAlone &&
      !(await steps.run('split', 'reader', () => steps.progress.source?.reserve?.() ?? true))
    )
      return steps.log.info('The files are left to another process.');
    await withStopper(environment.signal, async (stopper) => {
      watchErrorLimit(admitted, reporter, stopper).catch(() => {});
      const shared = {
        ...steps.plugins,
        plan: transferPlanOf(steps, round),
        progress: steps.progress,
        emit: reporter.emit,
        draining: createStopper().signal,
      };
      await runTaskGroup({ ...group, tasks }, shared, stopper.signal).finally(() => stopper.abort());
    });
  });
}

/** Only the ledger knows the dirty rows of all groups. This ends a lost cause early; the post step has the last word. */
async function watchErrorLimit(
  { steps }: Admitted,
  reporter: Reporter,
  stopper: AbortController,
): Promise<void> {
  const { progress, environment } = steps;
  const { errorLimit } = environment.config.setting;
  while (!progress.source && errorLimit.record !== undefined) {
    await sleep(LIMIT_CHECK_MS, undefined, { signal: stopper.signal });
    if (!reporter.hasDirty) continue;
    const stored = await findRun(steps);
    const exceeded = exceededSoFar(errorLimit, {
      ...totalOf(reporter.snapshot.tasks),
      recordsDirty: totalOfRun(stored, 'dirty'),
    });
    if (exceeded) return stopper.abort(exceeded);
  }
}
