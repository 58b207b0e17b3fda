import { setTimeout as sleep } from 'node:timers/promises';
import type { JobOutline } from '../../config/job-config.js';
import type { JobRequest } from '../../config/load.js';
import { DataxError, messageOf, toFailure, type Failure } from '../../errors.js';
import type { JsonObject } from '../../json.js';
import type { JobLog } from '../../log/job-log.js';
import type { Logger } from '../../log/logger.js';
import { PerfTrace } from '../../report/perf-trace.js';
import { logProgress } from '../../report/progress-line.js';
import { buildReport, type Report } from '../../report/report.js';
import { settlesWithin, StoppedBySignal, untilStopped } from '../../stopping.js';
import { VERSION } from '../../version.js';
import { homeQueueOf, machineId } from '../machine.js';
import { clusterKey } from '../packing.js';
import { noAddress, type TemporalSettings } from '../settings.js';
import { Follower } from './follower.js';
import { homeOf, identifyJob, packSubmission, readForSubmission, type JobToSubmit } from './submission.js';
import { Temporal, type Execution } from './temporal.js';
import { Unreported } from './unreported.js';

const HEARTBEATS_MS = 500;
// Temporal's status of a run.
const COMPLETED = 2;
// For a step to learn of it and wind down.
const CANCEL_MS = 5000;

interface Submitting {
  /** Keys of `core.temporal`. */
  flags: JsonObject;
  isVerbose: boolean;
}

/** Like `Engine`, but the job runs on workers. It follows the job's run, which it starts unless one is under way. */
export class RemoteEngine {
  readonly trace = new PerfTrace();
  private follower?: Follower;
  private readonly logger: Logger;

  constructor(
    private readonly log: JobLog,
    private readonly options: Submitting,
  ) {
    this.logger = log.logger('main', 'Engine');
  }

  get config(): JobOutline | undefined {
    return this.follower?.outline;
  }

  async run(request: JobRequest, signal: AbortSignal): Promise<Report> {
    try {
      const { temporal, settings, job } = await untilStopped(this.open(request, signal), signal, 0);
      const unreported = new Unreported(settings, job);
      const execution =
        (await this.findSucceeded(temporal, job, unreported)) ??
        (await this.submit(temporal, settings, job, unreported));
      const isKnown = unreported.runId === execution.runId;
      if (!isKnown) unreported.set(execution.runId);
      const failure = await this.follow(temporal, execution, settings, signal).catch((error: unknown) => {
        // The run is another's, and would be in this command's way for ever.
        if (!isKnown && toFailure(error).code === 'BUSY') unreported.clear();
        throw error;
      });
      unreported.clear();
      return this.report(failure);
    } catch (error) {
      return this.report(toFailure(error));
    }
  }

  /** Leaves the run to itself. */
  async detach(request: JobRequest, signal: AbortSignal): Promise<void> {
    const { temporal, settings, job } = await this.open(request, signal);
    await this.submit(temporal, settings, job, new Unreported(settings, job));
  }

  report(failure?: Failure): Report {
    return buildReport(this.trace, this.config, this.log, failure);
  }

  private async open(
    request: JobRequest,
    signal: AbortSignal,
  ): Promise<{ temporal: Temporal; settings: TemporalSettings; job: JobToSubmit }> {
    const { settings = noAddress(), request: read } = await readForSubmission(
      request,
      this.options.flags,
      this.log,
      signal,
    );
    const job = await identifyJob(read, settings.taskQueue);
    return { temporal: await Temporal.connect(settings, this.log), settings, job };
  }

  private async findSucceeded(
    temporal: Temporal,
    { workflowId }: JobToSubmit,
    { runId }: Unreported,
  ): Promise<Required<Execution> | undefined> {
    if (!runId) return undefined;
    const { status, execution } = (await temporal.describe({ workflowId }))?.workflowExecutionInfo ?? {};
    if (execution?.runId !== runId || Number(status) !== COMPLETED) return undefined;
    this.logger.warn(
      `The run ${workflowId} succeeded after its command had died. This is its outcome, and no new run is started.`,
    );
    return { workflowId, runId };
  }

