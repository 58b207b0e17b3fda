import type { ErrorLimit } from '../../../config/job-config.js';
import { DataxError, toFailure } from '../../../errors.js';
import type { Json } from '../../../json.js';
import type { TaskContext } from '../../../sdk/plugin/task-context.js';
import { BatchBuilder } from '../../../record/batch-builder.js';
import type { Batch } from '../../../record/batch.js';
import { concatBatches } from '../../../record/concat.js';
import type { DirtyRow } from '../dirty-rows.js';
import { exceededAtEnd } from '../record-limits.js';
import type { Claim } from './claim.js';

// Files up to this size travel together, since each statement costs a trip to the target.
const SHARED_BYTES = 1 << 20;

/** Consecutive records of one claim. */
export interface Stretch {
  claim: Claim;
  rows: number;
  /** The rows that the reader has given for the claim in this attempt, these included. */
  rowsSoFar: number;
  /** Those that the reader left out. */
  dirty: DirtyRow[];
  position?: Json;
  /** Set on a claim's last stretch. */
  end?: { contentId?: string; failure?: DataxError };
}

/** A batch, and whose rows it holds. */
export interface Cargo {
  batch: Batch;
  stretches: Stretch[];
}

interface Packing {
  /** The most records of files that travel together. */
  maxRows: number;
  errorLimit: ErrorLimit;
  /** The reader's context for a claim, which puts its dirty rows into `dirty`. */
  contextFor(claim: Claim, dirty: DirtyRow[]): TaskContext;
  transform(batch: Batch, task: TaskContext): Batch;
}

/** Reads the claims in order. A small file is read whole first, so that no row of a bad one is sent. */
export async function* readCargo(claims: Claim[], packing: Packing): AsyncIterable<Cargo> {
  const shared = new Heap(packing.maxRows);
  for (const claim of claims) {
    const head = new Heap(packing.maxRows);
    let isSmall = claim.source.parcel !== undefined;
    for await (const piece of piecesOf(claim, packing)) {
      head.add([piece]);
      isSmall &&= head.fits();
      if (isSmall) continue;
      yield* joined(shared.take());
      yield* head.take();
    }
    if (!isSmall || setsAside(claim, head.pieces, packing.errorLimit)) continue;
    if (!shared.fits(head)) yield* joined(shared.take());
    shared.add(head.take());
  }
  yield* joined(shared.take());
}

async function* piecesOf(claim: Claim, packing: Packing): AsyncIterable<Cargo> {
  const { source } = claim;
  const dirty: DirtyRow[] = [];
  const task = packing.contextFor(claim, dirty);
  let end: Stretch['end'];
  let rowsSoFar = 0;
  try {
    for await (const read of source.read(task)) {
      const batch = packing.transform(read, task);
      const { position } = batch;
      rowsSoFar += batch.rowCount;
      yield {
        batch,
        stretches: [{ claim, rows: batch.rowCount, rowsSoFar, dirty: dirty.splice(0), position }],
      };
    }
    if (source.isCutShort?.()) return;
    end = { contentId: await source.parcel?.contentId() };
  } catch (error) {
    if (!source.parcel || task.signal.aborted) throw error;
    end = { failure: asFileFailure(error) };
  }
  yield { batch: emptyBatch(), stretches: [{ claim, rows: 0, rowsSoFar, dirty, end }] };
}

let noRows: Batch | undefined;

/** They share their memory, since there is one for each file. */
function emptyBatch(): Batch {
  noRows ??= new BatchBuilder([], 0).finish();
  return noRows.withPosition(undefined, true);
}

/** A bug, a damaged channel, or a job that no file could satisfy, is not the fault of the file that showed it. */
export function asFileFailure(error: unknown): DataxError {
  const { code, message } = toFailure(error);
  if (['INTERNAL', 'PLUGIN', 'CONFIG', 'CHANNEL'].includes(code)) throw error;
  return error instanceof DataxError ? error : new DataxError(code, message, { transient: true });
}

/** Fails the claim of a file that has been read whole, if it is bad. */
function setsAside(claim: Claim, pieces: Cargo[], errorLimit: ErrorLimit): boolean {
  const stretches = pieces.flatMap((piece) => piece.stretches);
  const dirty = stretches.flatMap((stretch) => stretch.dirty);
  const rows = stretches.reduce((sum, stretch) => sum + stretch.rows, 0);
  claim.failure =
    stretches.at(-1)?.end?.failure ??
    exceededAtEnd(errorLimit, {
      recordsRead: claim.mark.read + rows + dirty.length,
      recordsDirty: claim.mark.dirty + dirty.length,
      firstDirty: dirty.at(0)?.rejection,
    });
  if (!claim.failure) return false;
  claim.addRead(rows);
  for (const row of dirty) claim.addDirty(row);
  for (const { batch } of pieces) batch.memory.release();
  return true;
}

/** One cargo for each series of pieces with the same schema. */
function* joined(pieces: Cargo[]): Iterable<Cargo> {
  for (let from = 0, to = 0; from < pieces.length; from = to) {
    const filled: Batch[] = [];
    for (; to < pieces.length; to++) {
      const { batch } = pieces[to];
      if (batch.rowCount === 0) continue;
      if (filled.length > 0 && batch.schema !== filled[0].schema) break;
      filled.push(batch);
    }
    const series = pieces.slice(from, to);
    const batch = filled.length > 1 ? concatBatches(filled) : (filled[0] ?? series[0].batch);
    for (const piece of series) if (piece.batch !== batch) piece.batch.memory.release();
    yield { batch, stretches: series.flatMap(({ stretches }) => stretches) };
  }
}

/** Pieces that wait to be sent. */
class Heap {
  pieces: Cargo[] = [];
  private records = 0;
  private bytes = 0;

  constructor(private readonly maxRows: number) {}

  add(pieces: Cargo[]): void {
    for (const piece of pieces) {
      this.pieces.push(piece);
      this.records += piece.batch.rowCount + piece.stretches[0].dirty.length;
      this.bytes += piece.batch.memory.used;
    }
  }

  fits(more?: Heap): boolean {
    return (
      this.records + (more?.records ?? 0) <= this.maxRows && this.bytes + (more?.bytes ?? 0) <= SHARED_BYTES
    );
  }

  take(): Cargo[] {
    this.records = this.bytes = 0;
    return this.pieces.splice(0);
  }
}
