import type { JobOutline } from '../config/job-config.js';
import type { Failure } from '../errors.js';
import type { Json, JsonObject } from '../json.js';
import type { JobLog } from '../log/job-log.js';
import { findBottleneck, type Bottleneck } from './bottleneck.js';
import type { DirtyRecord } from './dirty-record.js';
import type { PerfTrace, TracedTask } from './perf-trace.js';
import {
  noFiles,
  noTransformed,
  totalOf,
  type FileCounts,
  type Phases,
  type Totals,
  type TransformedCounts,
} from './task-stats.js';

type Counts = Pick<Totals, 'recordsRead' | 'recordsWritten' | 'recordsDirty' | 'recordsDropped' | 'bytes'>;

export interface TaskReport
  extends Counts, Pick<TracedTask, 'content' | 'id' | 'group' | 'label' | 'status' | 'attempts'> {
  elapsedMs: number;
  position?: Json;
  phasesMs?: Phases;
}

export interface TableReport extends Counts {
  name: string;
}

/** What `--report` writes. Programs read it, so fields are only ever added. Secrets in it are masked. */
export interface Report extends Counts {
  version: 1;
  status: 'succeeded' | 'failed';
  error: Failure | null;
  jobId?: number;
  name?: string;
  jobInfo?: JsonObject;
  dryRun: boolean;
  startedAt: string;
  elapsedMs: number;
  transferMs: number;
  /** Only with the spool reader. */
  files?: FileCounts;
  /** Only with transformers. */
  transformed?: TransformedCounts;
  /** Only with a file channel. */
  backlog?: PerfTrace['backlog'];
  /** Only if tables were read. */
  tables?: TableReport[];
  /** Only if source and target were compared. */
  verified?: PerfTrace['verified'];
  /** Only if the tasks did not see a database at one point in time: the reason. */
  noSnapshot?: string;
  /** With `bottleneck` and each task's `phasesMs`, absent when PerfTrace is off. */
  phasesMs?: Phases;
  bottleneck?: Bottleneck;
  warnings: string[];
  dirtySamples: DirtyRecord[];
  tasks: TaskReport[];
}

export function buildReport(
  trace: PerfTrace,
  config: JobOutline | undefined,
  log: JobLog,
  failure?: Failure,
): Report {
  const { secrets } = log;
  const { totals } = trace;
  const traced = config?.core.container.trace.enable ?? false;
  const phasesMs = (phases: Phases): Phases | undefined =>
    traced
      ? Object.fromEntries(Object.entries(phases).map(([name, time]) => [name, Math.round(time)]))
      : undefined;
  return {
    version: 1,
    status: failure ? 'failed' : 'succeeded',
    error: failure ? { code: failure.code, message: secrets.mask(failure.message) } : null,
    jobId: config?.id,
    ...secrets.maskJson({ name: config?.name, jobInfo: config?.jobInfo }),
    dryRun: config?.setting.dryRun ?? false,
    startedAt: trace.startedAt.toISOString(),
    elapsedMs: Math.round(trace.elapsedMs),
    transferMs: Math.round(trace.phases.schedule ?? 0),
    ...countsOf(totals),
    files: trace.hasSource ? (totals.files ?? noFiles()) : undefined,
    transformed: trace.hasTransformers ? (totals.transformed ?? noTransformed()) : undefined,
    backlog: trace.backlog,
    ...secrets.maskJson({
      tables: tablesOf(trace.tasks),
      verified: trace.verified,
      noSnapshot: trace.noSnapshot,
    }),
    phasesMs: phasesMs(trace.phases),
    bottleneck: traced && totals.phases.TASK_TOTAL ? findBottleneck(totals.phases) : undefined,
    warnings: log.warnings,
    dirtySamples: trace.dirtySamples,
    tasks: trace.tasks.map((task) => ({
      content: task.content,
      id: task.id,
      group: task.group,
      status: task.status,
      attempts: task.attempts,
      label: task.label,
      ...secrets.maskJson({ position: task.position }),
      ...countsOf(task),
      elapsedMs: Math.round(task.phases.TASK_TOTAL ?? 0),
      phasesMs: phasesMs(task.phases),
    })),
  };
}

function tablesOf(tasks: TracedTask[]): TableReport[] | undefined {
  const totals = new Map<string, Totals>();
  for (const task of tasks)
    if (task.table !== undefined)
      totals.set(task.table, totalOf([totals.get(task.table) ?? [], task].flat()));
  return totals.size > 0 ? [...totals].map(([name, total]) => ({ name, ...countsOf(total) })) : undefined;
}

function countsOf({ recordsRead, recordsWritten, recordsDirty, recordsDropped, bytes }: Totals): Counts {
  return { recordsRead, recordsWritten, recordsDirty, recordsDropped, bytes };
}
