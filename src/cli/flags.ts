// The flags that several commands share.

import { delimiter } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { DATE_FORMS, parseGivenDate } from '../config/dates.js';
import type { JobRequest } from '../config/load.js';
import { DataxError } from '../errors.js';
import type { JsonObject } from '../json.js';
import type { Level } from '../log/logger.js';
import type { LogFormat } from '../log/output.js';
import { parseDefines } from './defines.js';

const AMOUNT = String.raw`(\d+(?:\.\d+)?)`;
const DURATION = new RegExp(`^(?:${AMOUNT}d)?(?:${AMOUNT}h)?(?:${AMOUNT}m)?(?:${AMOUNT}s)?$`);
const UNITS_MS = [86_400_000, 3_600_000, 60_000, 1000];

export function usage(problem: string, command?: string): DataxError {
  return new DataxError('USAGE', `${problem}\nSee datax ${command ? `${command} ` : ''}--help.`);
}

/** Commander's parser for a flag that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Commander's parser for a count. */
export function countUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use a whole number from 1 to ${most}.`);
  };
}

export interface Duration {
  text: string;
  milliseconds: number;
}

/** Commander's parser for `90`, `90s` or `1h30m`. */
export function parseDuration(given: string): Duration {
  const text = /^[\d.]+$/.test(given) ? `${given}s` : given;
  const amounts = DURATION.exec(text)?.slice(1) ?? [];
  const milliseconds = UNITS_MS.reduce((sum, unit, index) => sum + unit * Number(amounts.at(index) ?? 0), 0);
  if (milliseconds > 0) return { text, milliseconds };
  throw new InvalidArgumentError('Use a time above zero, such as 90, 90s, 15m, 2h, 1h30m or 1d.');
}

export interface PluginFlags {
  pluginDir?: string[];
}

export function addPluginFlags(command: Command): Command {
  return command.option(
    '--plugin-dir <folder>',
    'a folder of further plugins; also DATAX_PLUGIN_PATH',
    collect,
  );
}

export function pluginFoldersOf({ pluginDir = [] }: PluginFlags): string[] {
  return [...pluginDir, ...(process.env.DATAX_PLUGIN_PATH ?? '').split(delimiter)].filter(Boolean);
}

export interface ConfigFlags extends PluginFlags {
  config?: string;
}

export function addConfigFlags(command: Command): Command {
  return addPluginFlags(command).option(
    '--config <folder>',
    'the folder of connections.json and core.json; also DATAX_CONFIG',
  );
}

export interface JobFlags extends ConfigFlags {
  job?: string;
  jobid?: number;
  params?: string[];
  jvm?: string[];
  trustUrl?: boolean;
  date?: string;
  /** When the command started. It is no flag, but every job of the command gets it like one. */
  now?: number;
}

/** For every command that loads a job. Its last argument is that job. */
export function addJobFlags(
  command: Command,
  name = '[JOB]',
  meaning = 'a file, or an http(s) URL',
): Command {
  return addConfigFlags(command)
    .argument(name, meaning)
    .allowExcessArguments()
    .setOptionValue('now', Date.now())
    .option('--job <file|url>', 'the job, as an option')
    .option('-j, --jvm <flags>', 'JVM flags; their -D words define variables, the rest is ignored', collect)
    .option('-p, --params <defines>', `variables: "-Dday=2025-01-31 -Dcity='New York'"`, collect)
    .option('--date <date>', 'the day or time that ${date:…} goes by, for a backfill (default: now)', toDate)
    .option(
      '--trust-url',
      'let a job from a URL use connections, ${env:NAME}, ${file:PATH}, encrypted values and dx_js',
    );
}

function toDate(text: string): string {
  if (parseGivenDate(text)) return text;
  throw new InvalidArgumentError(`Use ${DATE_FORMS}.`);
}

export function jobsOf({ job }: JobFlags, words: string[]): string[] {
  if (job !== undefined) return [job, ...words];
  if (words.length === 0) throw usage('no job given');
  return words;
}

/** For the one job that the flags and words name. */
export function requestOf(flags: JobFlags, words: string[]): JobRequest {
  const jobs = jobsOf(flags, words);
  if (jobs.length > 1) throw usage(`give exactly one job, not ${jobs.length}`);
  return {
    location: jobs[0],
    jobId: flags.jobid ?? -1,
    variables: new Map([
      ...(flags.jvm ?? []).flatMap((text) => parseDefines(text, '--jvm', true)),
      ...(flags.params ?? []).flatMap((text) => parseDefines(text, '-p', false)),
    ]),
    now: flags.now,
    date: flags.date,
    pluginFolders: pluginFoldersOf(flags),
    config: flags.config,
    trustUrl: flags.trustUrl ?? false,
    onlyVerifies: false,
    asDatax: process.env.DATAX_LAUNCHER === 'datax.py',
  };
}

export interface LogFlags {
  loglevel: Level | 'silent';
  quiet?: boolean;
  verbose?: boolean;
  logFormat: LogFormat;
  logFile?: string;
}

export function addLogFlags(command: Command): Command {
  return command
    .addOption(
      new Option('--loglevel <level>', 'debug, info, warn, error or off')
        .argParser(toLevel)
        .default('info')
        .implies({ verbose: true }),
    )
    .option('-q, --quiet', 'log only warnings and errors to stdout')
    .addOption(
      new Option('--log-format <format>', 'the form of log lines').choices(['text', 'json']).default('text'),
    )
    .option('--log-file <file>', 'also append the log to this file, in full even with --quiet');
}

function toLevel(text: string): LogFlags['loglevel'] {
  const level = text.toLowerCase();
  if (level === 'debug' || level === 'info' || level === 'warn' || level === 'error') return level;
  if (level === 'all' || level === 'trace') return 'debug';
  if (level === 'off') return 'silent';
  throw new InvalidArgumentError('Use debug, info, warn, error or off.');
}

export interface TemporalFlags {
  temporal?: string;
  namespace?: string;
  taskQueue?: string;
  tls?: boolean;
  tlsCa?: string;
  tlsCert?: string;
  tlsKey?: string;
}

export function addTemporalFlags(command: Command): Command {
  return command
    .optionsGroup('Distributed runs:')
    .option('--temporal <host:port>', "Temporal's address")
    .option('--namespace <name>', "Temporal's namespace (default: default)")
    .option('--task-queue <name>', 'the queue that workers take from (default: datax)')
    .option('--tls', 'connect to Temporal with TLS')
    .option('--tls-ca <file>', "the CA of Temporal's certificate")
    .option('--tls-cert <file>', 'a client certificate for Temporal')
    .option('--tls-key <file>', "that certificate's key");
}

/** The keys of `core.temporal` that the flags set. */
export function temporalKeysOf(flags: TemporalFlags): JsonObject {
  const { temporal: address, namespace, taskQueue, tls, tlsCa, tlsCert, tlsKey } = flags;
  return { address, namespace, taskQueue, tls, tlsCa, tlsCert, tlsKey };
}
