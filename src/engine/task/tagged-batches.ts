// The reader's side of an attempt: it reads and transforms the claimed splits, and tags each batch with whose rows it has.

import { DataxError, toFailure } from '../../errors.js';
import type { Json } from '../../json.js';
import { isRetryable } from '../../progress/store.js';
import { BatchBuilder } from '../../record/batch-builder.js';
import type { Batch } from '../../record/batch.js';
import { concatBatches } from '../../record/concat.js';
import type { Checkpoint } from '../../sdk/plugin/checkpoints.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import type { Claim } from './claim.js';
import type { DirtyRow } from './dirty-rows.js';
import { taskContext, type TaskEnvironment } from './environment.js';
import { runsOf } from './pace.js';
import { exceededAtEnd } from './record-limits.js';

// Splits up to this size travel together, since each statement costs a trip to the target.
const SHARED_BYTES = 1 << 20;

/** Consecutive records of one claim. */
export interface RowSpan {
  claim: Claim;
  rows: number;
  /** The rows that the reader has given for the claim in this attempt, these included. */
  rowsSoFar: number;
  /** The records that the reader left out. */
  dirty: DirtyRow[];
  position?: Json;
  /** Set on a claim's last span. */
  end?: { members?: Partial<Checkpoint>; failure?: DataxError };
}

/** A batch, and whose rows it holds. One without spans asks for a commit. */
export interface TaggedBatch {
  batch: Batch;
  spans: RowSpan[];
}

/** Reads the claims in order. A small split that may fail alone is read whole first, so that no row of a bad one is sent. */
export async function* readClaims(
  claims: Claim[],
  environment: TaskEnvironment,
  signal: AbortSignal,
): AsyncIterable<TaggedBatch> {
  const { rules } = environment;
  const shared = new PendingBatches(rules.rows);
  for (const claim of claims) {
    const head = new PendingBatches(rules.rows);
    let isSmall = rules.splitsFailAlone;
    for await (const tagged of readClaim(claim, environment, signal)) {
      if (isSmall) head.add([tagged]);
      if (isSmall && head.fits()) continue;
      yield* joined(shared.take());
      yield* isSmall ? head.take() : [tagged];
      isSmall = false;
    }
    if (!isSmall || failsWhole(claim, head.batches, environment)) continue;
    if (!shared.fits(head)) yield* joined(shared.take());
    shared.add(head.take());
  }
  yield* joined(shared.take());
}

/** After a transient error the reader goes on from its last position, while the writer keeps the rows before it. */
async function* readClaim(
  claim: Claim,
  environment: TaskEnvironment,
  signal: AbortSignal,
): AsyncIterable<TaggedBatch> {
  const { progress, rules, pace, transformers, stats, dirtyRows, readerBackoff, plan } = environment;
  const dirty: DirtyRow[] = [];
  const report: TaskContext['dirty'] = (...rejected) =>
    void dirty.push(dirtyRows.describe('reader', ...rejected));
  let from = claim.checkpoint.position;
  // It is false after records that no position covers.
  let isAtPosition = true;
  let rowsSoFar = 0;
  let end: RowSpan['end'];
  while (!end) {
    const hasCheckpoint = progress.plan.isDurable || from !== undefined;
    const checkpoint = hasCheckpoint ? { from, maxRows: Math.min(rules.rows, pace.maxRows) } : undefined;
    try {
      for await (const read of claim.split.read({
        ...taskContext(environment, signal, report),
        checkpoint,
      })) {
        const batch = transformers?.apply(read, report, stats) ?? read;
        const { rowCount: rows, position } = batch;
        isAtPosition = position !== undefined || (isAtPosition && rows + dirty.length === 0);
        if (position !== undefined) {
          from = position;
          readerBackoff.reset();
        }
        // Under a speed limit, small runs keep the counts and the commits even.
        const runs = rows > 0 ? [...runsOf(batch, pace.maxRows, pace.maxBytes)] : [batch];
        const rowsAfter = rowsSoFar + rows;
        for (const run of runs) {
          run.memory.retain();
          // The last run has the batch's own count, so that the balance covers the cutting too.
          rowsSoFar = run === runs.at(-1) ? rowsAfter : rowsSoFar + run.rowCount;
          const span = {
            claim,
            rows: run.rowCount,
            rowsSoFar,
            dirty: dirty.splice(0),
            position: run.position,
          };
          yield { batch: run, spans: [span] };
        }
        batch.memory.release();
      }
      end = { members: await claim.split.complete?.() };
    } catch (error) {
      if (signal.aborted) throw error;
      if (rules.splitsFailAlone) end = { failure: asSplitFailure(error) };
      else if (!isAtPosition || !isRetryable(error, progress.plan.isAsked)) throw error;
      else {
        dirty.length = 0;
        yield { batch: emptyBatch(), spans: [] };
        const { code, message } = error;
        await readerBackoff.pauseAfter(
          new DataxError(code, `${plan.reader.name}: ${message}`, { transient: true }),
        );
        stats.attempts++;
      }
    }
  }
  yield { batch: emptyBatch(), spans: [{ claim, rows: 0, rowsSoFar, dirty, end }] };
}

