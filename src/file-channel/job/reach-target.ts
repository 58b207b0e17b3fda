import { schedule } from '../../engine/steps/schedule.js';
import type { TaskPlan } from '../../engine/task/plan.js';
import { DataxError, messageOf } from '../../errors.js';
import { isRetryable } from '../../progress/store.js';
import { settlesWithin, withStopper } from '../../stopping.js';
import type { FileChannel } from './file-channel.js';

// However short writerRetrySec is, a small source gets into the channel.
const LAST_FILL_MS = 1000;
// A target that has been silent this long may be down, well before any timeout says so.
const SILENCE_MS = 5000;

/**
 * Waits for the target to answer. While it does not, the tasks that `plan` gives fill the channel. Returns whether
 * it came to that.
 */
export function reachTarget(channel: FileChannel, plan: () => Promise<TaskPlan[]>): Promise<boolean> {
  const { steps } = channel;
  const { writer } = steps.plugins;
  const contact = async (): Promise<void> => {
    await writer.connect?.();
    await steps.progress.ledger().get(['contact']);
    // A target may answer and yet be locked. Any other fault is for the real check to find.
    await Promise.resolve(writer.check?.([])).catch((error: unknown) => {
      if (isRetryable(error)) throw error;
    });
  };
  return withStopper(steps.environment.signal, async (stopper) => {
    let filling: Promise<void> | undefined;
    const fillAlone = async (): Promise<void> => {
      steps.log.warn('The target does not answer. Meanwhile the reader fills the file channel.');
      try {
        const tasks = await plan();
        const fileChannel = { ...channel.plan, delivers: false };
        if (tasks.length > 0) await schedule({ steps, tasks, plan: { fileChannel } }, stopper.signal);
      } catch (error) {
        if (!stopper.signal.aborted)
          steps.log.warn(`The file channel is not filled further: ${messageOf(error)}`);
      }
    };
    const attempt = (): Promise<void> =>
      contact().catch((error: unknown) => {
        if (isRetryable(error)) filling ??= fillAlone();
        throw error;
      });
    const timer = setTimeout(() => void (filling ??= fillAlone()), SILENCE_MS);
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
