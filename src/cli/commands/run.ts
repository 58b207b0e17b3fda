import type { Command } from 'commander';
import type { JobRequest } from '../../config/load.js';
import type { Json } from '../../json.js';
import { findPlugin, type PluginKind } from '../../loader/catalog.js';
import type { OptionSchema } from '../../loader/option-schema.js';
import { JobLog } from '../../log/job-log.js';
import { createStopper } from '../../stopping.js';
import { countUpTo, jobsOf, pluginFoldersOf, requestOf, usage } from '../flags.js';
import type { FleetFlags } from '../fleet/fleet.js';
import { isFolder } from '../job-files.js';
import { Logging } from '../logging.js';
import {
  addRerunFlags,
  addRunJobFlags,
  isDistributed,
  remoteEngine,
  rerunOf,
  runJob,
  type RerunFlags,
} from '../run-job.js';
import { masked } from '../with-job.js';

interface Flags extends FleetFlags, RerunFlags {
  reader?: string;
  writer?: string;
  detach?: boolean;
}

export function define(command: Command): void {
  addRerunFlags(command)
    .summary('run jobs; this is the default command')
    .description(
      'Runs one job or several. The word "run" may be left out, and -job, -jobid and -mode also work with one dash.',
    )
    .usage(
      '[options] JOB...\n       datax -job FILE|URL [-jobid N] [-mode standalone|distribute]\n       datax -r READER -w WRITER',
    )
    .option('--parallel <n>', 'of several jobs, run this many at once (default: 1)', countUpTo(256))
    .option('--keep-going', 'start further jobs after one has failed')
    .option('-r, --reader <name>', 'with -w: print a job template for these plugins')
    .option('-w, --writer <name>', 'with -r: print a job template for these plugins');
  addRunJobFlags(command, '[JOB...]', 'files, URLs, and folders with .json files in or below them').option(
    '--detach',
    'submit the job, and do not wait for it',
  );
}

export async function execute(flags: Flags, words: string[]): Promise<number | void> {
  if (flags.reader !== undefined || flags.writer !== undefined) return printTemplate(flags);
  const jobs = jobsOf(flags, words);
  if (jobs.length > 1 || flags.parallel || flags.keepGoing || isFolder(jobs[0])) {
    if (flags.detach) throw usage('--detach takes one job');
    return (await import('../fleet/run.js')).runFleet(flags, jobs);
  }
  const request = runRequestOf(flags, words);
  if (!flags.detach) return runJob(request, flags);
  if (!isDistributed(flags)) throw usage('--detach goes with -mode distribute');
  if (flags.report ?? flags.metricsFile ?? flags.timeout)
    throw usage('--report, --metrics-file and --timeout need a command that waits, so not --detach');
  const log = new JobLog(new Logging(flags, [request.location]).show({ isCalm: false }).output);
  await masked(log, async () => (await remoteEngine(log, flags)).detach(request, createStopper().signal));
}

export function runRequestOf(flags: Flags, words: string[]): JobRequest {
  return { ...requestOf(flags, words), ...rerunOf(flags) };
}

/** Only JSON is printed, so that it can be redirected into a file. */
function printTemplate(flags: Flags): void {
  const side = (kind: PluginKind, name: string): Json => ({
    name,
    parameter: skeleton(findPlugin(kind, name, { folders: pluginFoldersOf(flags) }).manifest.options),
  });
  if (!flags.reader || !flags.writer) throw usage('a job template needs both -r and -w');
  const content = [{ reader: side('reader', flags.reader), writer: side('writer', flags.writer) }];
  process.stdout.write(
    `${JSON.stringify({ job: { content, setting: { speed: { channel: 1 } } } }, null, 4)}\n`,
  );
}

/** The options that are required or have an example, in sorted order. */
function skeleton(schema: OptionSchema): Json {
  if (schema.examples) return schema.examples[0];
  if (schema.type === 'array') return schema.items?.properties ? [skeleton(schema.items)] : [];
  if (schema.type !== 'object') return schema.default ?? '';
  const shown = Object.entries(schema.properties ?? {})
    .filter(([key, option]) => option.examples ?? schema.required?.includes(key))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(shown.map(([key, option]) => [key, skeleton(option)]));
}
