import type { Command } from 'commander';
import type { JobRequest } from '../../config/load.js';
import { withRunDate } from '../../engine/run-date.js';
import { messageOf } from '../../errors.js';
import { JobLog } from '../../log/job-log.js';
import { printable } from '../../log/printable.js';
import { createStopper } from '../../stopping.js';
import * as shared from '../flags.js';
import { print } from '../output.js';
import { forEachContent, masked } from '../with-job.js';

export function define(command: Command): void {
  command.description("show a job's unfinished run, waiting files, marks and backlog");
  shared.addTemporalFlags(shared.addJobFlags(command));
}

export async function execute(flags: shared.JobFlags & shared.TemporalFlags, words: string[]): Promise<void> {
  const log = new JobLog(() => {});
  const keys = shared.temporalKeysOf(flags);
  const { identifyJob, readForSubmission } = await import('../../temporal/submit/submission.js');
  // A job can be read only once if it is a pipe, so this request holds its text.
  const { settings, request } = await masked(log, () =>
    readForSubmission(shared.requestOf(flags, words), keys, log, createStopper().signal),
  );
  // Here the job's names are looked up as in a standalone run.
  const local = { ...request, files: { ...request.files, connections: undefined } };
  if (!settings) return showLocal(local);
  const askTemporal = async (): Promise<string[]> => {
    (await import('../../temporal/settings.js')).checkInstalled('the status of a distributed run', [
      'client',
    ]);
    const { workflowId } = await identifyJob(request, settings.taskQueue);
    return (await import('../../temporal/submit/status.js')).runStatus(settings, workflowId);
  };
  const lines = await askTemporal().catch((error: unknown) => {
    // An address in core.json must not keep a standalone job's status from being shown.
    if (keys.address) throw log.maskError(error);
    return [`Distributed runs are not known: ${log.secrets.mask(messageOf(error))}`];
  });
  print(lines.map(printable));
  // Only the workers need to reach the job's source and target.
  await showLocal(local).catch((error) => print([`The rest is not known here: ${messageOf(error)}`]));
}

async function showLocal(request: JobRequest): Promise<void> {
  const { markStatus, statusOf } = await import('../../engine/inspect/status.js');
  const { channelStatus } = await import('../../file-channel/job/backlog.js');
  await forEachContent(withRunDate(request, { runs: false }), async ({ container, show }) => {
    const steps = await container.inspect();
    const local = [...(await markStatus(steps)), ...channelStatus(steps)];
    show(local);
    // A backlog is of most interest while one side is down.
    const unknown = (error: unknown): string[] => {
      if (local.length === 0) throw error;
      return [`The rest is not known: ${messageOf(error)}`];
    };
    show(await statusOf(steps).catch(unknown));
  });
}
