import type { JobOutline } from '../config/job-config.js';
import type { Failure } from '../errors.js';
import type { Json, JsonObject } from '../json.js';
import type { JobLog } from '../log/job-log.js';
import type { DirtyRecord } from './dirty-record.js';
import type { InferredColumn } from './inferred-types.js';
import type { PerfTrace, TracedTask } from './perf-trace.js';
import {
  noFiles,
  noTransformed,
  totalOf,
  type Counts,
  type FileCounts,
  type Phases,
  type Totals,
  type TransformedCounts,
} from './task-stats.js';

export interface TaskReport
  extends Counts, Pick<TracedTask, 'content' | 'id' | 'group' | 'label' | 'status' | 'attempts'> {
  elapsedMs: number;
  position?: Json;
  phasesMs?: Phases;
}

export interface TableReport extends Counts {
  name: string;
}

export interface Bottleneck {
  side: 'reader' | 'writer' | 'limit';
  sentence: string;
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
  /** What became of the files. Only the spool reader has them. */
  files?: FileCounts;
  /** The files that a spool still holds and will not load. */
  filesLeft?: PerfTrace['filesLeft'];
  /** The columns that the files have and the job does not read, if there are any. */
  unreadColumns?: string[];
  /** What became of the rows in the transformers, if the job has any. */
  transformed?: TransformedCounts;
  /** What the file channel still holds, if the job has one. */
  backlog?: PerfTrace['backlog'];
  /** The counts of each table, if tables were read. */
  tables?: TableReport[];
  /** The reader's columns, if it has inferred their types. */
  inferredTypes?: InferredColumn[];
  /** The result of comparing source and target, if they were compared. */
  verified?: PerfTrace['verified'];
  /** What `deleteMissing` has changed in each table. */
  mirrored?: PerfTrace['mirrored'];
  /** What `datax verify --repair` has changed in each table. */
  repaired?: PerfTrace['repaired'];
  /** Why the tasks did not see a database at one point in time, if they did not. */
  noSnapshot?: string;
  /** What the tables of `"createTable": "full"` lack of their sources, if anything. */
  notCarried?: PerfTrace['notCarried'];
  /** The time of each step. Like `bottleneck` and each task's `phasesMs`, it is absent when PerfTrace is off. */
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
  const inferredTypes = Object.values(trace.inferredTypes).flat();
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
    files: trace.hasSource && !trace.hasNoFiles ? (totals.files ?? noFiles()) : undefined,
    transformed: trace.hasTransformers ? (totals.transformed ?? noTransformed()) : undefined,
    filesLeft: trace.filesLeft,
    backlog: trace.backlog,
    ...secrets.maskJson({
      unreadColumns: totals.unreadColumns,
      tables: tablesOf(trace.tasks),
      inferredTypes: inferredTypes.length > 0 ? inferredTypes : undefined,
      verified: trace.verified,
      mirrored: trace.mirrored,
      repaired: trace.repaired,
      noSnapshot: trace.noSnapshot,
      notCarried: trace.notCarried.length > 0 ? trace.notCarried : undefined,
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

export function countsOf({
  recordsRead,
  recordsWritten,
  recordsDirty,
  recordsDropped,
  bytes,
}: Counts): Counts {
  return { recordsRead, recordsWritten, recordsDirty, recordsDropped, bytes };
}

/** Judges by how the writers spent their time: busy, or waiting for readers that were slow or held back. */
export function findBottleneck(phases: Phases): Bottleneck {
  const sum = (...names: string[]): number => names.reduce((total, name) => total + (phases[name] ?? 0), 0);
  const writing = sum('WRITE_TASK_INIT', 'WRITE_TASK_DATA', 'WRITE_TASK_POST');
  const reading = sum('READ_TASK_DATA');
  const limited = sum('WAIT_LIMIT_TIME');
  const share = (time: number): string =>
    `${Math.min(100, Math.round((time / sum('TASK_TOTAL')) * 100))}% of the tasks' time`;
  const busiest = Math.max(reading, writing);
  if (limited > busiest && limited > sum('TASK_TOTAL') / 2) {
    const sentence = `The bottleneck is the speed limit, which held records back for ${share(limited)}.`;
    return { side: 'limit', sentence };
  }
  const side = writing > reading ? 'writer' : 'reader';
  return { side, sentence: `The bottleneck is the ${side}, which was busy for ${share(busiest)}.` };
}
