/** Up to `count - 1` values that cut `min..max` into even ranges, the first ones one wider as in DataX. */
export function integerBoundaries(min: bigint, max: bigint, count: number): string[] {
  const span = max - min;
  const ranges = span < BigInt(count) ? span : BigInt(count);
  const boundaries: string[] = [];
  for (let i = 1n; i < ranges; i++) {
    const wider = span % ranges;
    boundaries.push(String(min + i * (span / ranges) + (i < wider ? i : wider)));
  }
  return boundaries;
}

/** Up to `count - 1` evenly spaced, distinct members of a sorted sample. */
export function sampledBoundaries(sorted: string[], count: number): string[] {
  const picks = Array.from(
    { length: count - 1 },
    (_, i) => sorted[Math.floor(((i + 1) * sorted.length) / count)],
  );
  return [...new Set(picks)].filter((value) => value !== undefined && value !== sorted[0]);
}

/**
 * Conditions that match every non-NULL key exactly once, given SQL literals in the database's own order.
 * The outer ranges are open, so a row outside the span seen while planning is still read.
 */
export function rangeConditions(key: string, boundaries: string[]): string[] {
  const below = boundaries.map((boundary) => `${key} < ${boundary}`);
  const from = boundaries.map((boundary) => `${key} >= ${boundary}`);
  return Array.from({ length: boundaries.length + 1 }, (_, i) =>
    [from[i - 1], below[i]].filter(Boolean).join(' AND '),
  );
}
