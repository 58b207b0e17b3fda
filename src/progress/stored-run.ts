import type { Split } from '../sdk/plugin/contract.js';
import type { LedgerEntry } from '../storage/ledger.js';
import type { Mark } from './mark.js';
import type { JobCheckpoints } from './set-up.js';

/** The ledger's entry for the latest run in a slot. */
export type RunRecord = {
  id: string;
  /** Under `posting`, the writer's `post` has started. Under `loaded` it has ended, and later entries of the job run. */
  phase: 'preparing' | 'loading' | 'posting' | 'loaded' | 'finished';
  startedAt: string;
  /** The process that last wrote it, as a token and for people. */
  by: string;
  owner: string;
  fingerprint: Record<string, string>;
  /** The rows of the whole run, once it has finished. */
  written?: number;
  /** The serial of the reader's state, as of the run's start or end. */
  serial?: number;
};

type Entry<Value> = LedgerEntry & { value: Value };

/** Splits and marks are in the order of their tasks. */
export interface StoredRun {
  record?: Entry<RunRecord>;
  splits: Entry<Split>[];
  marks: Entry<Mark>[];
}

export function recordKey(slot: string): string {
  return `run:${slot}`;
}

export function taskKey(slot: string, kind: 'split' | 'mark', runId: string, task: number): string {
  return `${recordKey(slot)}:${kind}:${runId}:${String(task).padStart(6, '0')}`;
}

export async function readRun(checkpoints: JobCheckpoints): Promise<StoredRun> {
  const key = recordKey(checkpoints.identity.slot);
  const entries = (await checkpoints.ledger().list(key)).sort((a, b) => (a.key < b.key ? -1 : 1));
  const under = <Value>(kind: string): Entry<Value>[] =>
    entries.filter((entry) => entry.key.startsWith(`${key}:${kind}:`)) as Entry<Value>[];
  const record = entries.find((entry) => entry.key === key) as Entry<RunRecord> | undefined;
  return { record, splits: under<Split>('split'), marks: under<Mark>('mark') };
}

export function hasProgress({ record, marks }: StoredRun): boolean {
  const phase = record?.value.phase;
  return phase === 'loading'
    ? marks.some(({ value }) => value.read > 0)
    : phase === 'posting' || phase === 'loaded';
}

export function totalOfMarks(marks: Entry<Mark>[], count: 'read' | 'written' | 'dirty'): number {
  return marks.reduce((sum, { value }) => sum + value[count], 0);
}
