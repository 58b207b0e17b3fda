// The rows that share a watermark's value are told apart by short hashes of their identity.

import { hash } from 'node:crypto';
import { convertBatch, type Batch, type TaskContext } from '../../../plugin/index.js';

// 72 bits.
const HASH_LENGTH = 12;

export const MOST_TIES = 100_000;
/** Starts the name of each column that the kit adds to a query, to select the result of `identitySql`. */
export const IDENTITY_COLUMN = 'datax_identity';

/** Which rows of a split are delivered. The hashes are joined into one text. */
export type TieFilter = {
  /** The columns that make a row's identity. */
  by: string[];
  hashes: string;
  /** The rows of the hashes are delivered. Otherwise all others are. */
  isWanted: boolean;
};

export function hashOf(batch: Batch, row: number, column: number): string {
  return hash('sha256', batch.cell(row, column) ?? '', 'base64url').slice(0, HASH_LENGTH);
}

export function countOf(hashes: string): number {
  return hashes.length / HASH_LENGTH;
}

/** Each call uses up one of the hashes, since a table without a key may hold a row twice. */
export function takerOf(hashes: string): (wanted: string) => boolean {
  const counts = new Map<string, number>();
  for (let at = 0; at < hashes.length; at += HASH_LENGTH) {
    const one = hashes.slice(at, at + HASH_LENGTH);
    counts.set(one, (counts.get(one) ?? 0) + 1);
  }
  return (wanted) => {
    const left = counts.get(wanted) ?? 0;
    if (left > 0) counts.set(wanted, left - 1);
    return left > 0;
  };
}

/** Filters rows that have their identity after the job's `width` columns, and takes that out. */
export async function* filterTies(
  read: (task: TaskContext) => AsyncIterable<Batch>,
  { hashes, isWanted }: TieFilter,
  width: number,
  task: TaskContext,
): AsyncIterable<Batch> {
  const take = takerOf(hashes);
  const passes = (batch: Batch, row: number): boolean => take(hashOf(batch, row, width)) === isWanted;
  const dirty: TaskContext['dirty'] = (batch, row, rejection) => {
    const alone = batch.slice(row, row + 1);
    if (passes(alone, 0))
      task.dirty(convertBatch(alone, alone.schema.slice(0, width), []).batch, 0, rejection);
  };
  let schema: Batch['schema'] | undefined;
  for await (const batch of read({ ...task, dirty })) {
    schema ??= batch.schema.slice(0, width);
    yield convertBatch(
      batch.filter((row) => passes(batch, row)),
      schema,
      [],
    ).batch;
  }
}
