// The entry point of a process that runs one job after another for `datax run`.

import { Worker } from 'node:worker_threads';
import type { JobConfig } from '../../config/job-config.js';
import type { Tree } from '../../config/tree.js';
import { Engine } from '../../engine/engine.js';
import { DataxError, toFailure, type Failure } from '../../errors.js';
import { hashOf } from '../../hash.js';
import { JobLog } from '../../log/job-log.js';
import { jobZoneOf } from '../../record/time/time-zone.js';
import { countsOf, type Report } from '../../report/report.js';
import { createStopper, STOP_SIGNALS, StoppedBySignal, untilStopped } from '../../stopping.js';
import type { RemoteEngine } from '../../temporal/submit/remote-engine.js';
import { exitedEarly } from '../outcome.js';
import { descriptorsOf } from '../standard-streams.js';
import { Journal, type JournalEntry } from './journal.js';
import type { Assignment, FromRunner, ToRunner } from './messages.js';
import { isClean, runsForeignCode } from './reuse.js';
import { sqliteFilesOf, type FileUse } from './turns.js';

const PROGRESS_MS = 250;
// A thread runs this, since a job that keeps the main thread busy must not outlive a command that was killed.
const ORPHAN_GUARD = `
  const parent = require('node:worker_threads').workerData;
  setInterval(() => process.ppid !== parent && process.kill(process.pid, 'SIGKILL'), 100);`;

type Callback = (error?: Error) => void;

const send = (message: FromRunner): Promise<unknown> =>
  new Promise((sent) => process.send?.(message, undefined, undefined, sent));
/** The callbacks of the writes to stdout that the command has not confirmed. */
const printing: (Callback | undefined)[] = [];
let current: RunningJob | undefined;

class RunningJob {
  readonly stopper = createStopper();
  onAdmit?: (isAdmitted: boolean) => void;
  private readonly log: JobLog;
  private engine: Engine | RemoteEngine;
  /** No plugin has run, so even a failure leaves the process as it was. */
  private isUntouched = true;
  private isForeign = false;
  private usesSqlite = false;
  private fingerprint = '';
  private hasNotedStart = false;

  constructor(private readonly assignment: Assignment) {
    const { flags, attemptedAt } = assignment;
    this.log = new JobLog((entry) => {
      if (entry.level !== 'debug' || flags.loglevel === 'debug') void send({ type: 'log', entry });
    });
    this.engine = new Engine(this.log, {
      attemptedAt,
      onLoaded: (config) => this.onLoaded(config),
      onOpened: () => this.noteStart(),
    });
  }

  async run(): Promise<void> {
    const tell = (): unknown => send({ type: 'progress', counts: countsOf(this.engine.trace.totals) });
    const timer = setInterval(tell, PROGRESS_MS);
    const report = await this.start().catch((error: unknown) => this.engine.report(toFailure(error)));
    if (!report.error && !report.dryRun)
      this.note({ succeeded: { at: new Date().toISOString(), fingerprint: this.fingerprint } });
    clearInterval(timer);
    const mayBeClean = this.isUntouched || (!report.error && !this.isForeign);
    const isReusable = mayBeClean && (await isClean(this.usesSqlite)) && !this.stopper.signal.aborted;
    await this.end(report, isReusable);
    if (!isReusable) process.exit();
  }

  /** For a process that is exiting. */
  endEarly(): void {
    this.stopper.abort(exitedEarly());
    void this.end(this.engine.report(toFailure(this.stopper.signal.reason)), false);
  }

  private async start(): Promise<Report> {
    const { request, flags } = this.assignment;
    const { signal } = this.stopper;
    // A restart has begun only once it has had its effect. Until then, --resume must ask for it again.
    if (request.unfinished !== 'restart') this.noteStart();
    if (flags.mode !== 'distribute') return this.engine.run({ ...request, onParsed: refuseStreams }, signal);
    await this.admit([]);
    this.noteStart();
    this.engine = await (await import('../run-job.js')).remoteEngine(this.log, flags);
    return this.engine.run(request, signal);
  }

  private async onLoaded(config: JobConfig): Promise<void> {
    this.isForeign = runsForeignCode(config);
    const plugins = config.contents.flatMap(({ reader, writer, transformers }) => [
      reader,
      writer,
      ...transformers,
    ]);
    this.fingerprint = hashOf([process.cwd(), plugins.map(({ identityOptions }) => identityOptions.values)]);
    if (this.isUntouched) await this.admit(sqliteFilesOf(config));
  }

  private async admit(files: FileUse[]): Promise<void> {
    const answer = new Promise<boolean>((resolve) => (this.onAdmit = resolve));
    void send({ type: 'loaded', fingerprint: this.fingerprint, files });
    if (!(await untilStopped(answer, this.stopper.signal, 0)))
      throw new DataxError('INTERRUPTED', 'the job is not to run');
    this.isUntouched = false;
    this.usesSqlite = files.length > 0;
  }

  private noteStart(): void {
    if (this.assignment.attemptedAt || this.hasNotedStart) return;
    this.hasNotedStart = true;
    this.note({ startedAt: this.engine.trace.startedAt.toISOString() });
  }

  private note(change: JournalEntry): void {
    const { hasJournal, request } = this.assignment;
    if (hasJournal)
      new Journal((message) => this.log.logger('main', 'Engine').warn(message)).add(request, change);
  }

  private end(report: Report, isReusable: boolean): Promise<unknown> {
    const { config } = this.engine;
    current = undefined;
    return send({ type: 'ended', report, zone: config && jobZoneOf(config.column), isReusable });
  }
}

/** This process has descriptors of its own under the command's numbers. */
function refuseStreams(job: Tree): void {
  if ([...descriptorsOf(job, 'reader'), ...descriptorsOf(job, 'writer')].length > 0)
    throw new DataxError(
      'CONFIG',
      'a job whose path is "-" or a descriptor such as /dev/fd/3 needs that stream to itself, so run it alone',
    );
}

function stop(reason: Failure | NodeJS.Signals): void {
  current?.stopper.abort(
    typeof reason === 'string' ? new StoppedBySignal(reason) : new DataxError(reason.code, reason.message),
  );
}

// The command prints for all jobs, so that their lines stay whole and keep their place in the log.
process.stdout.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
  printing.push(rest.find((argument): argument is Callback => typeof argument === 'function'));
  void send({ type: 'print', chunk });
  return true;
};
process.on('message', (message: ToRunner) => {
  if (message.type === 'run') void (current = new RunningJob(message)).run();
  else if (message.type === 'admit') current?.onAdmit?.(message.isAdmitted);
  else if (message.type === 'stop') stop(message.reason);
  else if (message.type === 'close') process.exit();
  else printing.shift()?.(message.error === undefined ? undefined : new Error(message.error));
});
for (const name of STOP_SIGNALS) process.on(name, () => stop(name));
process.on('uncaughtException', (error) => (current ? current.stopper.abort(error) : process.exit(1)));
process.on('exit', () => current?.endEarly());
process.on('disconnect', () => (current ? process.kill(process.pid, 'SIGKILL') : process.exit()));
new Worker(ORPHAN_GUARD, { eval: true, workerData: process.ppid, execArgv: [] }).unref();
