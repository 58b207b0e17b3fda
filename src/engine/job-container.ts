import type { Content } from '../config/job-config.js';
import { DataxError } from '../errors.js';
import { hasFileChannel, hasHadFileChannel } from '../file-channel/channel-plan.js';
import { PluginHost } from '../loader/plugin-host.js';
import type { DateNote } from '../progress/date-note.js';
import type { StoredRun } from '../progress/stored-run.js';
import type { Lifecycle, Writer } from '../sdk/plugin/contract.js';
import { settlesWithin, STOP_GRACE_MS, untilStopped } from '../stopping.js';
import { assertMirrorable, assertVerifiable } from '../verify/verifiable.js';
import {
  asksForCheckpoints,
  checkAndChooseProgress,
  progressToInspect,
  requiredProgress,
} from './run/choose-progress.js';
import { assertMayStart, discardNote, findRun, noteOf } from './run/rerun.js';
import { endReading } from './run/end-reading.js';
import { run, type Planner } from './run/run.js';
import { SplitPlanner } from './run/split-planner.js';
import { lockTarget } from './run/locks.js';
import { channelsOf, dirtyFileOf, runStep, type JobEnvironment } from './steps/environment.js';
import type { Rounds } from './steps/schedule.js';
import { Steps } from './steps/steps.js';
import { DirtyFile } from './task/dirty-file.js';
import { createPlugins } from './task/plugins.js';

/**
 * Runs the entries of `job.content` in order. Each finishes only after the later ones, so that it is not repeated if
 * they fail. `first` is the container of the first entry, if that exists already.
 */
export async function* roundsOf(environment: JobEnvironment, first?: JobContainer): Rounds {
  const containers: JobContainer[] = [];
  try {
    for (const content of environment.config.contents) {
      const container = (containers.length === 0 && first) || new JobContainer(content, environment);
      containers.push(container);
      yield* container.rounds(containers.slice(0, -1));
    }
    for (const container of containers.toReversed()) await container.finish();
  } finally {
    for (const container of containers.toReversed()) await container.destroy();
  }
}

/** Holds the plugins of one entry of `job.content`, and takes them through DataX's lifecycle. */
export class JobContainer {
  private readonly host: PluginHost;
  private created?: Promise<Steps>;
  private destroyed?: Promise<void>;
  private planner?: Planner;
  /** Set while the entry is loaded but has no durable record of that. */
  private loadedInMemory?: SplitPlanner;
  private unlockTarget?: () => void;
  private dateNote?: DateNote;

  constructor(
    private readonly content: Content,
    private readonly environment: JobEnvironment,
  ) {
    const { config, log, signal } = environment;
    this.host = new PluginHost({ thread: `job-${config.id}`, column: config.column, sink: log.sink, signal });
  }

  /** Creates the plugins unless that is done, with the checkpoints that the job asks for. Unless it `reads`, it changes nothing. */
  init(reads = false): Promise<Steps> {
    return (this.created ??= this.create(reads));
  }

  /** The same, but with the ledger where the job would have an unfinished run. */
  async inspect(): Promise<Steps> {
    const steps = await this.init();
    if (!steps.progress.plan.isAsked) steps.progress = await progressToInspect(steps);
    return steps;
  }

  /** Tests all that can be tested without changing anything. `isOffline` leaves out what needs the two sides. */
  async check(isOffline: boolean): Promise<void> {
    const steps = await this.begin(false);
    if (!isOffline) await this.dryRun(steps);
  }

  /** Everything up to and including `post`. */
  async *rounds(earlier: JobContainer[] = []): Rounds {
    const { config, continuation } = this.environment;
    const runs = !config.setting.dryRun && !config.onlyVerifies;
    const steps = await this.begin(runs);
    const { source } = steps.plugins.reader;
    // A source stores no phase, so only the continuation can tell that another process has drained it.
    const isDrained = source !== undefined && steps.index < (continuation?.content ?? 0);
    if (!runs) await (config.onlyVerifies ? endReading(steps) : this.dryRun(steps));
    else if (!isDrained) yield* this.loadByGuess(steps, earlier);
    if (runs && this.content === config.contents.at(-1)) await this.handle('postHandler');
    // Only an entry with a stored run to finish still needs its plugins.
    if (source || !steps.progress.plan.isDurable) await this.destroy();
  }

