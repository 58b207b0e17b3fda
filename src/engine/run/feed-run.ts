import { setTimeout as sleep } from 'node:timers/promises';
import { Backoff } from '../../progress/backoff.js';
import type { Checkpoints } from '../../progress/checkpoints.js';
import { DataxError } from '../../errors.js';
import type { FileChannel } from '../../file-channel/job/file-channel.js';
import { totalOf } from '../../report/task-stats.js';
import type { Feed } from '../../sdk/plugin/feed.js';
import type { Steps } from '../steps/steps.js';
import { checkMinRecords } from '../task/record-limits.js';
import { Drainer } from './drainer.js';

/** Drains a feed once, or again and again until the job is stopped. */
export async function runFeed(
  steps: Steps,
  checkpoints: Checkpoints,
  feed: Feed,
  channel?: FileChannel,
): Promise<void> {
  const { config, trace, signal } = steps.environment;
  const { pollMs, whyAlone } = feed.rules;
  if (whyAlone)
    steps.log.info(
      `The spool has a single consumer, since ${whyAlone}. Start one copy of this job at a time.`,
    );
  const drainer = new Drainer(steps, checkpoints, feed, channel);
  try {
    if (pollMs === undefined) await drainer.drain();
    for (; pollMs !== undefined; await sleep(pollMs, undefined, { signal }))
      await new Backoff(checkpoints, steps.log, signal).retry(() => drainer.drain());
  } catch (error) {
    const { reason } = signal as { reason: unknown };
    if (pollMs === undefined || !(reason instanceof DataxError && reason.code === 'INTERRUPTED'))
      throw signal.aborted ? reason : error;
    steps.log.info(`Watching has ended: ${reason.message}.`);
  }
  channel?.reportLosses();
  const own = trace.tasks.filter(({ content }) => content === trace.content);
  const { files, firstSetAside, recordsWritten } = totalOf([own, steps.remoteWork ?? []].flat());
  if (files?.setAside) {
    const counts = `${files.setAside} file(s) were set aside, and ${files.loaded} loaded`;
    throw new DataxError(
      'BAD_FILES',
      `${counts}. ${files.setAside > 1 ? 'The first was ' : ''}${firstSetAside}`,
    );
  }
  const unreadable = await feed.unreadable();
  if (unreadable.length > 0) {
    const counts = `${unreadable.length} of the spool's entries cannot be read, and ${files?.loaded ?? 0} file(s) were loaded`;
    throw new DataxError('BAD_FILES', `${counts}. ${unreadable[0]}. Correct or remove it`);
  }
  checkMinRecords(config.setting, recordsWritten);
}
