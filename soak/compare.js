const SAMPLES = 3;

function countsOf(rows) {
  const counts = new Map();
  for (const text of rows.map((row) => JSON.stringify(row))) counts.set(text, (counts.get(text) ?? 0) + 1);
  return counts;
}

/** The rows, as JSON, that the target lacks, holds too often, or holds though no source row is like them. */
export function compare(expected, actual) {
  const [wanted, found] = [countsOf(expected), countsOf(actual)];
  const times = (text, count) => Array(Math.max(count, 0)).fill(text);
  return {
    missing: [...wanted].flatMap(([text, count]) => times(text, count - (found.get(text) ?? 0))),
    repeated: [...wanted].flatMap(([text, count]) => times(text, (found.get(text) ?? 0) - count)),
    altered: [...found].flatMap(([text, count]) => times(text, wanted.has(text) ? 0 : count)),
  };
}

/** Throws unless the difference has only the `allowed` kinds. */
export function requireMatch(when, difference, allowed) {
  const faults = Object.entries(difference).filter(([kind, rows]) => rows.length > 0 && !allowed[kind]);
  if (faults.length === 0) return;
  const describe = ([kind, rows]) => [
    `${rows.length} ${kind}, such as`,
    ...rows.slice(0, SAMPLES).map((text) => `  ${text.slice(0, 300)}`),
  ];
  throw new Error([`The rows are wrong ${when}:`, ...faults.flatMap(describe)].join('\n'));
}
