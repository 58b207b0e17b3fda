import type { Rejection } from 'datax-ts/plugin';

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
