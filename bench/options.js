import { InvalidArgumentError, Option, program } from 'commander';

const atLeast = (least) => (text) => {
  if (!/^\d+$/.test(text) || Number(text) < least) {
    throw new InvalidArgumentError(`Expected a whole number, at least ${least}.`);
  }
  return Number(text);
};

const someOf = (known) => (text) => {
  const names = text.split(',');
  if (names.every((name) => known.includes(name))) return names;
  throw new InvalidArgumentError(`Choose from ${known.join(', ')}.`);
};

export function parseOptions(cases) {
  const names = cases.map(({ name }) => name);
  const servers = [...new Set(cases.flatMap(({ fixture }) => fixture.servers))];
  const { rows, runs, server, only } = program
    .name('node bench/run.js')
    .description('Measures datax against its baselines and prints the results as Markdown.')
    .option('--rows <n>', 'rows in the source table', atLeast(1000), 2_000_000)
    .option('--runs <n>', 'alternated runs of each side', atLeast(1), 5)
    .addOption(new Option('--server <name>', 'only this server').choices(servers))
    .option('--only <name,name>', `only these cases: ${names.join(', ')}`, someOf(names))
    .parse()
    .opts();
  return {
    rows,
    runs,
    servers: server ? [server] : servers,
    cases: cases.filter(({ name, isAvailable = () => true }) => (only ? only.includes(name) : isAvailable())),
  };
}
