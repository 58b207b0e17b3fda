import { pipeline } from 'node:stream/promises';
import type { JobRequest } from '../config/load.js';
import { messageOf } from '../errors.js';
import { exportBacklog } from '../file-channel/job/export.js';
import { examineChannel } from '../file-channel/job/maintenance.js';
import { channelStatus } from '../file-channel/job/status.js';
import type { JsonObject } from '../json.js';
import { printable, printableLines } from '../log/printable.js';
import { markStatus, statusOf } from '../engine/run/status.js';
import { distributedStatus } from './distribute.js';
import type { Inspection } from './invocation.js';
import { forEachContent, warnOnStderr } from './with-job.js';

/** `datax status JOB` and `datax channel verify|repair|export JOB`. Returns the exit status. */
export async function inspectCommand(
  inspection: Inspection,
  given: JobRequest,
  temporal: JsonObject,
): Promise<number> {
  if (inspection !== 'status') return inspectHere(inspection, given);
  const [distributed, request] = await distributedStatus(given, temporal);
  if (distributed.length === 0) return inspectHere(inspection, request);
  process.stdout.write(distributed.map((line) => `${printable(line)}\n`).join(''));
  // Only the workers need to reach the job's source and target.
  await inspectHere(inspection, request).catch((error) =>
    process.stdout.write(`The rest is not known here: ${printableLines(messageOf(error))}\n`),
  );
  return 0;
}

async function inspectHere(inspection: Inspection, request: JobRequest): Promise<number> {
  let status = 0;
  await forEachContent(request, warnOnStderr, async ({ container, config, index, log }) => {
    const print = (lines: string[]): unknown =>
      process.stdout.write(lines.map((line) => `${printableLines(log.secrets.mask(line))}\n`).join(''));
    if (config.contents.length > 1 && inspection !== 'export') print([`job.content[${index}]`]);
    const [steps, checkpoints] = await container.init(true);
    if (!checkpoints) return;
    if (inspection === 'status') {
      const local = [...markStatus(steps, checkpoints), ...channelStatus(steps, checkpoints)];
      print(local);
      // A backlog is of most interest while one side is down.
      const unknown = (error: unknown): string[] => {
        if (local.length === 0) throw error;
        return [`The rest is not known: ${messageOf(error)}`];
      };
      print(await statusOf(steps, checkpoints).catch(unknown));
    } else if (inspection === 'export')
      await pipeline(exportBacklog(steps, checkpoints), process.stdout, { end: false });
    else {
      const { lines, isDamaged } = await examineChannel(steps, checkpoints, inspection === 'repair');
      print(lines);
      if (isDamaged) status = 1;
    }
  });
  return status;
}
