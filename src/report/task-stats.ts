import type { Json } from '../json.js';
import type { RowOrigin } from '../record/batch.js';
import type { Rejection } from '../record/convert.js';

/** Milliseconds by phase name. */
export type Phases = Record<string, number>;

export interface PlacedRejection extends Rejection {
  origin?: RowOrigin;
}

/** What became of the splits of a source, which for a spool are files. */
export interface FileCounts {
  loaded: number;
  skipped: number;
  setAside: number;
}

/** The rows that went through transformers. Filtered ones have also succeeded. */
export interface TransformedCounts {
  succeeded: number;
  failed: number;
  filtered: number;
}

/** The counts that the report gives for a job, a table and a task. */
export interface Counts {
  /** The records read, including those that the reader found dirty. */
  recordsRead: number;
  recordsWritten: number;
  recordsDirty: number;
  /** The records that the target took without an error, but did not store. */
  recordsDropped: number;
  /** The bytes in the cells sent to the writer. */
  bytes: number;
}

export interface Totals extends Counts {
  bytesDirty: number;
  phases: Phases;
  firstDirty?: PlacedRejection;
  files?: FileCounts;
  transformed?: TransformedCounts;
  /** Why the first file was set aside. */
  firstSetAside?: string;
  /** The columns that the source has and the job does not read. */
  unreadColumns?: string[];
}

/** The counters of a task's latest attempt. */
export interface TaskStats extends Totals {
  id: number;
  group: number;
  label: string;
  status: 'waiting' | 'running' | 'succeeded' | 'failed' | 'stopped';
  attempts: number;
  estimatedRows?: number;
  table?: string;
  /** The position of the last batch written, if the reader gives positions. */
  position?: Json;
}

export function noFiles(): FileCounts {
  return { loaded: 0, skipped: 0, setAside: 0 };
}

export function noTransformed(): TransformedCounts {
  return { succeeded: 0, failed: 0, filtered: 0 };
}

export function noTotals(): Totals {
  return {
    recordsRead: 0,
    recordsWritten: 0,
    recordsDirty: 0,
    recordsDropped: 0,
    bytes: 0,
    bytesDirty: 0,
    phases: {},
  };
}

/** What a task's counters take from its plan. */
export interface TaskOutline {
  id: number;
  label: string;
  split: { estimatedRows?: number; table?: string };
  earlierRows?: number;
}

export function newTaskStats({ id, label, split, earlierRows = 0 }: TaskOutline, group: number): TaskStats {
  const { table } = split;
  const estimatedRows = split.estimatedRows && Math.max(0, split.estimatedRows - earlierRows);
  // The undefined members clear those of an earlier attempt when these counters are copied over it.
  const unset = { firstDirty: undefined, position: undefined, transformed: undefined };
  return { id, group, label, status: 'waiting', attempts: 0, estimatedRows, table, ...noTotals(), ...unset };
}

export function totalOf(tasks: readonly Totals[]): Totals {
  const total = noTotals();
  for (const task of tasks) {
    total.recordsRead += task.recordsRead;
    total.recordsWritten += task.recordsWritten;
    total.recordsDirty += task.recordsDirty;
    total.recordsDropped += task.recordsDropped;
    total.bytes += task.bytes;
    total.bytesDirty += task.bytesDirty;
    total.firstDirty ??= task.firstDirty;
    total.firstSetAside ??= task.firstSetAside;
    if (task.files) addCounts((total.files ??= noFiles()), task.files);
    if (task.transformed) addCounts((total.transformed ??= noTransformed()), task.transformed);
    for (const phase in task.phases) addTime(total.phases, phase, task.phases[phase]);
  }
  const unread = new Set(tasks.flatMap((task) => task.unreadColumns ?? []));
  if (unread.size > 0) total.unreadColumns = [...unread];
  return total;
}

function addCounts<Name extends string>(total: Record<Name, number>, part: Record<Name, number>): void {
  for (const name in total) total[name] += part[name];
}

export function addTime(phases: Phases, phase: string, milliseconds: number): void {
  phases[phase] = (phases[phase] ?? 0) + milliseconds;
}

export async function timed<T>(phases: Phases, phase: string, work: () => T | Promise<T>): Promise<T> {
  const start = performance.now();
  try {
    return await work();
  } finally {
    addTime(phases, phase, performance.now() - start);
  }
}
