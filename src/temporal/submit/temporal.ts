import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  Connection,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowService,
} from '@temporalio/client';
import { DataxError, messageOf } from '../../errors.js';
import type { JobLog } from '../../log/job-log.js';
import { temporalIdentity } from '../machine.js';
import type { Order } from '../protocol.js';
import { connectionOptions, type TemporalSettings } from '../settings.js';

type Answer<Call extends 'describeWorkflowExecution' | 'getWorkflowExecutionHistory'> = Awaited<
  ReturnType<WorkflowService[Call]>
>;

export type Description = Answer<'describeWorkflowExecution'>;
export type HistoryEvent = NonNullable<
  NonNullable<Answer<'getWorkflowExecutionHistory'>['history']>['events']
>[number];

export interface Execution {
  workflowId: string;
  /** Without it, the latest. */
  runId?: string;
}

// gRPC's codes.
const NOT_FOUND = 5;
const PASSING_FAULTS = [1, 2, 4, 8, 10, 13, 14];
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
    private readonly settings: TemporalSettings,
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
  start(workflowId: string, order: Order): Promise<string | undefined> {
    const client = new Client({ connection: this.connection, ...this.scope, identity: temporalIdentity() });
    const options = {
      workflowId,
      taskQueue: this.settings.taskQueue,
      args: [order],
      workflowTaskTimeout: 5000,
    };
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

  describe(execution: Execution): Promise<Description | undefined> {
    return this.ask((service) =>
      service.describeWorkflowExecution({ ...this.scope, execution }).catch(unlessNotFound),
    );
  }

  /** With `waits`, it goes on to the end of the run, through any outage. */
  async *history(execution: Execution, waits: boolean): AsyncIterable<HistoryEvent> {
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { ...this.scope, execution, waitNewEvent: waits, nextPageToken };
      const page = await this.ask((service) => service.getWorkflowExecutionHistory(request), waits);
      yield* page.history?.events ?? [];
      ({ nextPageToken } = page);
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

  private async ask<T>(call: (service: WorkflowService) => Promise<T>, isPatient = false): Promise<T> {
    const { address } = this.settings;
    for (;;) {
      try {
        return await call(this.connection.workflowService);
      } catch (error) {
        const mayPass = isGrpcServiceError(error) && PASSING_FAULTS.includes(error.code);
        if (!(isPatient && mayPass))
          throw new DataxError('CONNECT', `Temporal at ${address} cannot be used: ${messageOf(error)}`);
        this.log
          .logger('main', 'Temporal')
          .warn(`Temporal at ${address} does not answer. The run goes on when it is back.`);
        await sleep(RETRY_MS);
      }
    }
  }
}

function unlessNotFound(error: unknown): undefined {
  if (isGrpcServiceError(error) && Number(error.code) === NOT_FOUND) return undefined;
  throw error;
}
