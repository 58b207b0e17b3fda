import type { Planner } from '../../engine/run/run.js';
import type { Steps } from '../../engine/steps/steps.js';
import { assertOwnBacklog } from './backlog.js';
import { BufferedSource } from './buffered-source.js';
import { BufferedSplits } from './buffered-splits.js';
import { FileChannel } from './file-channel.js';
import { describeBacklog } from './store.js';

/** Opens the job's file channel, and puts it in front of the reader. The run sees an ordinary planner. */
export async function bufferedPlanner(steps: Steps): Promise<Planner> {
  const { source } = steps.plugins.reader;
  const channel = await FileChannel.open(steps);
  try {
    if (source) assertOwnBacklog(channel);
  } catch (error) {
    channel.close();
    throw error;
  }
  const backlog = channel.store.backlog();
  if (backlog.bytes > 0) steps.log.info(`The file channel has a backlog: ${describeBacklog(backlog)}.`);
  return source?.files ? new BufferedSource(channel, source.files) : new BufferedSplits(channel);
}
