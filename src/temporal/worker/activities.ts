import { ApplicationFailure, Context } from '@temporalio/activity';
import type { NativeConnection } from '@temporalio/worker';
import { toFailure, type Failure } from '../../errors.js';
import type { JobLog } from '../../log/job-log.js';
import { totalOf } from '../../report/task-stats.js';
import { describeProcess } from '../../storage/owner.js';
import { VERSION } from '../../version.js';
import { isEncrypted, unpack } from '../packing.js';
import type { ControlInput, GroupInput, Order, Round, StepResult } from '../protocol.js';
import { FreeChannels } from './free-channels.js';
import type { WorkerOptions } from './messages.js';
import { Step } from './step.js';

const MOST_MISHAPS = 3;
// Temporal takes 2 MB in one result, and 50 MB in a history.
const MOST_PLAN_BYTES = 1_800_000;
const MOST_ROUND_BYTES = 20_000_000;

/** Temporal's side of a step: its payloads, heartbeats, cancellation and further attempts. */
export class Activities {
  private readonly channels: FreeChannels;

  constructor(
    private readonly options: WorkerOptions,
    private readonly key: Buffer | undefined,
    private readonly connection: NativeConnection,
    private readonly log: JobLog,
  ) {
    this.channels = new FreeChannels(options.channels);
  }

  readonly control = async (input: ControlInput): Promise<StepResult> => {
    const step = this.accept(input);
    const { last } = input;
    await step.announce(this.connection);
    const ended = await step.run({
      attemptId: step.attemptId(input.round, 0),
      standing: last && unpack(last.standing, this.key),
      last: last && { ...last, totals: last.totals.map((totals) => unpack(totals, this.key)) },
    });
    if (typeof ended === 'string')
      return step.result({ code: 'INTERNAL', message: `${step.name} failed: ${ended}` });
    if (!ended.next) return step.result(ended.failure);
    const { standing, groups } = ended.next;
    const next = {
      ...ended.next,
      standing: step.pack(standing),
      groups: groups.map((group) => step.pack(group)),
    };
    const failure = oversized(next, input);
    return failure ? step.result(failure) : { ...step.result(), next };
  };

  readonly group = async (input: GroupInput): Promise<StepResult> => {
    const step = this.accept(input);
    const { info, cancellationSignal } = Context.current();
    const group = unpack(input.group, this.key);
    if (info.attempt > 1 && step.earlierWorker)
      step.note(
        'warn',
        `Task group ${group.id} goes on at the worker ${describeProcess()}, after ${step.earlierWorker}.`,
      );
    const assignment = {
      attemptId: step.attemptId(input.round, group.id + 1),
      standing: unpack(input.standing, this.key),
      group,
    };
    const ended = await step.run(assignment, this.channels);
    const failure: Failure | undefined =
      typeof ended === 'string'
        ? { code: 'INTERNAL', message: `${step.name} failed: ${ended}` }
        : ended.failure;
    const isLeaving = cancellationSignal.aborted && !Context.current().cancellationDetails?.cancelRequested;
    // A process of an earlier run may wake up and fence this one off.
    const isMishap = !cancellationSignal.aborted && (typeof ended === 'string' || failure?.code === 'BUSY');
    if (failure && (isLeaving || (isMishap && ++step.snapshot.mishaps < MOST_MISHAPS))) {
      step.beat();
      throw ApplicationFailure.retryable(
        isLeaving ? 'its worker is stopping' : 'it was cut off',
        failure.code,
      );
    }
    return {
      ...step.result(failure),
      totals: step.pack(totalOf(step.snapshot.tasks)),
      hadTakeover: info.attempt > 1,
    };
  };

  /** A worker that cannot read the order says so before it does anything. */
  private accept(order: Order): Step {
    const worker = `the worker ${describeProcess()}`;
    if (order.version !== VERSION) {
      const problem = `${worker} runs datax-ts ${VERSION}, and the job was submitted with ${order.version}`;
      throw ApplicationFailure.nonRetryable(`${problem}. Use one version on a task queue`, 'CONFIG');
    }
    try {
      return new Step(order, isEncrypted(order.job) ? this.key : undefined, this.options, this.log);
    } catch (error) {
      const { code, message } = toFailure(error);
      throw ApplicationFailure.nonRetryable(`on ${worker}, ${message}`, code);
    }
  }
}

function oversized({ groups }: Round, { job }: Order): Failure | undefined {
  const planBytes = groups.reduce((sum, { length }) => sum + length, 0);
  if (planBytes <= MOST_PLAN_BYTES && planBytes + groups.length * job.length <= MOST_ROUND_BYTES)
    return undefined;
  const problem = `the ${groups.length} task groups take ${planBytes} bytes, and each gets the job's ${job.length}`;
  return {
    code: 'CONFIG',
    message: `${problem}, which is too much for Temporal. Make fewer splits, or divide the job`,
  };
}
