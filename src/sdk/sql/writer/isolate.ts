import type { Batch, Rejection } from '../../plugin/index.js';
import type { Sent } from './dialect.js';

/** Why the database did not take a run of rows. None of them was stored. */
export interface Refusal extends Rejection {
  /** The row that the database blamed, counted from the start of the run. It is only a hint. */
  suspect?: number;
}

/**
 * Writes rows `from` up to `to` in order, cutting each refused run into smaller ones until the bad rows stand
 * alone. Only a row that is refused by itself is rejected.
 */
export async function writeIsolating(
  from: number,
  to: number,
  attempt: (from: number, to: number) => Promise<Refusal | undefined>,
  reject: (row: number, rejection: Rejection) => void,
): Promise<void> {
  if (from === to) return;
  const refusal = await attempt(from, to);
  if (!refusal) return;
  const { suspect, ...rejection } = refusal;
  if (to - from === 1) return reject(from, rejection);

  const blamed =
    suspect !== undefined && suspect >= 0 && from + suspect < to ? [from + suspect, from + suspect + 1] : [];
  // Halving what follows the suspect bounds the work when most rows are bad.
  const rest = blamed[1] ?? from;
  const cuts = [from, ...blamed, rest + ((to - rest) >> 1), to];
  for (let i = 1; i < cuts.length; i++) await writeIsolating(cuts[i - 1], cuts[i], attempt, reject);
}

/** A database's ways to write a run of rows, within one transaction. */
export interface RunWriter {
  /** Takes all of the rows or none. If it takes them, it says how many the database dropped. */
  attempt(rows: Batch): Promise<Refusal | number>;
  /** Stores the good rows and names the others, or stores none if it cannot tell them apart. */
  sift(rows: Batch): Promise<Sent | undefined>;
  reject(row: number, rejection: Rejection): void;
}

// Halving costs a bad row about as much as sifting costs this many rows.
const ROWS_PER_BAD_ROW = 2000;
const FEWEST_BAD_ROWS = 3;

/** Writes one task's batches. It halves refused runs while bad rows are few, and sifts them once they are many. */
export class Isolation {
  /** The last batch had many bad rows, so the next is sifted from its start. */
  isDense = false;

  /** Returns how many rows the database dropped. */
  async write(batch: Batch, writer: RunWriter): Promise<number> {
    let dropped = 0;
    let badRows = 0;
    let firstBadRow = 0;
    const areMany = (rows: number): boolean =>
      badRows >= FEWEST_BAD_ROWS && badRows * ROWS_PER_BAD_ROW > rows;
    const reject = (row: number, rejection: Rejection): void => {
      if (badRows++ === 0) firstBadRow = row;
      writer.reject(row, rejection);
    };
    const attempt = async (from: number, to: number): Promise<Refusal | undefined> => {
      const rows = batch.slice(from, to);
      const sifts = to - from > 1 && (this.isDense || areMany(from - firstBadRow));
      const sifted = sifts ? await writer.sift(rows) : undefined;
      for (const [row, rejection] of sifted?.rejected ?? []) reject(from + row, rejection);
      const outcome = sifted?.dropped ?? (await writer.attempt(rows));
      if (typeof outcome !== 'number') return outcome;
      dropped += outcome;
      return undefined;
    };
    await writeIsolating(0, batch.rowCount, attempt, reject);
    this.isDense = areMany(batch.rowCount);
    return dropped;
  }
}
