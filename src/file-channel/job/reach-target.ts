import { mayPass } from '../../progress/backoff.js';
import { DataxError, messageOf } from '../../errors.js';
import type { Split } from '../../sdk/plugin/contract.js';
import { schedule } from '../../engine/steps/schedule.js';
import { Steps } from '../../engine/steps/steps.js';
import { settlesWithin, withStopper } from '../../stopping.js';
import type { TaskPlan } from '../../engine/task/plan.js';
import type { FileChannel } from './file-channel.js';

// However short writerRetrySec is, a small source gets into the channel.
const LAST_FILL_MS = 1000;
// A target that has been silent this long may be down, well before any timeout says so.
const SILENCE_MS = 5000;

type Planner = () => Promise<Pick<TaskPlan, 'id' | 'split' | 'from'>[]>;

/**
 * Waits for the target to answer. While it does not, the splits that `plan` gives are read into the channel. Returns
 * whether it came to that.
 */
export function reachTarget(channel: FileChannel, plan: Planner): Promise<boolean> {
  const { steps, checkpoints } = channel;
  const { signal } = steps.environment;
  const contact = async (): Promise<void> => {
    await steps.plugins.writer.connect?.();
    await checkpoints.ledger().get(['contact']);
    // A target may answer and yet be locked. Any other fault is for the real check to find.
    await Promise.resolve(steps.plugins.writer.check?.([])).catch((error: unknown) => {
      if (mayPass(error)) throw error;
    });
  };
  return withStopper(signal, async (stopper) => {
    let filling: Promise<void> | undefined;
    const fill = (): Promise<void> =>
      fillAlone(channel, plan, stopper.signal).catch((error: unknown) => {
        if (!stopper.signal.aborted)
          steps.log.warn(`The file channel is not filled further: ${messageOf(error)}`);
      });
    const attempt = (): Promise<void> =>
      contact().catch((error: unknown) => {
        if (mayPass(error)) filling ??= fill();
        throw error;
      });
    const timer = setTimeout(() => void (filling ??= fill()), SILENCE_MS);
    try {
      await steps.persist('check', attempt);
      return filling !== undefined;
    } catch (error) {
      if (filling) await settlesWithin(filling, LAST_FILL_MS);
      throw error;
    } finally {
      clearTimeout(timer);
      stopper.abort(new DataxError('INTERRUPTED', 'filling without the target has ended'));
      await filling;
    }
  });
}

async function fillAlone(channel: FileChannel, plan: Planner, signal: AbortSignal): Promise<void> {
  const { content, plugins, environment, log } = channel.steps;
  log.warn('The target does not answer. Meanwhile the reader fills the file channel.');
  const labelOf = ({ label }: Split, id: number): string =>
    environment.log.secrets.mask(label ?? `task ${id}`);
  const tasks = (await plan()).map((task) => ({
    ...task,
    label: labelOf(task.split, task.id),
    target: null,
  }));
  if (tasks.length === 0) return;
  channel.plan.delivers = false;
  try {
    await schedule(new Steps(content, plugins, { ...environment, signal }), tasks);
  } finally {
    channel.plan.delivers = true;
    environment.trace.foldTasks();
  }
}
