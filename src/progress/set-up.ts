import { isAbsolute, resolve } from 'node:path';
import { type Content, type JobConfig } from '../config/job-config.js';
import { DataxError, during } from '../errors.js';
import type { Reader, Writer } from '../sdk/plugin/contract.js';
import type { Feed, FeedReader } from '../sdk/plugin/feed.js';
import { channelPlanOf } from './channel-plan.js';
import { Checkpoints, feedOf } from './checkpoints.js';
import { identify, type Identity } from './identity.js';

const RUN_IDLE_SEC = 300;

export type JobCheckpoints = Checkpoints & { identity: Identity };

/** The job's checkpoints if it has any. It refuses a writer that cannot give what the job asks. */
export async function setUpCheckpoints(
  config: JobConfig,
  content: Content,
  plugins: { reader: Reader | FeedReader; writer: Writer },
  assumeThem: boolean,
): Promise<JobCheckpoints | undefined> {
  const { resume, delivery, errorLimit, retrySec, dirtyFile } = config.setting;
  const { reader, writer } = plugins;
  const feed = feedOf(reader);
  const isBuffered = config.core.transport.channel.class === 'file';
  const remembers = 'remember' in reader && reader.remember !== undefined;
  if (config.resetsMark && !remembers && config.contents.length === 1)
    throw new DataxError('CONFIG', '--reset-mark is for an incremental job, and this one has no mark');
  if (!feed && !remembers && !resume && !isBuffered && !assumeThem) return undefined;
  if (feed?.rules.retiresEarly && !isBuffered)
    throw new DataxError(
      'CONFIG',
      'retireOn "buffered" needs a file channel. Set core.transport.channel.class to "file"',
    );
  const watches = feed?.rules.pollMs !== undefined;
  if (watches && config.contents.length > 1)
    throw new DataxError(
      'CONFIG',
      'a reader that watches never ends, so it must be the only entry of job.content',
    );

  const identity = identify(config, content, plugins);
  const { job, localJob, slot } = identity;
  const exact = delivery === 'exactly-once';
  const plan = {
    settings: {
      job,
      exact,
      isBuffered,
      idleSec: Math.min(feed?.rules.idleSec ?? RUN_IDLE_SEC, config.workerTimeoutSec ?? Infinity),
      run: feed ? undefined : { slot, isIncremental: remembers },
    },
    localJob,
    errorLimit,
    earlierDirty: 0,
    retrySec: watches ? undefined : retrySec,
    restart: config.restart,
    channel: isBuffered ? channelPlanOf(config, identity, feed) : undefined,
  };
  if (feed) {
    const { servers = [], names = [] } = writer.place?.() ?? {};
    const source = reader.place?.().servers;
    await refuseOutputsIn(feed, source, job, servers, names);
    // These are on this machine, wherever the writer's target is.
    const own = plan.channel ? [...plan.channel.dataDirs, plan.channel.checkpointDir] : [];
    await refuseOutputsIn(feed, source, job, own, dirtyFile ? [resolve(dirtyFile)] : []);
  }
  const { name } = content.writer;
  const checkpoints = await during(name, () => new Checkpoints(plan, reader, writer));
  if (!checkpoints.isAtomic && writer.stages)
    throw new DataxError(
      'CONFIG',
      `${name} delivers its rows only at the end, so it cannot run with checkpoints`,
    );
  if (!checkpoints.isAtomic && exact && !checkpoints.writer.repeatsAreHarmless) {
    const advice = 'To accept repeated rows after a crash, set job.setting.delivery to "at-least-once"';
    throw new DataxError('CONFIG', `${name} cannot commit a position together with its rows. ${advice}`);
  }
  return Object.assign(checkpoints, { identity });
}

/** `servers` has the folders that are written, and their address unless they are local. */
async function refuseOutputsIn(
  feed: Feed,
  source: string[] | undefined,
  job: string,
  servers: string[],
  files: string[],
): Promise<void> {
  const addressIn = (places: string[] = []): string | undefined =>
    places.find((place) => place.includes('://'));
  for (const path of [...servers, ...files].filter(isAbsolute))
    if (addressIn(source) !== addressIn(servers)) feed.watchForOutput(path, job);
    else if (await feed.covers(path, files.includes(path)))
      throw new DataxError(
        'CONFIG',
        `the job writes to ${path}, which it would then read. Move it out of the spool`,
      );
}
