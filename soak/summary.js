import { readdirSync } from 'node:fs';

const OUTCOMES = ['moving', 'idle', 'missed'];

function countsBy(items, keyOf) {
  const counts = new Map();
  for (const key of items.map(keyOf).sort()) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts].map(([key, count]) => `${key} ${count}`).join(', ');
}

/** The built-in readers and writers that no round has played. */
function unplayed(plans) {
  return ['reader', 'writer'].flatMap((side) =>
    readdirSync(new URL(`../dist/plugins/${side}`, import.meta.url)).filter((name) =>
      plans.every((plan) => plan[side] !== name),
    ),
  );
}

/** What the rounds covered, and how many of their faults found rows on the move. */
export function summarize(results) {
  const plans = results.map(({ plan }) => plan);
  const loads = plans.filter(({ target }) => target.method);
  const upkeeps = plans.filter(({ upkeep }) => upkeep);
  const replacements = plans.filter(({ upkeep, target }) => upkeep?.replaces || target.swaps);
  const traitsOf = (side, ...names) =>
    countsBy(
      plans.flatMap((plan) => names.flatMap((name) => plan[side][name] ?? [])),
      String,
    );
  const faults = results.flatMap((result) => result.faults);
  const attempts = results.flatMap((result) => result.attempts);
  const row = (name, cells) => name.padEnd(12) + cells.map((cell) => String(cell).padStart(8)).join('');
  const faultRow = (kind) => {
    const rounds = results.filter((result) => result.faults.some((fault) => fault.kind === kind));
    const own = faults.filter((fault) => fault.kind === kind);
    return row(kind, [
      rounds.length,
      ...OUTCOMES.map((name) => own.filter(({ outcome }) => outcome === name).length),
    ]);
  };
  return [
    ...['reader', 'writer', 'channel', 'mode'].map(
      (key) => `${key}: ${countsBy(plans, (plan) => plan[key])}`,
    ),
    ...['source', 'target'].map((side) => `${side} files: ${traitsOf(side, 'format', 'compress')}`),
    `writeMode: ${traitsOf('target', 'writeMode')}`,
    `loadMode replace: ${countsBy(replacements, ({ target }) => target.kind)}`,
    `mysqlwriter: ${countsBy(loads, ({ target }) => `${target.kind} ${target.method}`)}`,
    `upkeep: ${countsBy(upkeeps, ({ upkeep }) => upkeep.kind)}`,
    `published: ${countsBy(
      attempts.flatMap(({ published }) => published),
      String,
    )}`,
    `reads of polling clients: ${results.reduce((total, { reads = 0 }) => total + reads, 0)}`,
    `processes: ${countsBy(attempts, ({ end }) => end)}`,
    '',
    row('fault', ['rounds', ...OUTCOMES]),
    ...[...new Set(faults.map(({ kind }) => kind))].sort().map(faultRow),
    '',
    `not played: ${unplayed(plans).join(', ') || 'none'}`,
  ].join('\n');
}
