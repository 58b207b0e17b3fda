import { mapTogether } from '../pipelining.js';
import { selectValues, unlessRefused, type Session } from '../session.js';
import type { ReadDialect } from './dialect.js';
import { integerBoundaries } from './key-ranges.js';
import type { TableQuery } from './table-query.js';

// One channel reads fewer rows than this in a moment, however they lie.
const ROWS_WORTH_BALANCING = 50_000;
const MOST_RECUTS = 4;
// A range is crowded from this many times its share of the rows. Estimates are too rough for a lower figure.
const CROWDED = 2;

/**
 * Values that cut an integer key into `count` ranges of even width. Those that the server's estimates show to be
 * crowded are cut again, which adds ranges, so a wrong estimate costs only a few more tasks.
 */
export function cutIntegers<S extends Session>(
  dialect: ReadDialect<S>,
  session: S,
  query: TableQuery,
  key: string,
  { count, rows = 0 }: { count: number; rows?: number },
): Promise<string[]> {
  const estimate = async (range: string): Promise<number> =>
    (await dialect.estimateRows?.(session, query.select(range, key)).catch(unlessRefused)) ?? 0;

  /** `shares` is how many of the `count` even shares of all rows lie in the range. */
  async function cut(
    range: string | undefined,
    shares: number,
    pieces: number,
    recuts: number,
  ): Promise<string[]> {
    const [[low, high]] = await selectValues(
      session,
      query.select(range, `MIN(${key}) AS low, MAX(${key}) AS high`),
    );
    if (low === null || high === null) return [];
    const boundaries = integerBoundaries(BigInt(low), BigInt(high), pieces);
    if (recuts === 0 || boundaries.length === 0) return boundaries;

    // The ends are closed, since a server without statistics takes an open range for a large one.
    const starts = [low, ...boundaries];
    const ranges = starts.map(
      (start, i) =>
        `${key} >= ${start} AND ${key} ${i < boundaries.length ? `< ${boundaries[i]}` : `<= ${high}`}`,
    );
    const sizes = await mapTogether(session, ranges, estimate);
    const total = sizes.reduce((sum, size) => sum + size);
    if (total === 0) return boundaries;
    const refined: string[] = [];
    let gathered = Infinity;
    for (const [i, size] of sizes.entries()) {
      const held = (shares * size) / total;
      // Within a crowded range, nearly empty pieces share a task.
      if (range === undefined || gathered + held > 1 / CROWDED) {
        refined.push(starts[i]);
        gathered = 0;
      }
      gathered += held;
      if (held >= CROWDED)
        refined.push(...(await cut(ranges[i], held, Math.ceil(held * CROWDED), recuts - 1)));
    }
    return refined.slice(1);
  }

  // A dialect that infers types reads the rows for an estimate.
  const balances = rows >= ROWS_WORTH_BALANCING && !dialect.infersTypes;
  return cut(undefined, count, count, balances ? MOST_RECUTS : 0);
}
