import { ApplicationFailure, Context } from '@temporalio/activity';
import { defaultPayloadConverter } from '@temporalio/client';
import type { NativeConnection } from '@temporalio/worker';
import { messageOf, type Failure } from '../../errors.js';
import { hashOf } from '../../hash.js';
import type { JobLog } from '../../log/job-log.js';
import type { Level } from '../../log/logger.js';
import type { AttemptId } from '../../storage/attempt-id.js';
import { describeProcess } from '../../storage/owner.js';
import { pack, unpack } from '../packing.js';
import type { Order, Packed, Snapshot, StepResult, Submission } from '../protocol.js';
import { runInChild } from './child.js';
import type { FreeChannels } from './free-channels.js';
import type { Assignment, Outcome, WorkerOptions } from './messages.js';

const HEARTBEAT_MS = 500;

/** One attempt at one activity. */
export class Step {
  snapshot: Snapshot;
  readonly earlierWorker?: string;
  readonly name: string;
  private readonly context = Context.current();
  private readonly job: Submission;

  constructor(
    private readonly order: Order,
    private readonly key: Buffer | undefined,
    private readonly options: WorkerOptions,
    private readonly log: JobLog,
  ) {
    const { activityType, activityId } = this.context.info;
    const heartbeat = this.context.info.heartbeatDetails as Packed<Snapshot> | undefined;
    this.job = unpack(order.job, key);
    const earlier = heartbeat ? unpack(heartbeat, key) : undefined;
    this.earlierWorker = earlier?.worker;
    this.snapshot = { events: [], tasks: [], mishaps: 0, ...earlier, worker: describeProcess() };
    this.name = `${activityType === 'group' ? activityId : `the ${activityType} step`} on the worker ${describeProcess()}`;
  }

  attemptId(round: number, group: number): AttemptId {
    const { workflowExecution, attempt } = this.context.info;
    return { run: hashOf(workflowExecution?.runId, 8), round, group, attempt };
  }

  pack<T>(value: T): Packed<T> {
    return pack(value, this.key);
  }

  note(level: Level, message: string): void {
    this.snapshot.events.push({ type: 'log', entry: { level, thread: 'main', logger: 'Worker', message } });
  }

  /** Temporal has this heartbeat before the step begins. It is refused if the step has been given to another. */
  async announce({ workflowService }: NativeConnection): Promise<void> {
    const { taskToken, namespace } = this.context.info;
    const details = { payloads: [defaultPayloadConverter.toPayload(this.pack(this.snapshot))] };
    await workflowService
      .recordActivityTaskHeartbeat({ namespace, taskToken, details })
      .catch((error: unknown) => {
        throw ApplicationFailure.retryable(`it has not begun: ${messageOf(error)}`, 'NOT_BEGUN');
      });
  }

  beat(): void {
    this.context.heartbeat(this.pack(this.snapshot));
  }

  /** A group waits for one of `channels`, and stops when its worker does. A control step finishes first. */
  async run(
    part: Pick<Assignment, 'attemptId' | 'standing' | 'group' | 'last'>,
    channels?: FreeChannels,
  ): Promise<Outcome | string> {
    const { context, job, log, options } = this;
    const { workflowExecution, activityId } = context.info;
    const thread = `${workflowExecution?.workflowId} ${activityId}`;
    const stopper = new AbortController();
    const stop = (): unknown => (channels || !context.cancellationDetails?.workerShutdown) && stopper.abort();
    context.cancelled.catch(stop);
    this.beat();
    const heartbeats = setInterval(() => this.beat(), HEARTBEAT_MS);
    const release = await channels?.take(stopper.signal);
    try {
      if (stopper.signal.aborted) return 'it was stopped before it began';
      log.exact('info', thread, 'Worker', 'The step begins.');
      const { workerTimeoutSec } = this.order;
      const ended = await runInChild(
        { ...part, ...options, job, workerTimeoutSec, snapshot: this.snapshot },
        {
          log: ({ level, logger, message }) => log.exact(level, thread, logger, message),
          onSnapshot: (snapshot) => (this.snapshot = snapshot),
          signal: stopper.signal,
        },
      );
      const problem = typeof ended === 'string' ? ended : ended.failure?.message;
      log.exact(
        problem ? 'warn' : 'info',
        thread,
        'Worker',
        problem ? `The step failed: ${problem}` : 'The step is done.',
      );
      return ended;
    } finally {
      release?.();
      clearInterval(heartbeats);
    }
  }

  result(failure?: Failure): StepResult {
    return { snapshot: this.pack(this.snapshot), failure: failure && this.pack(failure) };
  }
}
