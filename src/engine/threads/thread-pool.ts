import { availableParallelism } from 'node:os';
import type { Worker } from 'node:worker_threads';
import { DataxError, toFailure, type Failure } from '../../errors.js';
import { writeFailure } from '../../storage/write-to-stream.js';
import { settlesWithin, STOP_GRACE_MS, untilStopped } from '../../stopping.js';
import type { GroupEvent, GroupPlan, TransferPlan } from '../task/plan.js';
import type { SpareThreads } from './spare-threads.js';

/** A thread's first group comes with the plan. */
export type ToWorker =
  { type: 'run'; group: GroupPlan; plan?: TransferPlan } | { type: 'drain' | 'abort' | 'close' };

export type FromWorker = GroupEvent | { type: 'ended'; groupId: number; failure?: Failure };

/** Runs groups on worker threads, at most one thread per core. */
export class ThreadPool {
  private readonly threads: GroupThread[] = [];

  constructor(
    private readonly spare: SpareThreads,
    private readonly plan: TransferPlan,
    private readonly emit: (event: GroupEvent) => void,
    private readonly signal: AbortSignal,
    private readonly draining: AbortSignal,
  ) {}

  /** Resolves when every task of the group has succeeded or drained. */
  run(group: GroupPlan): Promise<void> {
    const { plan, emit, signal, draining } = this;
    const thread = (this.threads[group.id % availableParallelism()] ??= new GroupThread(
      this.spare.take(),
      plan,
      emit,
      signal,
      draining,
    ));
    return thread.run(group);
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.threads).map((thread) => thread.close()));
  }
}

class GroupThread {
  private readonly exited: Promise<unknown>;
  private readonly printed: Promise<Failure | undefined>;
  private readonly running = new Map<number, (failure?: Failure) => void>();

  constructor(
    private readonly worker: Worker,
    private unsentPlan: TransferPlan | undefined,
    emit: (event: GroupEvent) => void,
    private readonly signal: AbortSignal,
    draining: AbortSignal,
  ) {
    this.printed = this.forwardStdout();
    this.worker.on('message', (message: FromWorker) => {
      if (message.type === 'ended') this.running.get(message.groupId)?.(message.failure);
      else emit(message);
    });
    this.worker.on('error', (error) => this.failAll(toFailure(error)));
    this.exited = new Promise((resolve) => this.worker.once('exit', resolve)).then((code) =>
      this.failAll({ code: 'INTERNAL', message: `a worker thread ended early, with code ${String(code)}` }),
    );
    signal.addEventListener('abort', () => this.send({ type: 'abort' }));
    draining.addEventListener('abort', () => this.send({ type: 'drain' }));
  }

  run(group: GroupPlan): Promise<void> {
    return new Promise((resolve, reject) => {
      this.running.set(group.id, (failure) =>
        failure ? reject(new DataxError(failure.code, failure.message)) : resolve(),
      );
      this.send({ type: 'run', group, plan: this.unsentPlan });
      this.unsentPlan = undefined;
    });
  }

  async close(): Promise<void> {
    this.send({ type: 'close' });
    if (!(await settlesWithin(this.exited, STOP_GRACE_MS))) void this.worker.terminate();
    if (this.signal.aborted) return;
    const failure = await untilStopped(this.printed, this.signal, 0);
    if (failure) throw new DataxError(failure.code, failure.message);
  }

  /** Node's own forwarding stalls the thread for ever on a closed pipe, and cannot say when it is done. */
  private async forwardStdout(): Promise<Failure | undefined> {
    let failure: Failure | undefined;
    for await (const chunk of this.worker.stdout) {
      const error = await new Promise<Error | null | undefined>((written) =>
        process.stdout.write(chunk as Buffer, written),
      );
      if (error) this.failAll((failure ??= toFailure(writeFailure(process.stdout, 'stdout', error))));
    }
    return failure;
  }

  private send(message: ToWorker): void {
    this.worker.postMessage(message);
  }

  private failAll(failure: Failure): void {
    for (const end of this.running.values()) end(failure);
  }
}
