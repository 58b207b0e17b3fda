import { fork, type ChildProcess } from 'node:child_process';
import { createInterface } from 'node:readline';
import { toFailure, type Failure } from '../../errors.js';
import { homePath } from '../../home.js';
import { JobLog } from '../../log/job-log.js';
import type { LogSink } from '../../log/logger.js';
import { PerfTrace } from '../../report/perf-trace.js';
import { buildReport } from '../../report/report.js';
import type { Counts } from '../../report/task-stats.js';
import { settlesWithin, STOP_GRACE_MS, StoppedBySignal } from '../../stopping.js';
import { exitedEarly } from '../outcome.js';
import type { Assignment, FromRunner, JobEnd, LoadedJob, ToRunner } from './messages.js';

// This wait is longer than the grace periods of an orderly stop together.
const KILL_AFTER_MS = 10_000;
// A program that a plugin has started may keep the runner's stderr open.
const LAST_OUTPUT_MS = 500;
// V8 lets a process grow with its age, even if it keeps nothing.
const MOST_JOBS = 250;
const OUT_OF_MEMORY = /^FATAL ERROR: .*out of memory/;

/** How the command follows one job. */
export interface Follower {
  log: LogSink;
  /** Gets each line that the job's process writes to stderr. */
  onStderr(line: string): void;
  /** Resolves to whether the job may begin. */
  admit(loaded: LoadedJob): Promise<boolean>;
}

/** The job that a runner has, or had last. */
interface Turn {
  follower: Follower;
  isRemote: boolean;
  onEnd: (end: JobEnd & { isReusable: boolean }) => void;
  counts?: Counts;
  stopReason?: Failure;
  killTimer?: NodeJS.Timeout;
}

/** A process that runs one job at a time. Whatever a job does to it, the command goes on. */
export class Runner {
  /** False once the process has ended, or is ending. */
  isUsable = true;
  private readonly child: ChildProcess;
  /** Resolves when the process has ended, to what that means for a job that it had not finished. */
  private readonly gone: Promise<Failure>;
  private turn?: Turn;
  private onGone?: (failure: Failure) => void;
  private isOutOfMemory = false;
  private jobCount = 0;

  constructor() {
    const child = (this.child = fork(homePath('dist/runner.js'), {
      stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
      serialization: 'advanced',
    }));
    child.on('message', (message: FromRunner | null) => this.take(message));
    if (child.stderr)
      createInterface(child.stderr).on('line', (line) => {
        this.isOutOfMemory ||= OUT_OF_MEMORY.test(line);
        this.turn?.follower.onStderr(line);
      });
    const closed = new Promise((resolve) => child.once('close', resolve));
    this.gone = new Promise((resolve) => {
      child.on('error', (error) => resolve(toFailure(error)));
      child.once('exit', (_, signal) => {
        this.isUsable = false;
        void settlesWithin(closed, LAST_OUTPUT_MS).then(() => resolve(this.explainEnd(signal)));
      });
    });
    void this.gone.then((failure) => this.onGone?.(failure));
  }

  /** The counts of the running job, as it last told them. */
  get counts(): Counts | undefined {
    return this.turn?.counts;
  }

  /** Resolves once the job has ended, and all that it held is free. */
  async run(assignment: Assignment, follower: Follower): Promise<JobEnd> {
    const trace = new PerfTrace();
    const { isReusable, ...end } = await new Promise<Parameters<Turn['onEnd']>[0]>((onEnd) => {
      this.turn = { follower, isRemote: assignment.flags.mode === 'distribute', onEnd };
      this.onGone = (failure) => {
        const report = { ...buildReport(trace, undefined, new JobLog(() => {}), failure), ...this.counts };
        onEnd({ report, isReusable: false });
      };
      this.send({ type: 'run', ...assignment });
    });
    clearTimeout(this.turn?.killTimer);
    if (++this.jobCount >= MOST_JOBS || !isReusable) await this.close();
    return end;
  }

  /** Stops the job, by force if it does not stop. */
  stop(reason: Failure | NodeJS.Signals): void {
    const { turn } = this;
    if (!turn || turn.stopReason) return;
    turn.stopReason = typeof reason === 'string' ? toFailure(new StoppedBySignal(reason)) : reason;
    this.send({ type: 'stop', reason });
    // A distributed job runs no plugin here, and may take longer to cancel.
    if (!turn.isRemote) turn.killTimer = setTimeout(() => this.kill(), KILL_AFTER_MS);
  }

  kill(): void {
    this.child.kill('SIGKILL');
  }

  async close(): Promise<void> {
    this.isUsable = false;
    this.send({ type: 'close' });
    if (await settlesWithin(this.gone, STOP_GRACE_MS)) return;
    this.kill();
    await settlesWithin(this.gone, STOP_GRACE_MS);
  }

  /** A plugin may send messages of its own, which are ignored. */
  private take(message: FromRunner | null): void {
    const { turn } = this;
    if (!turn || !message) return;
    if (message.type === 'log') turn.follower.log(message.entry);
    else if (message.type === 'progress') turn.counts = message.counts;
    else if (message.type === 'ended') turn.onEnd(message);
    else if (message.type === 'print')
      process.stdout.write(message.chunk, (error) => this.send({ type: 'printed', error: error?.message }));
    else if (message.type === 'loaded')
      void turn.follower.admit(message).then((isAdmitted) => this.send({ type: 'admit', isAdmitted }));
  }

  /** A message to a process that has died is lost, and `gone` tells of that. */
  private send(message: ToRunner): void {
    if (this.child.connected) this.child.send(message, () => {});
  }

  private explainEnd(signal: NodeJS.Signals | null): Failure {
    const reason = this.turn?.stopReason;
    if (reason && this.child.killed)
      return { code: reason.code, message: `${reason.message}, and was killed because it did not stop` };
    if (reason) return reason;
    if (this.isOutOfMemory) return { code: 'INTERNAL', message: 'the job ran out of memory' };
    if (!signal) return toFailure(exitedEarly());
    const guess = signal === 'SIGKILL' ? ', perhaps because memory ran out' : '';
    return { code: 'INTERRUPTED', message: `the job's process was ended by ${signal}${guess}` };
  }
}