  async finish(): Promise<void> {
    if (!this.loadedInMemory) await this.planner?.finish?.();
    this.dateNote?.remove();
  }

  destroy(): Promise<void> {
    return (this.destroyed ??= (async () => {
      this.planner?.close?.();
      await settlesWithin(this.host.destroy(), STOP_GRACE_MS);
      this.unlockTarget?.();
      this.dateNote?.release();
    })());
  }

  /** Where nothing shows before the end, types may come from the first rows, and a wrong guess is undone by starting again. */
  private async *loadByGuess(steps: Steps, earlier: JobContainer[]): Rounds {
    const { config, threads, trace, signal } = this.environment;
    const { reader, writer } = steps.plugins;
    const leavesTraces =
      steps.progress.plan.isAsked || steps.marker.isUnfinished || config.restart || config.setting.dirtyFile;
    steps.mayGuess = Boolean(writer.stages && threads && !leavesTraces && !reader.openInput);
    const dirtySamples = trace.dirtySamples.length;
    try {
      return yield* this.load(steps, earlier);
    } catch (error) {
      if (!(steps.hasGuessed && error instanceof DataxError && error.code === 'INFERENCE') || signal.aborted)
        throw error;
    }
    steps.log.info(
      'The first rows did not show the types of all. The job starts again, and infers them from every row.',
    );
    trace.tasks = trace.tasks.filter(({ content }) => content !== steps.index);
    trace.dirtySamples.length = dirtySamples;
    this.planner?.close?.();
    await this.host.destroy();
    this.unlockTarget?.();
    this.created = undefined;
    yield* this.load(await this.init(true), earlier);
  }

  private async *load(steps: Steps, earlier: JobContainer[]): Rounds {
    const { restart, setting, date } = this.environment.config;
    if (!steps.plugins.reader.source) {
      this.unlockTarget = await lockTarget(steps);
      if (restart || setting.resume === false) await discardNote(steps);
    }
    if (!steps.progress.plan.isAsked) await this.checkAndChoose(steps, false);
    const { isDurable, isAsked } = steps.progress.plan;
    if (isDurable && !isAsked) for (const container of earlier) await container.keepAsLoaded();
    if (date && (isDurable || setting.resume !== false)) {
      const { DateNote } = await import('../progress/date-note.js');
      this.dateNote = await DateNote.write({ ...date, startsOver: !isDurable }, steps.identity);
    }
    this.planner = await plannerFor(steps);
    try {
      yield* run(steps, this.planner);
    } catch (error) {
      // A source has been drained in spite of its bad files.
      if (error instanceof DataxError && error.code === 'BAD_FILES') this.dateNote?.remove();
      throw error;
    } finally {
      this.environment.trace.notCarried.push(...(steps.plugins.writer.notCarried?.() ?? []));
    }
    if (!isDurable) this.loadedInMemory = this.planner as SplitPlanner;
  }

  private async keepAsLoaded(): Promise<void> {
    // Without a state folder, resuming a later entry is refused instead.
    await this.loadedInMemory?.keepAsLoaded().then(
      () => (this.loadedInMemory = undefined),
      () => {},
    );
  }

  private async create(reads: boolean): Promise<Steps> {
    const { content, environment, host } = this;
    const { trace, signal, config } = environment;
    const plugins = await trace.time('init', () => untilStopped(createPlugins(content, host), signal));
    trace.hasTransformers ||= plugins.transformers !== undefined;
    trace.hasSource ||= plugins.reader.source !== undefined;
    trace.hasNoFiles ||= plugins.reader.source?.policy.hasNoFiles === true;
    if (config.resetsMark && !plugins.reader.remember && config.contents.length === 1) {
      const advice = plugins.reader.source?.policy.hasNoFiles
        ? '. To read from the start, use --restart'
        : '';
      throw new DataxError(
        'CONFIG',
        `--reset-mark is for an incremental job, and this one has no mark${advice}`,
      );
    }
    const { reader } = plugins;
    const readsTwice = Boolean(config.setting.verify ?? (config.onlyVerifies || plugins.writer.mirrors?.()));
    const input =
      reads && reader.openInput
        ? await runStep(environment, 'check', content.reader, () => reader.openInput?.(readsTwice))
        : undefined;
    const steps = new Steps(content, plugins, environment, input);
    steps.laterRuns = () => this.withLaterRuns((_, stored) => stored);
    if (asksForCheckpoints(steps)) steps.progress = await requiredProgress(steps);
    return steps;
  }