let noRows: Batch | undefined;

/** Empty batches share their memory, since there is one for each split. */
function emptyBatch(): Batch {
  noRows ??= new BatchBuilder([], 0).finish();
  return noRows.withPosition(undefined, true);
}

/** A bug, a damaged channel, or a job that no split could satisfy, is not the fault of the split that showed it. */
export function asSplitFailure(error: unknown): DataxError {
  const { code, message } = toFailure(error);
  if (['INTERNAL', 'PLUGIN', 'CONFIG', 'CHANNEL'].includes(code)) throw error;
  return error instanceof DataxError ? error : new DataxError(code, message, { transient: true });
}

/** Fails the claim of a split that has been read whole, if it is bad. */
function failsWhole(claim: Claim, batches: TaggedBatch[], { plan }: TaskEnvironment): boolean {
  const spans = batches.flatMap((tagged) => tagged.spans);
  const dirty = spans.flatMap((span) => span.dirty);
  const rows = spans.reduce((sum, span) => sum + span.rows, 0);
  claim.failure =
    spans.at(-1)?.end?.failure ??
    exceededAtEnd(plan.errorLimit, {
      recordsRead: claim.checkpoint.read + rows + dirty.length,
      recordsDirty: claim.checkpoint.dirty + dirty.length,
      firstDirty: dirty.at(0)?.rejection,
    });
  if (!claim.failure) return false;
  claim.addRead(rows);
  for (const row of dirty) claim.addDirty(row);
  for (const { batch } of batches) batch.memory.release();
  return true;
}

/** One batch for each series of batches with the same schema. */
function* joined(batches: TaggedBatch[]): Iterable<TaggedBatch> {
  for (let from = 0, to = 0; from < batches.length; from = to) {
    const filled: Batch[] = [];
    for (; to < batches.length; to++) {
      const { batch } = batches[to];
      if (batch.rowCount === 0) continue;
      if (filled.length > 0 && batch.schema !== filled[0].schema) break;
      filled.push(batch);
    }
    const series = batches.slice(from, to);
    const batch = filled.length > 1 ? concatBatches(filled) : (filled[0] ?? series[0].batch);
    for (const part of series) if (part.batch !== batch) part.batch.memory.release();
    yield { batch, spans: series.flatMap(({ spans }) => spans) };
  }
}

/** Batches of small splits that wait to be sent together. */
class PendingBatches {
  batches: TaggedBatch[] = [];
  private records = 0;
  private bytes = 0;

  constructor(private readonly maxRows: number) {}

  add(batches: TaggedBatch[]): void {
    for (const tagged of batches) {
      this.batches.push(tagged);
      this.records += tagged.batch.rowCount + tagged.spans[0].dirty.length;
      this.bytes += tagged.batch.memory.used;
    }
  }

  fits(more?: PendingBatches): boolean {
    return (
      this.records + (more?.records ?? 0) <= this.maxRows && this.bytes + (more?.bytes ?? 0) <= SHARED_BYTES
    );
  }

  take(): TaggedBatch[] {
    this.records = this.bytes = 0;
    return this.batches.splice(0);
  }
}
