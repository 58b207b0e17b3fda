import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError } from 'commander';
import { keepTemporaryFilesInMemory } from '../test/support/memory-folder.js';
import { describeShape } from '../test/support/shapes.js';
import { canMount } from './disk.js';
import { faultsOf, planRound } from './plan.js';
import { describeUpkeep } from './plan-upkeep.js';
import { playRound } from './play.js';
import { cpuTimes, playAll } from './schedule.js';
import { instancesOf, startServers } from './servers.js';
import { summarize } from './summary.js';

function wholeNumber(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

const options = new Command('npm run soak --')
  .option('--seed <n>', 'decides every round; random unless set', wholeNumber)
  .option('--rounds <n>', 'how many rounds to plan', wholeNumber, 100)
  .option('--round <n...>', 'play only these rounds', (text, list = []) => [...list, wholeNumber(text)])
  .option('--only <words...>', 'play only the rounds whose line has all these words')
  .option('--parallel <n>', 'how many rounds run at once; more do while the cores are idle', wholeNumber, 5)
  .option('--minutes <n>', 'start no round after this long', wholeNumber, 30)
  .parse()
  .opts();
const seed = options.seed ?? randomInt(1, 1e6);

function describe(plan) {
  const end = ({ plugin, kind, server, format, compress, method, paging, swaps, isPartitioned }) =>
    [
      server ?? (plugin === 'rdbms' && kind),
      format,
      compress,
      method,
      paging,
      swaps && 'replace',
      isPartitioned && 'partitions',
    ]
      .filter(Boolean)
      .join(' ');
  const faults = faultsOf(plan).map(({ kind, side }) => (side ? `${kind} (${side})` : kind));
  const line = `${plan.reader} ${end(plan.source)} > ${plan.channel} > ${plan.writer} ${end(plan.target)}`;
  const shape = plan.shape ? `; shaped ${describeShape(plan.shape)}` : '';
  const upkeep = plan.upkeep ? `; ${describeUpkeep(plan)}` : '';
  return `${line.replace(/ +/g, ' ').trim()}, ${plan.isUnasked ? 'unasked ' : ''}${plan.mode}: ${faults.join(', ')}${upkeep}${shape}`;
}

function report({ plan, error, folder }, seconds) {
  console.log(`${error ? 'FAILED' : 'ok'} ${plan.number} ${describe(plan)} (${seconds.toFixed(0)} s)`);
  if (!error) return;
  const repeat = `npm run soak -- --seed ${seed} --round ${plan.number}`;
  console.log(
    `${error.message}\nIts files are in ${folder}\nRepeat it with: ${repeat}`.replace(/^/gm, '    '),
  );
}

// Exit handlers end the jobs and unmount the disks.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

keepTemporaryFilesInMemory();

const numbers = options.round ?? Array.from({ length: options.rounds }, (_, index) => index + 1);
const plans = [...new Set(numbers)]
  .map((number) => planRound(seed, number))
  .filter((plan) => (options.only ?? []).every((word) => describe(plan).includes(word)));
console.log(
  `Seed ${seed}. A full disk is ${canMount ? 'a small tmpfs' : "a limit on the size of the job's files"}.`,
);
const servers = await startServers(plans.flatMap(instancesOf));
const results = [];
const began = { at: Date.now(), ...cpuTimes() };

// A run that is interrupted gets its summary too.
process.on('exit', () => {
  const pace = (results.length / (Date.now() - began.at)) * 60_000;
  const cost = (cpuTimes().busy - began.busy) / 1000 / Math.max(results.length, 1);
  const failed = results.filter(({ error }) => error).map(({ plan }) => plan.number);
  console.log(`\n${summarize(results)}\n`);
  console.log(`${pace.toFixed(0)} rounds a minute, with ${cost.toFixed(1)} s of the machine's CPU for each.`);
  console.log(
    `Seed ${seed}: ${results.length} of ${plans.length} rounds played, ${failed.length} failed. ${failed.join(' ')}`.trim(),
  );
  if (failed.length > 0 || results.length === 0) process.exitCode = 1;
});

try {
  const playable = plans.filter((plan) => instancesOf(plan).every((name) => servers[name]));
  await playAll(playable, options, async (plan) => {
    const startedAt = Date.now();
    const result = await playRound(plan, servers);
    report(result, (Date.now() - startedAt) / 1000);
    results.push(result);
  });
} finally {
  await Promise.all(Object.values(servers).map((server) => server.stop()));
}
