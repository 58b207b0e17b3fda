// What a distributed run refuses, and where it may run.

import { isAbsolute, sep } from 'node:path';
import type { JobConfig } from '../../config/job-config.js';
import { JobContainer } from '../../engine/job-container.js';
import { DataxError } from '../../errors.js';
import type { Lifecycle } from '../../sdk/plugin/contract.js';
import { dirtyFileOf, type JobEnvironment } from '../../engine/steps/environment.js';
import type { Steps } from '../../engine/steps/steps.js';
import { stateFolder } from '../../storage/state-folder.js';
import { machineId } from '../machine.js';
import type { Assignment } from './messages.js';

export interface Admitted {
  steps: Steps;
  hasPaths: boolean;
  staysHome: boolean;
}

export function isShared(path: string, shared: string[]): boolean {
  return shared.some((folder) => (path + sep).startsWith(folder === sep ? folder : folder + sep));
}

/** Creates the plugins of one entry of `job.content` for `work`, if this worker may run it. */
export async function withAdmitted<T>(
  content: number,
  assignment: Assignment,
  environment: JobEnvironment,
  work: (admitted: Admitted) => Promise<T> | T,
): Promise<T> {
  const container = new JobContainer(environment.config.contents[content], environment);
  try {
    return await work(await admit(container, assignment, environment.config));
  } finally {
    await container.destroy();
  }
}

export async function admit(
  container: JobContainer,
  assignment: Assignment,
  { core }: JobConfig,
): Promise<Admitted> {
  if (core.transport.channel.class === 'file')
    refuse("the file channel keeps rows on one machine's disk", 'Use the memory channel');
  const steps = await container.init();
  const { staysInProcessBy } = steps.plugins.reader;
  const remedy = steps.progress.source ? 'Run the job on one machine' : 'Remove it';
  if (staysInProcessBy) refuse(`${staysInProcessBy} needs one process that outlasts all tasks`, remedy);
  if (steps.progress.source?.policy.pollMs !== undefined)
    refuse(
      'a run that watches never ends',
      'Submit it regularly without "watch", or start a standalone copy on each machine',
    );
  return checkPaths(steps, assignment);
}

/** A path means what it means to the submitter. So it must be shared, or the job stays on that machine. */
function checkPaths(steps: Steps, { job, shared, snapshot }: Assignment): Admitted {
  const { home } = job;
  const { reader, writer } = steps.plugins;
  const keepsState =
    reader.remember !== undefined ||
    steps.progress.writer.usesStateFolder ||
    !(steps.progress.writer.ledger ?? reader.source);
  const paths = [
    ...localPathsOf(reader),
    ...localPathsOf(writer),
    ...[dirtyFileOf(steps.environment)?.path ?? []].flat(),
    ...(keepsState ? [home.stateFolder] : []),
  ];
  const unshared = paths.find((path) => !isShared(path, shared));
  if (unshared && home.machine !== machineId()) {
    const what =
      unshared === home.stateFolder ? `keeps its marks in ${unshared} (DATAX_STATE_DIR)` : `uses ${unshared}`;
    refuse(
      `the job ${what} on ${home.host}, which the worker ${snapshot.worker} does not share`,
      'Start a worker where the job is submitted, or mount the folder on all machines and name it in --shared',
    );
  }
  if (keepsState && stateFolder() !== home.stateFolder)
    refuse(
      `the worker ${snapshot.worker} may not write the job's marks to ${home.stateFolder}`,
      'Set DATAX_STATE_DIR',
    );
  return { steps, hasPaths: paths.length > 0, staysHome: unshared !== undefined };
}

function localPathsOf(plugin: Lifecycle): string[] {
  const { servers = [], names = [] } = plugin.place?.() ?? {};
  return servers.every(isAbsolute) ? [...servers, ...names].filter(isAbsolute) : [];
}

function refuse(reason: string, advice: string): never {
  throw new DataxError(
    'CONFIG',
    `-mode distribute cannot run this job: ${reason}. ${advice}, or run the job standalone`,
  );
}
