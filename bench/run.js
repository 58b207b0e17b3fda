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
const stageOf = ({ share, stage }) => `${share} ${stage}`;
for (const key of new Set(tables.map(stageOf))) {
  const own = tables.filter((table) => stageOf(table) === key);
  const stage = new Stage(Math.ceil(rows * own[0].share));
  try {
    for (const table of own) await printTable(stage, table);
  } finally {
    await stage.close();
  }
}
console.log(formatNotes(notes));
