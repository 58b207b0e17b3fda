import type { ChannelFolders } from '../../progress/channel-plan.js';
import type { JobCheckpoints } from '../../progress/set-up.js';
import { DataxError, toFailure } from '../../errors.js';
import type { Steps } from '../../engine/steps/steps.js';
import { assertOwn } from './assert-own.js';
import { FileChannel } from './file-channel.js';
import { RunBuffer } from './run-buffer.js';
import { describeBacklog, Store } from './store.js';

/** A job's open file channel, in the form that its kind of run takes. */
export interface Buffering {
  channel: FileChannel;
  run?: RunBuffer;
  /** The job's error, saying what is left to deliver. */
  withBacklog(error: unknown): unknown;
  close(): void;
}

/** Undefined for a job on the memory channel, which is only told of a backlog. */
export async function startBuffering(
  steps: Steps,
  checkpoints: JobCheckpoints,
  folders: ChannelFolders,
): Promise<Buffering | undefined> {
  const { log, environment } = steps;
  const place = folders.dataDirs[0];
  if (!checkpoints.plan.channel) {
    const backlog = new Store(folders).backlog();
    const advice = 'It is delivered only with core.transport.channel.class "file"';
    if (backlog.bytes > 0)
      log.warn(`The file channel in ${place} has a backlog (${describeBacklog(backlog)}). ${advice}.`);
    return undefined;
  }

  const channel = await FileChannel.open(steps, checkpoints);
  try {
    if (checkpoints.feed) assertOwn(channel);
  } catch (error) {
    channel.close();
    throw error;
  }
  const found = channel.store.backlog();
  if (found.bytes > 0) log.info(`The file channel has a backlog: ${describeBacklog(found)}.`);
  return {
    channel,
    run: checkpoints.feed ? undefined : new RunBuffer(steps, checkpoints, channel),
    withBacklog(error) {
      const [backlog, { code, message }] = [channel.store.backlog(), toFailure(error)];
      if (backlog.bytes === 0 || message.includes(place)) return error;
      const note = `The file channel in ${place} keeps a backlog of ${describeBacklog(backlog)}, which the next run delivers first.`;
      const advice =
        code === 'DIRTY_LIMIT'
          ? ' Correcting the source does not change it: raise errorLimit, or run with --restart.'
          : '';
      return new DataxError(code, `${message}\n${note}${advice}`);
    },
    close() {
      const { rows, bytes } = channel.store.backlog();
      const { backlog = { rows: 0, bytes: 0 } } = environment.trace;
      environment.trace.backlog = { rows: backlog.rows + rows, bytes: backlog.bytes + bytes };
      channel.close();
    },
  };
}
