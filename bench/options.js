import { InvalidArgumentError, program } from 'commander';
import { againstBuild } from './other-build.js';
import { shapesOf } from './wide/shapes.js';

const atLeast = (least) => (text) => {
  if (!/^\d+$/.test(text) || Number(text) < least) {
    throw new InvalidArgumentError(`Expected a whole number, at least ${least}.`);
  }
  return Number(text);
};

const namesOf = (table, line) => [table.name, line.name, `${table.name}:${line.name}`];

/** Gives `{ rows, runs, tables }`, where the tables keep only their chosen lines. */
export function parseOptions(tablesOf) {
  const tables = tablesOf(0);
  const known = tables.flatMap((table) => table.lines.flatMap((line) => namesOf(table, line)));
  const names = (text) => {
    const unknown = text.split(',').find((name) => !known.includes(name));
    if (unknown === undefined) return text.split(',');
    throw new InvalidArgumentError(`No table or line is named "${unknown}". --help lists them.`);
  };
  const listing = tables.map(
    ({ name, lines }) => `  ${name}: ${[...new Set(lines.map((line) => line.name))].join(', ')}`,
  );
  const { rows, runs, seed, shapes, only, skip, against } = program
    .name('node bench/run.js')
    .description('Measures datax against its baselines and prints the results as Markdown.')
    .option('--rows <n>', 'rows in the source table; some tables take a quarter', atLeast(4000), 2_000_000)
    .option('--runs <n>', 'alternated runs of each side', atLeast(1), 3)
    .option('--seed <n>', 'decides the data of the wide tables', atLeast(1), 1)
    .option(
      '--shapes <name,name>',
      `only these shapes of the wide tables: ${Object.keys(shapesOf(0)).join(', ')}`,
    )
    .option('--only <name,name>', 'only these, each a table, a line or table:line', names)
    .option('--skip <name,name>', 'none of these', names)
    .option('--against <folder>', 'compare with another built checkout, and not with the baselines')
    .addHelpText('after', `\nTables and their lines:\n${listing.join('\n')}`)
    .parse()
    .opts();
  const chosenLines = (table) =>
    table.lines.filter((line) => {
      const isIn = (list) => list?.some((name) => namesOf(table, line).includes(name));
      const hasShape = !line.shape || (shapes?.split(',').includes(line.shape) ?? true);
      return (isIn(only) ?? true) && !isIn(skip) && hasShape;
    });
  const chosen = tablesOf(seed)
    .map((table) => ({ share: 1, ...table, lines: chosenLines(table) }))
    .map((table) => (against ? againstBuild(table, against) : table));
  return { rows, runs, tables: chosen.filter(({ lines }) => lines.length > 0) };
}
