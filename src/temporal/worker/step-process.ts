// The entry point of the process that runs one step.

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { loadJob } from '../../config/load.js';
import { withRunDate } from '../../engine/run-date.js';
import type { JobEnvironment } from '../../engine/steps/environment.js';
import { DataxError, toFailure } from '../../errors.js';
import { PerfTrace } from '../../report/perf-trace.js';
import { createStopper } from '../../stopping.js';
import { setAttemptId } from '../../storage/owner.js';
import { makeStateFolder } from '../../storage/state-folder.js';
import { machineId } from '../machine.js';
import { isShared } from './admission.js';
import { runControlStep } from './control-step.js';
import { runGroupStep } from './group-step.js';
import { TICK_MS, type FromStep, type Outcome, type ToStep } from './messages.js';
import { Reporter } from './reporter.js';

const send = (message: FromStep): Promise<unknown> =>
  new Promise((sent) => process.send?.(message, undefined, undefined, sent));
const stopper = createStopper();
let missedTicks = 0;

// The worker decides what a signal to its process group means.
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => {});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('uncaughtException', (error) => stopper.abort(error));
process.on('message', ({ type }: ToStep) => {
  missedTicks = 0;
  if (type === 'stop') stopper.abort(new DataxError('INTERRUPTED', 'the job is stopping'));
});

const [{ assignment }] = (await once(process, 'message')) as [Extract<ToStep, { type: 'start' }>];
const reporter = new Reporter(assignment, (entry) => void send({ type: 'log', entry }));
setAttemptId(assignment.attemptId);
setInterval(() => {
  // The worker is frozen, and Temporal has given this step up.
  if (++missedTicks * TICK_MS > assignment.workerTimeoutSec * 1000) process.kill(process.pid, 'SIGKILL');
  if (missedTicks < 3) void send({ type: 'snapshot', snapshot: reporter.snapshot });
}, TICK_MS);

/** Loads the job as its submitter would have, but with this worker's environment, files and plugins. */
async function openJob(): Promise<JobEnvironment> {
  const { job, pluginFolders, shared, workerTimeoutSec, state } = assignment;
  const { machine, folder, stateFolder } = job.home;
  process.chdir(existsSync(folder) ? folder : '/');
  if (machine === machineId() || isShared(stateFolder, shared)) {
    try {
      makeStateFolder(stateFolder);
      process.env.DATAX_STATE_DIR = stateFolder;
    } catch {
      // A job that needs the submitter's state folder is refused when it is admitted.
    }
  }

  const { log } = reporter;
  const { signal } = stopper;
  const trace = new PerfTrace();
  trace.backdate(new Date(job.startedAt));
  const sent = {
    ...job.request,
    variables: new Map(job.variables),
    pluginFolders,
    config: assignment.config,
  };
  // The first step chooses the date for all.
  const request = state
    ? { ...sent, chooseMoment: () => Promise.resolve(state.run.moment) }
    : withRunDate(sent, { runs: true, resumes: true, moments: job.failedAt });
  // The first step has logged the job and its warnings.
  reporter.isMuted = state !== undefined;
  const config = await trace.time('config', () => loadJob(request, log, signal));
  reporter.isMuted = false;
  const setting = { ...config.setting, resume: true };
  const run = state?.run ?? { moment: config.date?.moment };
  return { config: { ...config, setting, workerTimeoutSec }, log, trace, signal, run };
}

async function run(): Promise<Outcome> {
  const environment = await openJob().catch((error: unknown) => {
    const { code, message } = toFailure(error);
    throw new DataxError(code, `${message} (on the worker ${assignment.snapshot.worker})`);
  });
  const { group } = assignment;
  if (!group) return { next: await runControlStep(assignment, environment, reporter) };
  await runGroupStep(group, assignment, environment, reporter);
  return {};
}

const outcome = await run().catch((error: unknown) => {
  const { code, message } = toFailure(error);
  return { failure: { code, message: reporter.log.secrets.mask(message) } };
});
await send({ type: 'snapshot', snapshot: reporter.snapshot, outcome });
await new Promise((flushed) => process.stdout.write('', flushed));
process.exit();
