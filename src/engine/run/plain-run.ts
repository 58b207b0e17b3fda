import { schedule } from '../steps/schedule.js';
import type { Steps } from '../steps/steps.js';
import { checkMinRecords, exceededAtEnd, exceededSoFar } from '../task/record-limits.js';
import { endReading } from './end-reading.js';
import { discardableRun } from './unfinished-run.js';

/** A run without checkpoints. A failure skips all later steps. */
export async function runPlain(steps: Steps): Promise<void> {
  const { config, trace } = steps.environment;
  const { errorLimit } = config.setting;
  const postponed = await steps.check(true);
  if ((await discardableRun(steps))?.overtake())
    steps.log.warn('This job has an unfinished run, which is discarded, since this one has no checkpoints.');
  await steps.prepare(postponed !== undefined);
  const tasks = await steps.tasksFor(await steps.split());
  const firstTask = trace.tasks.length;
  try {
    const totals = await schedule(steps, tasks, (soFar) => exceededSoFar(errorLimit, soFar));
    const exceeded = exceededAtEnd(errorLimit, totals);
    if (exceeded) throw exceeded;
    checkMinRecords(config.setting, totals.recordsWritten);
    await endReading(steps);
    await steps.post('writer');
  } catch (error) {
    if (steps.plugins.writer.stages) for (const task of trace.tasks.slice(firstTask)) task.recordsWritten = 0;
    throw error;
  }
  await steps.post('reader');
}
