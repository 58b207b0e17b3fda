import { existsSync } from 'node:fs';
import { channelPlanOf } from '../progress/channel-plan.js';
import { setUpCheckpoints, type JobCheckpoints } from '../progress/set-up.js';
import type { Content } from '../config/job-config.js';
import type { Buffering } from '../file-channel/job/buffering.js';
import type { Lifecycle } from '../sdk/plugin/contract.js';
import { PluginHost } from '../loader/plugin-host.js';
import type * as CheckpointedRuns from './run/checkpointed.js';
import { endReading } from './run/end-reading.js';
import { runPlain } from './run/plain-run.js';
import type { ResumableRun } from './run/resumable-run.js';
import { lockTarget } from './run/target-lock.js';
import { discardableRun } from './run/unfinished-run.js';
import { channelsOf, dirtyFileOf, runStep, type JobEnvironment } from './steps/environment.js';
import { Steps } from './steps/steps.js';
import { settlesWithin, STOP_GRACE_MS, untilStopped } from '../stopping.js';
import { DirtyFile } from './task/dirty-file.js';
import { createPlugins } from './task/plugins.js';
import { assertVerifiable } from '../verify/obstacle.js';

/** Holds the plugins of one entry of `job.content`, and chooses the kind of run for them. */
export class JobContainer {
  private readonly host: PluginHost;
  private created?: Promise<[Steps, JobCheckpoints | undefined]>;

  constructor(
    private readonly content: Content,
    private readonly environment: JobEnvironment,
  ) {
    const { config, log, signal } = environment;
    this.host = new PluginHost({ thread: `job-${config.id}`, column: config.column, sink: log.sink, signal });
  }

  /** `runRest` runs the later entries. A resumable run finishes only after them, so that it is not repeated if they fail. */
  async run(runRest: () => Promise<void>): Promise<void> {
    let resumable: ResumableRun | undefined;
    let buffering: Buffering | undefined;
    let unlockTarget: (() => void) | undefined;
    try {
      const { config, remote, trace } = this.environment;
      const { setting, onlyVerifies } = config;
      const [steps, checkpoints] = await this.begin(!setting.dryRun && !onlyVerifies);
      if (onlyVerifies) await endReading(steps);
      else if (setting.dryRun) await this.dryRun(steps, checkpoints);
      else {
        if (!checkpoints?.feed) unlockTarget = await lockTarget(steps);
        buffering = checkpoints && (await openBuffering(steps, checkpoints));
        if (checkpoints?.feed) {
          if (trace.content >= (remote?.after?.content ?? 0))
            await (
              await checkpointedRuns()
            ).runFeed(steps, checkpoints, checkpoints.feed, buffering?.channel);
        } else if (checkpoints)
          await (resumable = new (await checkpointedRuns()).ResumableRun(
            steps,
            checkpoints,
            buffering?.run,
          )).load();
        else await runPlain(steps);
        if (this.content === config.contents.at(-1)) await this.handle('postHandler');
      }
      if (resumable) await runRest().then(() => resumable?.finish());
    } catch (error) {
      throw buffering?.withBacklog(error) ?? error;
    } finally {
      resumable?.unlock();
      buffering?.close();
      await this.destroy();
      unlockTarget?.();
    }
    if (!resumable) await runRest();
  }

  /** Creates the plugins unless that is done, and changes nothing. */
  init(assumeCheckpoints = false): Promise<[Steps, JobCheckpoints | undefined]> {
    return (this.created ??= this.create(assumeCheckpoints));
  }

  /** Tests all that can be tested without changing anything. `isOffline` leaves out what needs the two sides. */
  async check(isOffline: boolean): Promise<void> {
    const [steps, checkpoints] = await this.begin(false);
    if (!isOffline) await this.dryRun(steps, checkpoints);
  }

  async destroy(): Promise<void> {
    await settlesWithin(this.host.destroy(), STOP_GRACE_MS);
  }

  private async create(assumeCheckpoints: boolean): Promise<[Steps, JobCheckpoints | undefined]> {
    const { content, environment, host } = this;
    const plugins = await environment.trace.time('init', () =>
      untilStopped(createPlugins(content, host), environment.signal),
    );
    environment.trace.hasTransformers ||= plugins.transformers !== undefined;
    const checkpoints = await setUpCheckpoints(environment.config, content, plugins, assumeCheckpoints);
    environment.trace.hasFeed ||= checkpoints?.feed !== undefined;
    return [new Steps(content, { ...plugins, checkpoints }, environment), checkpoints];
  }

  private async begin(runs: boolean): Promise<[Steps, JobCheckpoints | undefined]> {
    const { config, trace, remote } = this.environment;
    trace.content = config.contents.indexOf(this.content);
    channelsOf(config);
    const dirtyFile = dirtyFileOf(this.environment);
    if (runs && dirtyFile) new DirtyFile(dirtyFile).probe();
    if (runs && trace.content === 0 && !remote?.after) await this.handle('preHandler');
    const [steps, checkpoints] = await this.init();
    if (config.setting.verify ?? config.onlyVerifies) assertVerifiable(steps);
    return [steps, checkpoints];
  }

  private async dryRun(steps: Steps, checkpoints: JobCheckpoints | undefined): Promise<void> {
    const feed = checkpoints?.feed;
    if (feed)
      return steps
        .run('check', 'reader', () => feed.status())
        .then(async () => (await checkpointedRuns()).checkFeed(steps, [feed]));
    const postponed = await steps.check(true);
    if (checkpoints) await (await checkpointedRuns()).checkRun(steps, checkpoints);
    else await discardableRun(steps);
    if (postponed) steps.log.warn(`This can be checked only after preSql has run: ${postponed.message}`);
    else await (await import('../verify/lossy-pairs.js')).warnOfLossyPairs(steps);
  }

  private async handle(hook: 'preHandler' | 'postHandler'): Promise<void> {
    const { config, log, signal } = this.environment;
    const spec = config[hook];
    // A watch ends by a signal, after which no step runs.
    if (!spec || (signal.aborted && this.environment.trace.hasFeed)) return;
    const plugin = await untilStopped(this.host.get<Lifecycle>(spec), signal);
    if (!plugin[hook])
      log
        .logger(`job-${config.id}`, 'JobContainer')
        .warn(`job.${hook} names ${spec.name}, which has no ${hook} step.`);
    await runStep(this.environment, hook, spec, () => plugin[hook]?.(config.document));
  }
}

/** Runs the entries of `job.content`, from this one on. */
export async function runContents(environment: JobEnvironment, from = 0): Promise<void> {
  const content = environment.config.contents.at(from);
  if (content) await new JobContainer(content, environment).run(() => runContents(environment, from + 1));
}

/** A small job's time is mostly the loading of code, so one without checkpoints leaves this out. */
function checkpointedRuns(): Promise<typeof CheckpointedRuns> {
  return import('./run/checkpointed.js');
}

/** Only a job that has a file channel, or has had one, loads the code for it. */
async function openBuffering(steps: Steps, checkpoints: JobCheckpoints): Promise<Buffering | undefined> {
  const { plan, identity, feed } = checkpoints;
  const folders = plan.channel ?? channelPlanOf(steps.environment.config, identity, feed);
  if (!plan.channel && !existsSync(folders.checkpointDir)) return undefined;
  return (await import('../file-channel/job/buffering.js')).startBuffering(steps, checkpoints, folders);
}