  private async submit(
    temporal: Temporal,
    settings: TemporalSettings,
    job: JobToSubmit,
    unreported: Unreported,
  ): Promise<Required<Execution>> {
    const { taskQueue, workerTimeoutSec } = settings;
    const { workflowId } = job;
    const packed = packSubmission(job, this.trace.startedAt, this.options.isVerbose, clusterKey());
    const workers = await temporal.workers();
    const hasHomeWorker = workers.some((identity) => identity.endsWith(machineId()));
    const order = {
      version: VERSION,
      job: packed,
      workerTimeoutSec,
      homeQueue: homeQueueOf(taskQueue),
      hasHomeWorker,
    };
    const started = await temporal.start(workflowId, order);
    const runId =
      started ?? (await temporal.describe({ workflowId }))?.workflowExecutionInfo?.execution?.runId ?? '';
    if (!started && unreported.discards.length > 0 && runId !== unreported.runId)
      throw new DataxError(
        'BUSY',
        `the run ${workflowId} is under way, and ${unreported.discards[0]} must wait until it has ended`,
      );
    this.logger.info(
      started ? `Submitted the run ${workflowId}.` : `Attached to the run ${workflowId}, which is under way.`,
    );
    if (workers.length === 0)
      this.logger.warn(`No worker is on the queue ${taskQueue}. The run waits for one.`);
    return { workflowId, runId };
  }

  /** Returns how the run ended. It throws if the run may go on. */
  private async follow(
    temporal: Temporal,
    execution: Execution,
    settings: TemporalSettings,
    signal: AbortSignal,
  ): Promise<Failure | undefined> {
    const { trace, log } = this;
    const follower = (this.follower = new Follower(trace, log, clusterKey()));
    let endProgress: (() => void) | undefined;
    const readHistory = async (): Promise<void> => {
      for await (const event of temporal.history(execution, true)) {
        follower.takeEvent(event);
        endProgress ??= follower.outline && logProgress(trace, log, follower.outline);
        assertSamePaths(follower);
      }
    };
    const readHeartbeats = async (): Promise<void> => {
      for (; !follower.end; await sleep(HEARTBEATS_MS)) {
        const description = await temporal.describe(execution).catch(() => undefined);
        if (description && !follower.end) follower.takeHeartbeats(description);
      }
    };
    readHeartbeats().catch(() => {});
    const ended = readHistory();
    try {
      await untilStopped(ended, signal, 0);
      return follower.end?.failure;
    } catch (error) {
      if (!signal.aborted) throw error;
      const { code, message } = toFailure(error);
      // A terminal that closes is no wish to stop.
      if (error instanceof StoppedBySignal && error.signal === 'SIGHUP')
        throw new DataxError(code, `${message}. The run goes on`);
      await cancel(temporal, execution, follower, ended, settings).catch((cause: unknown) => {
        throw new DataxError(code, `${message}, but the run may go on: ${messageOf(cause)}`);
      });
      return follower.end && !follower.end.failure ? undefined : { code, message };
    } finally {
      endProgress?.();
    }
  }
}

/** Cancelling takes a worker. With none, or none that answers, the run is ended outright. */
async function cancel(
  temporal: Temporal,
  execution: Execution,
  follower: Follower,
  ended: Promise<void>,
  { workerTimeoutSec }: TemporalSettings,
): Promise<void> {
  await temporal.cancel(execution);
  const isAtWork = [...follower.open.values()].some(({ worker }) => worker);
  if (!(await settlesWithin(ended, CANCEL_MS + (isAtWork ? workerTimeoutSec * 1000 : 0))))
    await temporal.terminate(execution, 'no worker answered when it was cancelled');
}

function assertSamePaths({ hasPaths, submission }: Follower): void {
  const [theirs, ours] = [submission?.home, homeOf()];
  if (hasPaths && theirs && (theirs.machine !== ours.machine || theirs.folder !== ours.folder))
    throw new DataxError(
      'BUSY',
      `the same job is running with the paths of ${theirs.folder} on ${theirs.host}. Give one of them a job.name`,
    );
}
