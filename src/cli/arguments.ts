import { delimiter, dirname } from 'node:path';
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import type { JobRequest } from '../config/load.js';
import { DataxError } from '../errors.js';
import { VERSION } from '../version.js';
import { parseDefines } from './defines.js';
import { parseDuration, type Duration } from './duration.js';
import type { Inspection, Invocation, RunOptions } from './invocation.js';
import { addTemporalFlags, temporalKeysOf, type TemporalFlags } from './temporal-flags.js';

interface Flags
  extends TemporalFlags, Pick<RunOptions, 'logFormat' | 'logFile' | 'report' | 'metricsFile' | 'timeout'> {
  job?: string;
  jobid: number;
  mode: string;
  params: string[];
  jvm: string[];
  reader?: string;
  writer?: string;
  loglevel: RunOptions['level'];
  quiet?: boolean;
  summary?: RunOptions['summary'];
  pluginDir: string[];
  trustUrl?: boolean;
  resume?: boolean;
  restart?: boolean;
  resetMark?: boolean;
  offline?: boolean;
  rows: number;
  dir: string;
  types?: boolean;
}

const JOB_COMMANDS = ['check', 'preview', 'verify'];

const LEVELS = new Map<string, RunOptions['level']>([
  ...(['debug', 'info', 'warn', 'error'] as const).map((level) => [level, level] as const),
  ['all', 'debug'],
  ['trace', 'debug'],
  ['off', 'silent'],
]);

function toLevel(text: string): RunOptions['level'] {
  const level = LEVELS.get(text.toLowerCase());
  if (level) return level;
  throw new InvalidArgumentError('Use debug, info, warn, error or off.');
}

