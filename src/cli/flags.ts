import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { DataxError } from '../errors.js';
import { VERSION } from '../version.js';
import { parseDuration, type Duration } from './duration.js';
import type { RunOptions } from './invocation.js';
import { addTemporalFlags, type TemporalFlags } from './temporal-flags.js';

export interface Flags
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

export function usage(problem: string): DataxError {
  return new DataxError('USAGE', `${problem}\nSee datax --help.`);
}

export interface CommandLine {
  flags: Flags;
  words: string[];
  hasWorkerFlags: boolean;
}

/** Undefined if it has printed the help or the version. */
export function parseFlags(argv: string[]): CommandLine | undefined {
  const command = addTemporalFlags(defineCommand());
  try {
    // Commander has no long options with one dash.
    command.parse(
      argv.map((word) => word.replace(/^-(job|jobid|mode)(?==|$)/, '--$1')),
      { from: 'user' },
    );
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return undefined;
    // A stray -Dpassword=… must not be echoed.
    throw usage(error.message.replace(/^error: /, '').replace(/(unknown option '[^=']*)=.*'/s, "$1=…'"));
  }
  const flags = command.opts<Flags>();
  const hasWorkerFlags = flags.shared !== undefined || command.getOptionValueSource('channels') !== 'default';
  return { flags, words: command.args, hasWorkerFlags };
}
