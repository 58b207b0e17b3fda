import type { LeftFiles } from '../sdk/plugin/source.js';
import type { NotCarried } from '../sdk/plugin/table-definition.js';
import type { DirtyRecord } from './dirty-record.js';
import type { InferredColumn } from './inferred-types.js';
import {
  newTaskStats,
  timed,
  totalOf,
  type Phases,
  type TaskOutline,
  type TaskStats,
  type Totals,
} from './task-stats.js';

const MOST_DIRTY_SAMPLES = 100;

export interface TracedTask extends TaskStats {
  /** The index of its entry in `job.content`. */
  content: number;
}

export interface VerifiedTable {
  target: string;
  sourceRows: number;
  targetRows: number;
  matches: boolean;
}

/** What `deleteMissing` or a repair has changed in one table. Only a repair writes rows. */
export interface MendedTable {
  target: string;
  deleted: number;
  marked: number;
  unmarked: number;
  inserted?: number;
  updated?: number;
}

/** Collects the counters and timings of one job. */
export class PerfTrace {
  startedAt = new Date();
  /** The times of the job's own steps. Each task has its phases too. */
  readonly phases: Phases = {};
  readonly dirtySamples: DirtyRecord[] = [];
  tasks: TracedTask[] = [];
  /** When the first task was scheduled, on the clock of `performance.now`. */
  transferStart = 0;
  /** Set once the job is known to have a reader with a source, which may turn out to be empty. */
  hasSource = false;
  /** The source's splits are not files. */
  hasNoFiles = false;
  hasTransformers = false;
  /** When the job ended. Set only for a distributed run, which may have begun and ended while nobody followed it. */
  endedAt?: Date;
  verified?: { method: 'count' | 'checksum'; tables: VerifiedTable[] };
  mirrored?: MendedTable[];
  repaired?: MendedTable[];
  /** Why the tasks did not see a database at one point in time, if so. */
  noSnapshot?: string;
  /** What the writers have advised in a dry run. */
  readonly advice: string[] = [];
  /** The columns of each entry whose reader has inferred types. */
  readonly inferredTypes: Record<number, InferredColumn[]> = {};
  /** What the tables that the job has completed lack of their sources. */
  readonly notCarried: NotCarried[] = [];
  /** What file channels still hold at the end. */
  backlog?: { rows: number; bytes: number };
  /** What spools still hold at the end, and will not load. */
  filesLeft?: LeftFiles;
  private start = performance.now();

  get elapsedMs(): number {
    return this.endedAt ? this.endedAt.getTime() - this.startedAt.getTime() : performance.now() - this.start;
  }

  /** Moves the start back, for a run that another process began. */
  backdate(startedAt: Date): void {
    this.start -= this.startedAt.getTime() - startedAt.getTime();
    this.startedAt = startedAt;
  }

  get totals(): Totals {
    return totalOf(this.tasks);
  }

  /** The fraction of tasks that have finished. */
  get finished(): number {
    return this.tasks.filter(({ status }) => status === 'succeeded').length / this.tasks.length;
  }

  time<T>(phase: string, work: () => T | Promise<T>): Promise<T> {
    return timed(this.phases, phase, work);
  }

  /** Adds the tasks of one content entry, and returns their counters for the caller to update. */
  addTasks(content: number, groups: { id: number; tasks: TaskOutline[] }[]): TracedTask[] {
    const added = groups
      .flatMap((group) => group.tasks.map((task) => ({ content, ...newTaskStats(task, group.id) })))
      .sort((a, b) => a.id - b.id);
    this.transferStart ||= performance.now();
    this.tasks = this.tasks.concat(added);
    return added;
  }

  /** Adds up the tasks that share an id, so that a job that keeps starting tasks does not keep growing. */
  foldTasks(): void {
    const folded = new Map<string, TracedTask>();
    for (const task of this.tasks) {
      const key = `${task.content}.${task.id}`;
      const earlier = folded.get(key);
      folded.set(key, earlier ? { ...task, ...totalOf([earlier, task]) } : task);
    }
    this.tasks = [...folded.values()];
  }

  addFilesLeft(more: LeftFiles | undefined): void {
    const { unmatched = 0, bad = 0 } = this.filesLeft ?? {};
    if (more) this.filesLeft = { unmatched: unmatched + more.unmatched, bad: bad + more.bad };
  }

  addDirtySample(record: DirtyRecord): void {
    if (this.dirtySamples.length < MOST_DIRTY_SAMPLES) this.dirtySamples.push(record);
  }
}