function toJobId(text: string): number {
  if (/^(-1|\d+)$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError('Use a whole number, or -1 to take it from the URL.');
}

function toRowCount(text: string): number {
  if (/^[1-9]\d{0,3}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a whole number from 1 to 9999.');
}

function toDuration(text: string): Duration {
  const duration = parseDuration(text);
  if (duration) return duration;
  throw new InvalidArgumentError('Use a time above zero, such as 90, 90s, 15m, 2h, 1h30m or 1d.');
}

function repeatable(flags: string, description: string): Option {
  return new Option(flags, description)
    .argParser((value, all: string[]) => [...all, value])
    .default([], 'none');
}

function defineCommand(): Command {
  return new Command('datax')
    .description('Runs a DataX job file. -job, -jobid and -mode also work with one dash.')
    .usage(
      '[options] JOB\n       datax -job FILE|URL [-jobid N] [-mode standalone|distribute]\n       datax worker --temporal HOST:PORT\n       datax check [--offline] JOB...\n       datax preview|verify|status JOB\n       datax channel verify|repair|export JOB\n       datax -r READER -w WRITER\n       datax plugins [NAME]\n       datax new reader|writer|transformer NAME',
    )
    .argument('[JOB]', 'the job: a file, or an http(s) URL')
    .option('--job <file|url>', 'the job, as an option')
    .option('--jobid <n>', 'the id in logs and the report; -1 takes it from the URL', toJobId, -1)
    .option('-m, --mode <mode>', 'standalone, or distribute to run on workers', 'standalone')
    .addOption(repeatable('-p, --params <defines>', `variables: "-Dday=2025-01-31 -Dcity='New York'"`))
    .addOption(
      repeatable('-j, --jvm <flags>', 'JVM flags; their -D words define variables, the rest is ignored'),
    )
    .option('--resume', "keep checkpoints, and continue this job's unfinished run if there is one")
    .option('--restart', 'keep checkpoints, but discard an unfinished run')
    .option('--reset-mark', "clear an incremental job's mark, so that this run reads from the start")
    .option('-r, --reader <name>', 'with -w: print a job template for these plugins')
    .option('-w, --writer <name>', 'with -r: print a job template for these plugins')
    .option('--loglevel <level>', 'debug, info, warn, error or off', toLevel, 'info')
    .option('-q, --quiet', 'log only warnings and errors to stdout')
    .addOption(
      new Option('--log-format <format>', 'the form of log lines').choices(['text', 'json']).default('text'),
    )
    .option('--log-file <file>', 'also append the log to this file, in full even with --quiet')
    .option('--report <file>', 'write the outcome as JSON, on success and on failure')
    .option('--metrics-file <file>', "write the outcome in Prometheus' text format, for node_exporter")
    .option('--timeout <duration>', 'stop the job after this long: 90s, 15m, 1h30m', toDuration)
    .addOption(
      new Option('--summary <style>', "datax prints DataX's Chinese block").choices(['english', 'datax']),
    )
    .addOption(repeatable('--plugin-dir <folder>', 'a folder of further plugins; also DATAX_PLUGIN_PATH'))
    .option(
      '--trust-url',
      'let a job from a URL read ${env:NAME} and ${file:PATH}, decrypt values and run dx_js',
    )
    .option('--offline', 'with check: connect to nothing')
    .option('--rows <n>', 'with preview: how many rows to show', toRowCount, 10)
    .option('--dir <folder>', "with new: where to create the plugin's folder", '.')
    .option('--types', 'with plugins NAME: print the TypeScript type of its options')
    .version(VERSION)
    .addHelpText(
      'after',
      '\nExit status: 0 success, 1 failure, 2 wrong usage, 75 another copy is running, 124 timed out, 128+n stopped by signal n.',
    )
    .allowExcessArguments()
    .configureOutput({ outputError: () => {} })
    .exitOverride();
}

export function parseArguments(argv: string[], env: NodeJS.ProcessEnv): Invocation {
  const command = addTemporalFlags(defineCommand());
  try {
    // Commander has no long options with one dash.
    command.parse(
      argv.map((word) => word.replace(/^-(job|jobid|mode)(?==|$)/, '--$1')),
      { from: 'user' },
    );
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return { command: 'none' };
    // A stray -Dpassword=… must not be echoed.
    throw usage(error.message.replace(/^error: /, '').replace(/(unknown option '[^=']*)=.*'/s, "$1=…'"));
  }
  const flags = command.opts<Flags>();
  const pluginFolders = [...flags.pluginDir, ...(env.DATAX_PLUGIN_PATH ?? '').split(delimiter)].filter(
    Boolean,
  );
  if (flags.reader !== undefined || flags.writer !== undefined) {
    if (!flags.reader || !flags.writer) throw usage('a job template needs both -r and -w');
    return { command: 'template', reader: flags.reader, writer: flags.writer, pluginFolders };
  }

  const [first, ...rest] = command.args;
  const { loglevel: level, quiet = false, logFormat, logFile } = flags;
  const temporal = temporalKeysOf(flags);
  if (first === 'worker') {
    if (rest.length > 0 || flags.job) throw usage('datax worker takes no job');
    const { channels, shared = [] } = flags;
    return {
      command: 'worker',
      options: { level, quiet, logFormat, logFile, channels, pluginFolders, shared },
      temporal,
    };
  }
  if (first === 'new') {
    if (rest.length !== 2 || !['reader', 'writer', 'transformer'].includes(rest[0]))
      throw usage('use datax new reader|writer|transformer NAME');
    return { command: 'new', kind: rest[0], name: rest[1], parent: flags.dir };
  }
  if (first === 'plugins') {
    if (rest.length > 1 || (flags.types && rest.length === 0))
      throw usage('use datax plugins, or datax plugins NAME');
    const search = { folders: pluginFolders, jobFolder: flags.job && dirname(flags.job) };
    return { command: 'plugins', name: rest.at(0), search, asTypes: flags.types ?? false };
  }

  const [inspection, words] = JOB_COMMANDS.includes(first) ? [undefined, rest] : inspectionIn(command.args);
  const jobs = [...(flags.job === undefined ? [] : [flags.job]), ...words];
  if (jobs.length === 0 || (jobs.length > 1 && first !== 'check'))
    throw usage(jobs.length === 0 ? 'no job given' : `give exactly one job, not ${jobs.length}`);
  // DataX's "local" mode runs in one process too.
  if (!/^(standalone|local|distribute)$/i.test(flags.mode))
    throw usage(`-mode ${flags.mode} is not supported; use standalone or distribute`);
  const distributes = /^distribute$/i.test(flags.mode);
  if (!distributes && (flags.detach || (flags.temporal && inspection !== 'status')))
    throw usage(`${flags.detach ? '--detach' : '--temporal'} goes with -mode distribute`);
  if (flags.shared || command.getOptionValueSource('channels') !== 'default')
    throw usage('--channels and --shared go with datax worker');

  const viaPython = env.DATAX_LAUNCHER === 'datax.py';
  const variables = new Map([
    ...flags.jvm.flatMap((text) => parseDefines(text, '--jvm', true)),
    ...flags.params.flatMap((text) => parseDefines(text, '-p', false)),
  ]);
  const request: JobRequest = {
    location: jobs[0],
    jobId: flags.jobid,
    variables,
    pluginFolders,
    trustUrl: flags.trustUrl ?? false,
    unfinished: flags.restart || flags.resetMark ? 'restart' : flags.resume ? 'resume' : undefined,
    resetsMark: flags.resetMark,
    onlyVerifies: first === 'verify',
    defaultTimeZone: viaPython ? 'GMT+8' : undefined,
  };
  if (flags.resetMark && (inspection || JOB_COMMANDS.includes(first)))
    throw usage('--reset-mark goes with a run: datax --reset-mark JOB');
  if (
    (flags.timeout || flags.metricsFile !== undefined) &&
    (inspection || first === 'check' || first === 'preview')
  )
    throw usage(`${flags.timeout ? '--timeout' : '--metrics-file'} goes with a run or with datax verify`);
  if (first === 'check') {
    const requests = jobs.map((location) => ({ ...request, location }));
    return { command: 'check', requests, isOffline: flags.offline ?? false };
  }
  if (flags.offline) throw usage('--offline goes with datax check');
  if (first === 'preview') return { command: 'preview', request, rows: flags.rows };
  if (inspection) return { command: 'inspect', inspection, request, temporal };
  const { report, metricsFile, timeout, summary = viaPython ? 'datax' : 'english' } = flags;
  const options = {
    ...{ request, level, quiet, logFormat, logFile, report, metricsFile, timeout, summary },
    summaryRequested: flags.summary !== undefined,
    temporal: distributes ? temporal : undefined,
  };
  if (!flags.detach) return { command: 'run', options };
  if (report ?? metricsFile ?? timeout)
    throw usage('--report, --metrics-file and --timeout need a command that waits, so not --detach');
  return { command: 'detach', options, temporal };
}

/** The command that the words start with, if any, and the rest of them. */
function inspectionIn(words: string[]): [Inspection | undefined, string[]] {
  const [first, second] = words;
  if (first === 'status') return [first, words.slice(1)];
  if (first !== 'channel') return [undefined, words];
  if (second === 'verify' || second === 'repair' || second === 'export') return [second, words.slice(2)];
  throw usage('datax channel must be followed by verify, repair or export');
}

function usage(problem: string): DataxError {
  return new DataxError('USAGE', `${problem}\nSee datax --help.`);
}