  private async begin(runs: boolean): Promise<Steps> {
    const { config, continuation } = this.environment;
    channelsOf(config);
    const dirtyFile = dirtyFileOf(this.environment);
    if (runs && dirtyFile) new DirtyFile(dirtyFile).probe();
    if (runs && this.content === config.contents[0] && !continuation) await this.handle('preHandler');
    const steps = await this.init(runs || config.onlyVerifies);
    const { source } = steps.plugins.reader;
    // The checkpoints of files are pruned, so they cannot tell a first run from a later one.
    if (config.setting.requireEmptyTarget && source && !source.policy.hasNoFiles)
      throw new DataxError('CONFIG', 'job.setting.requireEmptyTarget cannot hold for a spool');
    if (config.setting.verify ?? config.onlyVerifies) assertVerifiable(steps);
    assertMirrorable(steps);
    return steps;
  }

  private async checkAndChoose(steps: Steps, isDry: boolean): Promise<void> {
    if (!this.environment.config.restart && hasHadFileChannel(steps))
      (await import('../file-channel/job/backlog.js')).refuseBacklog(steps);
    const noted = await noteOf(steps, false);
    if (noted && (await findRun(steps, noted)).record?.value.startsOver) {
      // An entry that starts again may clear rows of a later entry's unfinished run, so that one must stop it first.
      await this.withLaterRuns(assertMayStart);
      if (!isDry) await discardNote(steps);
    }
    await checkAndChooseProgress(steps, () => this.host.renew<Writer>(this.content.writer), isDry);
  }

  /** Looks at the latest run of each later entry that does not resume by itself. */
  private async withLaterRuns<T>(look: (steps: Steps, stored: StoredRun) => T | Promise<T>): Promise<T[]> {
    const { contents } = this.environment.config;
    const found: T[] = [];
    for (const content of contents.slice(contents.indexOf(this.content) + 1)) {
      const later = new JobContainer(content, this.environment);
      try {
        const steps = await later.inspect();
        if (!asksForCheckpoints(steps)) found.push(await look(steps, await findRun(steps)));
      } finally {
        await later.destroy();
      }
    }
    return found;
  }

  private async dryRun(steps: Steps): Promise<void> {
    const { isAsked } = steps.progress.plan;
    if (!steps.progress.source) await (isAsked ? steps.check(true) : this.checkAndChoose(steps, true));
    await (await import('./inspect/dry-run.js')).finishDryRun(steps);
  }

  private async handle(hook: 'preHandler' | 'postHandler'): Promise<void> {
    const { config, log, signal, trace } = this.environment;
    const spec = config[hook];
    // A watch ends by a signal, after which no step runs.
    if (!spec || (signal.aborted && trace.hasSource)) return;
    const plugin = await untilStopped(this.host.get<Lifecycle>(spec), signal);
    if (!plugin[hook])
      log
        .logger(`job-${config.id}`, 'JobContainer')
        .warn(`job.${hook} names ${spec.name}, which has no ${hook} step.`);
    await runStep(this.environment, hook, spec, () => plugin[hook]?.(config.document));
  }
}

/** A small job's time is mostly the loading of code, so it loads only the planner that it needs. */
async function plannerFor(steps: Steps): Promise<Planner> {
  if (hasFileChannel(steps.environment.config))
    return (await import('../file-channel/job/planners.js')).bufferedPlanner(steps);
  if (steps.progress.plan.isAsked && hasHadFileChannel(steps))
    (await import('../file-channel/job/backlog.js')).warnOfBacklog(steps);
  if (!steps.plugins.reader.source) return new SplitPlanner(steps);
  return new (await import('./run/source-planner.js')).SourcePlanner(steps);
}
