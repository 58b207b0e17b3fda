import { JobLog } from '../../log/job-log.js';
import { PerfTrace } from '../../report/perf-trace.js';
import { formatCount } from '../../report/units.js';
import { clusterKey } from '../packing.js';
import type { TemporalSettings } from '../settings.js';
import { Follower } from './follower.js';
import { Temporal } from './temporal.js';

/** Lines on a job's latest distributed run. */
export async function runStatus(settings: TemporalSettings, workflowId: string): Promise<string[]> {
  const log = new JobLog(() => {});
  const temporal = await Temporal.connect(settings, log);
  const description = await temporal.describe({ workflowId });
  const runId = description?.workflowExecutionInfo?.execution?.runId;
  if (!description || !runId) return [`Temporal knows no run ${workflowId}.`];
  const trace = new PerfTrace();
  const follower = new Follower(trace, log, clusterKey());
  for await (const event of temporal.history({ workflowId, runId }, false)) follower.takeEvent(event);
  follower.takeHeartbeats(description);

  const { end, open } = follower;
  const { recordsWritten, recordsDirty } = trace.totals;
  const state = !end
    ? 'is under way'
    : end.failure
      ? `has failed: [${end.failure.code}] ${end.failure.message}`
      : 'has succeeded';
  const done = trace.tasks.filter(({ status }) => status === 'succeeded').length;
  return [
    `The distributed run ${workflowId} of ${trace.startedAt.toISOString()} ${state}.`,
    `  ${formatCount(recordsWritten)} written, ${formatCount(recordsDirty)} dirty, ${done} of ${trace.tasks.length} task(s) done`,
    ...(end ? [] : [...open]).map(([id, { worker }]) => `  ${id}  ${worker ?? 'waits for a worker'}`),
  ];
}
