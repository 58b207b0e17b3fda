import {
  Client,
  Connection,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowService,
} from '@temporalio/client';
import type { JobLog } from '../../log/job-log.js';
import { Retry } from '../../retry.js';
import { createStopper } from '../../stopping.js';
import { temporalIdentity } from '../machine.js';
import type { RunInput } from '../protocol.js';
import { cannotUse, connectionOptions, type TemporalSettings } from '../settings.js';

type Answer<Call extends 'describeWorkflowExecution' | 'getWorkflowExecutionHistory'> = Awaited<
  ReturnType<WorkflowService[Call]>
>;

export type Description = Answer<'describeWorkflowExecution'>;
export type HistoryEvent = NonNullable<
  NonNullable<Answer<'getWorkflowExecutionHistory'>['history']>['events']
>[number];

export interface Execution {
  workflowId: string;
  runId: string;
}

// gRPC's codes.
const NOT_FOUND = 5;
const TRANSIENT_CODES = [1, 2, 4, 8, 10, 13, 14];
const RETRY_MS = 500;
// A worker renews its poll every minute.
const POLL_LIFE_MS = 75_000;
const WORKFLOW_QUEUE = 1;

export function millisecondsOf(time: HistoryEvent['eventTime']): number {
  return Number(time?.seconds) * 1000 + (time?.nanos ?? 0) / 1e6;
}

/** What a submitter asks of Temporal. */
export class Temporal {
  private constructor(
    private readonly connection: Connection,
    readonly settings: TemporalSettings,
    private readonly log: JobLog,
  ) {}

  static async connect(settings: TemporalSettings, log: JobLog): Promise<Temporal> {
    const connection = Connection.lazy({ ...connectionOptions(settings), interceptors: [] });
    const temporal = new Temporal(connection, settings, log);
    await temporal.ask((service) =>
      connection.withDeadline(Date.now() + 10_000, () => service.describeNamespace(temporal.scope)),
    );
    return temporal;
  }

  /** The identities of the workers that are there, or were a moment ago. */
  async workers(): Promise<string[]> {
    const taskQueue = { name: this.settings.taskQueue };
    const { pollers } = await this.ask((service) =>
      service.describeTaskQueue({ ...this.scope, taskQueue, taskQueueType: WORKFLOW_QUEUE }),
    );
    return pollers
      .filter(({ lastAccessTime }) => Date.now() - millisecondsOf(lastAccessTime) < POLL_LIFE_MS)
      .map(({ identity }) => identity ?? '');
  }

  /** Returns the id of the run, or nothing if one is under way. */
  start(workflowId: string, input: RunInput): Promise<string | undefined> {
    const client = new Client({ connection: this.connection, ...this.scope, identity: temporalIdentity() });
    const { taskQueue } = this.settings;
    const options = { workflowId, taskQueue, args: [input], workflowTaskTimeout: 5000 };
    return this.ask(() =>
      client.workflow.start('dataxRun', options).then(
        ({ firstExecutionRunId }) => firstExecutionRunId,
        (error: unknown) => {
          if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
          throw (error as Error).cause ?? error;
        },
      ),
    );
  }

  /** Without a `runId`, it describes the latest run. */
  describe(execution: Partial<Execution>): Promise<Description | undefined> {
    return this.ask((service) =>
      service.describeWorkflowExecution({ ...this.scope, execution }).catch(unlessNotFound),
    );
  }

  /** A run's events. With `waits`, they go on to the end of the run, through any outage. */
  async *history(execution: Execution, waits: boolean): AsyncIterable<HistoryEvent> {
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { ...this.scope, execution, waitNewEvent: waits, nextPageToken };
      const page = await this.ask((service) => service.getWorkflowExecutionHistory(request), waits);
      yield* page.history?.events ?? [];
      nextPageToken = page.nextPageToken;
    } while (nextPageToken.length > 0);
  }

  async cancel(workflowExecution: Execution): Promise<void> {
    await this.ask((service) =>
      service.requestCancelWorkflowExecution({ ...this.scope, workflowExecution }).catch(unlessNotFound),
    );
  }

  async terminate(workflowExecution: Execution, reason: string): Promise<void> {
    await this.ask((service) =>
      service.terminateWorkflowExecution({ ...this.scope, workflowExecution, reason }).catch(unlessNotFound),
    );
  }

  private get scope(): { namespace: string } {
    return { namespace: this.settings.namespace };
  }

  /** With `waits`, the call is repeated through any outage. */
  private ask<T>(call: (service: WorkflowService) => Promise<T>, waits = false): Promise<T> {
    const { settings, log } = this;
    const policy = (error: unknown): number => {
      const isRetryable = isGrpcServiceError(error) && TRANSIENT_CODES.includes(error.code);
      if (!(waits && isRetryable)) throw cannotUse(settings, error);
      const message = `Temporal at ${settings.address} does not answer. The run goes on when it is back.`;
      log.logger('main', 'Temporal').warn(message);
      return RETRY_MS;
    };
    return new Retry(policy, createStopper().signal).run(() => call(this.connection.workflowService));
  }
}

function unlessNotFound(error: unknown): undefined {
  if (isGrpcServiceError(error) && Number(error.code) === NOT_FOUND) return undefined;
  throw error;
}
