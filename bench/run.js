import { summarize } from './compare.js';
import { parseOptions } from './options.js';
import { formatNotes, formatPreface, formatTable } from './report.js';
import { Stage } from './stage.js';
import { tablesOf } from './tables/index.js';
import { runTrials } from './trials.js';

const { rows, runs, tables } = parseOptions(tablesOf);
const notes = [];

async function printTable(
  stage,
  { title, lines, worstFirst, sizeOf = (count) => `${count.toLocaleString('en')} rows` },
) {
  const started = performance.now();
  const results = await runTrials(stage, lines, runs);
  const summaries = lines
    .filter(({ ours, baseline }) => results.has(ours) && results.has(baseline))
    .map((line) => summarize(line, results.get(line.ours), results.get(line.baseline)));
  if (worstFirst) summaries.sort((a, b) => b.ratio - a.ratio);
  if (summaries.length > 0) console.log(formatTable(title, sizeOf(stage.rows), summaries));
  console.error(`${title}: ${Math.round((performance.now() - started) / 1000)} s\n`);
  notes.push(...stage.notes, ...summaries.map(({ note }) => note));
}

console.log(formatPreface(runs));
for (const share of new Set(tables.map((table) => table.share))) {
  const stage = new Stage(Math.ceil(rows * share));
  try {
    for (const table of tables) if (table.share === share) await printTable(stage, table);
  } finally {
    await stage.close();
  }
}
console.log(formatNotes(notes));
