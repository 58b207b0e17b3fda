import { expect, test, vi } from 'vitest';
import { runRequestOf } from '../../../src/cli/commands/run.js';
import { requestOf } from '../../../src/cli/flags.js';
import { parseCommandLine } from '../../../src/cli/program.js';

function options(argv) {
  const { flags, words } = parseCommandLine(argv);
  return { ...flags, request: runRequestOf(flags, words) };
}

async function execute(argv) {
  const { subcommand, flags, words } = parseCommandLine(argv);
  return subcommand.execute(flags, words);
}

test.each([
  ['j.json', { request: { location: 'j.json', jobId: -1 }, loglevel: 'info' }],
  ['run j.json --resume', { request: { location: 'j.json', unfinished: 'resume' } }],
  ['-mode standalone -jobid -1 -job j.json', { request: { location: 'j.json', jobId: -1 } }],
  ['-job=j.json -jobid=7 -m LOCAL', { request: { location: 'j.json', jobId: 7 } }],
  ['--jobid 7 --loglevel=WARN j.json', { request: { jobId: 7 }, loglevel: 'warn' }],
  ['j.json --loglevel all --summary datax', { loglevel: 'debug', summary: 'datax' }],
  ['j.json --loglevel off -q', { loglevel: 'silent', quiet: true }],
])('%s', (line, expected) => expect(options(line.split(' '))).toMatchObject(expected));

test('every -p counts, and wins over --jvm', () => {
  const argv = ['-p-Da=1', '--params=-Db=2', '--jvm', '-Xmx1g -Da=0 -Dc=3', 'j.json'];
  expect(Object.fromEntries(options(argv).request.variables)).toEqual({ a: '1', b: '2', c: '3' });
});

test.each(['verify -jobid 3', 'status', 'check', 'preview', 'channel export'])(
  'datax %s takes its job and variables as a run does',
  (command) => {
    const { flags } = parseCommandLine(`${command} -job j.json -j -Da=1`.split(' '));
    expect(requestOf(flags, [])).toMatchObject({ location: 'j.json', variables: new Map([['a', '1']]) });
  },
);

test('--plugin-dir comes before DATAX_PLUGIN_PATH', () => {
  vi.stubEnv('DATAX_PLUGIN_PATH', 'b::c');
  const { request } = options(['--plugin-dir', 'a', 'j.json']);
  expect(request.pluginFolders).toEqual(['a', 'b', 'c']);
});

test.each([
  ['-q', 'no job given'],
  ['preview a.json -job b.json', 'give exactly one job, not 2'],
  ['a.json b.json -mode distribute --detach', '--detach takes one job'],
  ['plugns', 'Did you mean "plugins"?'],
  ['cpy a.csv b.db --table t', 'Did you mean "copy"?'],
  ['-job', 'argument missing'],
  ['a.json -jobid x', 'Use a whole number'],
  ['a.json -jobid -2', 'Use a whole number'],
  ['a.json -mode cluster', '-mode cluster is not supported'],
  ['a.json --loglevel loud', 'Use debug, info, warn, error or off'],
  ['a.json --log-format xml', 'text, json'],
  ['a.json --quite', 'Did you mean --quiet?'],
  ['a.json -Dpassword=Plum-4471', "unknown option '-Dpassword=…'"],
  ['-r streamreader', 'needs both -r and -w'],
  ['a.json --offline', '--offline goes with datax check\nSee datax --help'],
  ['a.json --channels=2', '--channels goes with datax copy or datax worker'],
  ['a.json --detach', '--detach goes with -mode distribute'],
  ['check a.json --rows 3', '--rows goes with datax preview\nSee datax check --help'],
  ['status a.json --reset-mark', '--reset-mark goes with datax run'],
  ['preview -jobid 3 a.json', '--jobid goes with datax run'],
  ['plugins -p-Dpassword=Plum-4471', '-p goes with datax run, datax check,'],
  ['worker a.json', 'too many arguments'],
  ['preview', 'no job given'],
  ['check --offline', 'no job given'],
  ['verify a.json b.json', 'give exactly one job, not 2'],
  ['channel mend a.json', 'verify, repair, export'],
  ['-q verify a.json', 'the command comes first: datax verify'],
])('%s is a usage error', async (line, problem) => {
  await expect(execute(line.split(' '))).rejects.toThrow(
    expect.objectContaining({ code: 'USAGE', message: expect.stringContaining(problem) }),
  );
});

test.each([
  ['check --offline a.json jobs -p -Da=1', { offline: true, params: ['-Da=1'] }, ['a.json', 'jobs']],
  ['preview --rows 3 a.json --trust-url', { rows: 3, trustUrl: true }, ['a.json']],
  ['verify a.json -q --timeout 2h --metrics-file m.prom', { metricsFile: 'm.prom' }, ['a.json']],
  ['status a.json --temporal host:1 --task-queue q', { temporal: 'host:1', taskQueue: 'q' }, ['a.json']],
  ['channel repair a.json --plugin-dir d', { pluginDir: ['d'] }, ['repair', 'a.json']],
  ['worker --temporal host:1 --channels 4 --shared a b -q', { channels: 4, shared: ['a', 'b'] }, []],
  ['plugins mine --types --job a.json', { types: true, job: 'a.json' }, ['mine']],
  ['new reader mine --dir d', { dir: 'd' }, ['reader', 'mine']],
])('datax %s', (line, flags, words) => {
  expect(parseCommandLine(line.split(' '))).toMatchObject({ flags, words });
});
