import type { RunDate } from '../config/job-config.js';
import type { Checkpoint } from '../sdk/plugin/checkpoints.js';
import type { Split } from '../sdk/plugin/contract.js';
import type { Ledger, LedgerChange, LedgerEntry } from '../storage/ledger.js';
import type { Fingerprint } from './identity.js';
import type { StoredState } from './reader-state.js';

/** Under `posting`, the writer's `post` has started. Under `loaded` it has ended, and later entries of the job run. */
export type Phase = 'preparing' | 'loading' | 'posting' | 'loaded' | 'finished';

/** The ledger's entry for the latest run of a run key. */
export type RunRecord = {
  id: string;
  phase: Phase;
  startedAt: string;
  /** The process that last wrote the record, as a token and for people. */
  by: string;
  owner: string;
  fingerprint: Fingerprint;
  /** The rows of the whole run, once they are all loaded. */
  written?: number;
  /** The serial of the reader's state, as of the run's start or end. */
  serial?: number;
  /** The job did not ask for checkpoints when the run began. */
  isUnasked?: boolean;
  /** The entry may simply start again, and is noted only so that resuming a later entry passes over it. */
  startsOver?: boolean;
  /** What the job's `${date:}` went by. */
  date?: RunDate;
};

export type Entry<Value> = LedgerEntry & { value: Value };

/** Splits and checkpoints are in the order of their tasks. */
export interface StoredRun {
  record?: Entry<RunRecord>;
  splits: Entry<Split>[];
  checkpoints: Entry<Checkpoint>[];
  state?: Entry<StoredState>;
}

export function recordKey(runKey: string): string {
  return `run:${runKey}`;
}

export function stateKey(runKey: string): string {
  return `${recordKey(runKey)}:state`;
}

/** A checkpoint's key has the kind `mark`. */
export function taskKey(runKey: string, kind: 'split' | 'mark', runId: string, task: number): string {
  return `${recordKey(runKey)}:${kind}:${runId}:${String(task).padStart(6, '0')}`;
}

export async function readRun(ledger: Ledger, runKey: string): Promise<StoredRun> {
  const key = recordKey(runKey);
  const entries = (await ledger.list(key)).sort((a, b) => (a.key < b.key ? -1 : 1));
  const under = <Value>(kind: string): Entry<Value>[] =>
    entries.filter((entry) => entry.key.startsWith(`${key}:${kind}`)) as Entry<Value>[];
  return {
    record: entries.find((entry) => entry.key === key) as Entry<RunRecord> | undefined,
    splits: under<Split>('split'),
    checkpoints: under<Checkpoint>('mark'),
    state: under<StoredState>('state').at(0),
  };
}

/** The record of each of a job's run keys. */
export async function readRecords(ledger: Ledger): Promise<Entry<RunRecord>[]> {
  const start = recordKey('');
  const entries = await ledger.list(start);
  return entries.filter(({ key }) => !key.includes(':', start.length)) as Entry<RunRecord>[];
}

export function removalOf({ key, revision }: LedgerEntry): LedgerChange {
  return { key, revision };
}

/** Whether the run is unfinished, and has got anywhere. */
export function hasProgress({ record, checkpoints }: StoredRun): boolean {
  const phase = record?.value.phase;
  if (phase !== 'loading') return phase === 'posting' || phase === 'loaded';
  return checkpoints.some(({ value }) => value.read > 0 || isInDoubt(value));
}

/** Whether rows may be in the target that the checkpoint does not count. */
export function isInDoubt({ sent, pending, done }: Checkpoint): boolean {
  return !done && (sent !== undefined || pending !== undefined);
}

export function totalOfRun({ checkpoints }: StoredRun, count: 'read' | 'written' | 'dirty'): number {
  return checkpoints.reduce((sum, { value }) => sum + value[count], 0);
}
