import { setImmediate as nextTurn } from 'node:timers/promises';
import type { JobRequest } from '../../config/load.js';
import type { Failure } from '../../errors.js';
import type { JobResult } from '../../report/fleet-report.js';
import { createStopper } from '../../stopping.js';
import type { Logging } from '../logging.js';
import { printOutcome } from '../outcome.js';
import { warnOnStderr } from '../output.js';
import type { RunJobFlags } from '../run-job.js';
import { sleepLong, timeoutFailure } from '../timeout.js';
import { Journal, type JournalEntry } from './journal.js';
import type { JobEnd, LoadedJob } from './messages.js';
import { Runner } from './runner.js';
import { Turns } from './turns.js';

export interface FleetFlags extends RunJobFlags {
  parallel?: number;
  keepGoing?: boolean;
}

export interface FleetJob extends JobResult {
  request: JobRequest;
  /** What an unfinished command has left of this job. */
  earlier?: JournalEntry;
}

/** Gives jobs to runners in their order, and notes in each job how it has ended. */
export class Fleet {
  readonly running = new Map<FleetJob, Runner>();
  readonly journal = new Journal((message) => this.tell('warn', message));
  /** Set when no further job may start. */
  private isHalted = false;
  private readonly turns = new Turns();
  /** Jobs that met a lock which another of these jobs may have held. */
  private readonly postponed: FleetJob[] = [];

  constructor(
    readonly jobs: FleetJob[],
    private readonly flags: FleetFlags,
    private readonly logging: Logging,
  ) {}

  /** Fails with BUSY if the command that is to be resumed is still running. */
  async open(): Promise<void> {
    const entries = await this.journal.open(this.jobs.map(({ request }) => request));
    for (const [index, job] of this.jobs.entries()) job.earlier = entries[index];
  }

  async run(): Promise<void> {
    const { jobs, journal } = this;
    const moment = jobs.find(({ earlier }) => earlier?.succeeded)?.earlier?.now;
    if (moment !== undefined)
      this.tell(
        'warn',
        `Resuming the command of ${new Date(moment).toISOString()}. Jobs that succeeded then are skipped.`,
      );

    const queue = jobs.values();
    const slots = Math.min(this.flags.parallel ?? 1, jobs.length);
    await Promise.all(Array.from({ length: slots }, () => this.work(queue, slots > 1)));
    await this.work(this.postponed, false);
    if (jobs.every(({ status }) => status === 'succeeded' || status === 'skipped'))
      for (const { request } of jobs) journal.remove(request);
  }

  stop(signal: NodeJS.Signals): void {
    this.isHalted = true;
    for (const runner of this.running.values()) runner.stop(signal);
  }

  kill(): void {
    for (const runner of this.running.values()) runner.kill();
  }

  private async work(queue: Iterable<FleetJob>, hasRivals: boolean): Promise<void> {
    let runner: Runner | undefined;
    const attempt = (job: FleetJob, request: JobRequest): Promise<JobEnd | undefined> => {
      if (!runner?.isUsable) runner = new Runner();
      this.running.set(job, runner);
      return this.attempt(job, request, runner).finally(() => this.running.delete(job));
    };
    for (const job of queue) {
      if (this.isHalted) break;
      let end = await attempt(job, asBegun(job));
      // Only a job that has left an unfinished run needs --resume itself. Some writers would refuse it.
      if (job.request.unfinished === 'resume' && asksForResume(refusalOf(end)))
        end = await attempt(job, { ...job.request, now: job.earlier?.now });
      if (hasRivals && refusalOf(end)?.code === 'BUSY') {
        this.tell('info', 'Another job may hold its lock, so this one runs after the others.', job.file);
        this.postponed.push(job);
      } else if (end) this.conclude(job, end);
    }
    await runner?.close();
  }

  /** Returns nothing if the job was skipped, or the command halted before its turn. */
  private async attempt(job: FleetJob, request: JobRequest, runner: Runner): Promise<JobEnd | undefined> {
    const { flags, logging, journal } = this;
    const { file, earlier = {} } = job;
    let cancelTimeout = this.limit(runner);
    let isPassedOver = false;

    const admit = async ({ fingerprint, files }: LoadedJob): Promise<boolean> => {
      // The wait for its turn does not count against a job's time.
      cancelTimeout();
      if (earlier.succeeded?.fingerprint === fingerprint) {
        job.status = 'skipped';
        job.succeededAt = earlier.succeeded.at;
      } else if (files.length > 0) {
        await this.turns.take(files, ended);
        // The job before may have failed, which halts the command only once it is concluded.
        await nextTurn();
      }
      isPassedOver = job.status === 'skipped' || this.isHalted || !runner.isUsable;
      if (!isPassedOver) cancelTimeout = this.limit(runner);
      return !isPassedOver;
    };
    const ended = runner.run(
      { request, flags, attemptedAt: earlier.startedAt, hasJournal: journal.isSound },
      {
        admit,
        log: (entry) => logging.output({ ...entry, job: file }),
        onStderr: (line) => void (line.trim() && warnOnStderr(`${file}: ${line}`)),
      },
    );
    const end = await ended;
    cancelTimeout();
    return isPassedOver ? undefined : end;
  }

  private conclude(job: FleetJob, { report, zone }: JobEnd): void {
    const { flags, logging } = this;
    printOutcome(report, logging, {
      summary: flags.summary,
      asDatax: job.request.asDatax,
      zone,
      job: job.file,
    });
    job.status = report.status;
    if (!report.error && !report.dryRun) job.succeededAt = new Date().toISOString();
    // Only --report needs the lists, which may be long.
    job.report =
      flags.report === undefined ? { ...report, tasks: [], warnings: [], dirtySamples: [] } : report;
    if (report.error && !flags.keepGoing) this.isHalted = true;
  }

  /** Stops the runner's job when its time is up. Returns the function that calls that off. */
  private limit(runner: Runner): () => void {
    const { timeout } = this.flags;
    if (!timeout) return () => {};
    const canceller = createStopper();
    sleepLong(timeout.milliseconds, canceller.signal).then(
      () => runner.stop(timeoutFailure(timeout)),
      () => {},
    );
    return () => canceller.abort();
  }

  private tell(level: 'info' | 'warn', message: string, job?: string): void {
    this.logging.output({ level, job, thread: 'main', logger: 'Engine', message });
  }
}

/** The job as the command would have run it that began it, which is this one unless another is being resumed. */
function asBegun({ request, earlier }: FleetJob): JobRequest {
  const { now, startedAt, unfinished, resetsMark } = earlier ?? {};
  // --restart and --reset-mark have had their effect on a job that has begun.
  if (startedAt && unfinished === 'restart') return { ...request, now, unfinished: undefined };
  return { ...request, now, unfinished, resetsMark };
}

/** Other refusals are for the user to read. One of them is told only once, and a second attempt would repeat `postSql`. */
function asksForResume(refusal?: Failure): boolean {
  return refusal?.code === 'STATE' && refusal.message.includes('--resume');
}

/** The error of a job that has failed before any of its tasks began. */
function refusalOf(end?: JobEnd): Failure | undefined {
  return (end?.report.tasks.length === 0 && end.report.error) || undefined;
}
