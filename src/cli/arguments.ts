import { delimiter, dirname } from 'node:path';
import type { JobRequest } from '../config/load.js';
import { parseDefines } from './defines.js';
import { parseFlags, usage, type CommandLine, type Flags } from './flags.js';
import type { Inspection, Invocation, LogOptions } from './invocation.js';
import { temporalKeysOf } from './temporal-flags.js';

const JOB_COMMANDS = ['check', 'preview', 'verify'];

export function parseArguments(argv: string[], env: NodeJS.ProcessEnv): Invocation {
  const line = parseFlags(argv);
  if (!line) return { command: 'none' };
  const { flags } = line;

  const pluginFolders = [...flags.pluginDir, ...(env.DATAX_PLUGIN_PATH ?? '').split(delimiter)].filter(
    Boolean,
  );
  if (flags.reader !== undefined || flags.writer !== undefined) {
    if (!flags.reader || !flags.writer) throw usage('a job template needs both -r and -w');
    return { command: 'template', reader: flags.reader, writer: flags.writer, pluginFolders };
  }

  const [first, ...rest] = line.words;

  if (first === 'worker') {
    if (rest.length > 0 || flags.job) throw usage('datax worker takes no job');
    const { channels, shared = [] } = flags;
    return {
      command: 'worker',
      options: { ...logOptionsOf(flags), channels, pluginFolders, shared },
      temporal: temporalKeysOf(flags),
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

  return jobInvocation(line, pluginFolders, env.DATAX_LAUNCHER === 'datax.py');
}

/** The commands that take a job. */
function jobInvocation(line: CommandLine, pluginFolders: string[], viaPython: boolean): Invocation {
  const {
    flags,
    words: [first, ...rest],
  } = line;
  const temporal = temporalKeysOf(flags);
  const [inspection, words] = JOB_COMMANDS.includes(first) ? [undefined, rest] : inspectionIn(line.words);
  const jobs = [...(flags.job === undefined ? [] : [flags.job]), ...words];
  if (jobs.length === 0 || (jobs.length > 1 && first !== 'check'))
    throw usage(jobs.length === 0 ? 'no job given' : `give exactly one job, not ${jobs.length}`);
  // DataX's "local" mode runs in one process too.
  if (!/^(standalone|local|distribute)$/i.test(flags.mode))
    throw usage(`-mode ${flags.mode} is not supported; use standalone or distribute`);
  const distributes = /^distribute$/i.test(flags.mode);
  if (!distributes && (flags.detach || (flags.temporal && inspection !== 'status')))
    throw usage(`${flags.detach ? '--detach' : '--temporal'} goes with -mode distribute`);
  if (line.hasWorkerFlags) throw usage('--channels and --shared go with datax worker');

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
    asDatax: viaPython,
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
    ...logOptionsOf(flags),
    ...{ request, report, metricsFile, timeout, summary },
    summaryRequested: flags.summary !== undefined,
    temporal: distributes ? temporal : undefined,
  };
  if (!flags.detach) return { command: 'run', options };
  if (report ?? metricsFile ?? timeout)
    throw usage('--report, --metrics-file and --timeout need a command that waits, so not --detach');
  return { command: 'detach', options, temporal };
}

function logOptionsOf({ loglevel: level, quiet = false, logFormat, logFile }: Flags): LogOptions {
  return { level, quiet, logFormat, logFile };
}

/** The command that the words start with, if any, and the rest of them. */
function inspectionIn(words: string[]): [Inspection | undefined, string[]] {
  const [first, second] = words;
  if (first === 'status') return [first, words.slice(1)];
  if (first !== 'channel') return [undefined, words];
  if (second === 'verify' || second === 'repair' || second === 'export') return [second, words.slice(2)];
  throw usage('datax channel must be followed by verify, repair or export');
}
