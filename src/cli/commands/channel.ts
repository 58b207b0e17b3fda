import { Argument, type Command } from 'commander';
import { withRunDate } from '../../engine/run-date.js';
import { addJobFlags, requestOf, type JobFlags } from '../flags.js';
import { forEachContent } from '../with-job.js';

export function define(command: Command): void {
  command
    .description("check, repair or export the backlog in a job's file channel")
    .addArgument(new Argument('<ACTION>').choices(['verify', 'repair', 'export']));
  addJobFlags(command);
}

export async function execute(flags: JobFlags, [action, ...words]: string[]): Promise<number> {
  const { pipeline } = await import('node:stream/promises');
  const { exportBacklog } = await import('../../file-channel/job/export.js');
  const { examineChannel } = await import('../../file-channel/job/maintenance.js');
  let status = 0;
  const request = withRunDate(requestOf(flags, words), { runs: false });
  await forEachContent(request, async ({ container, show }) => {
    const steps = await container.init();
    if (action === 'export') return pipeline(exportBacklog(steps), process.stdout, { end: false });
    const { lines, isDamaged } = await examineChannel(steps, action === 'repair');
    show(lines);
    if (isDamaged) status = 1;
  });
  return status;
}
