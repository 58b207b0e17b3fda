import { toText } from '../../config/tree.js';
import { pluginFoldersOf, usage, type ConfigFlags } from '../flags.js';
import { warnOnStderr } from '../output.js';
import { rerunOf, runJob, type OutcomeFlags, type RerunFlags } from '../run-job.js';
import { adviceOn } from './advice.js';
import { endOf } from './end.js';
import { copyJob } from './job.js';
import { formatJob } from './print.js';
import type { Wishes } from './wishes.js';

export interface CopyFlags extends Wishes, ConfigFlags, OutcomeFlags, RerunFlags {
  printJob?: boolean;
}

/** Returns the exit status. */
export async function copy(flags: CopyFlags, words: string[]): Promise<number> {
  if (words.length < 2) throw usage('give a SOURCE and a TARGET', 'copy');
  const search = { folders: pluginFoldersOf(flags) };
  const surroundings = { search, config: flags.config };
  const source = endOf('reader', words.slice(0, -1), surroundings);
  const target = endOf('writer', words.slice(-1), surroundings);
  if (flags.printJob) {
    const standIns: string[] = [];
    process.stdout.write(`${formatJob(copyJob(source, target, flags, search, standIns))}\n`);
    if (standIns.length > 0) warnOnStderr(`To run this job, set ${standIns.join(' and ')}.`);
    return 0;
  }
  const request = {
    location: 'the job',
    text: toText(copyJob(source, target, flags, search)),
    jobId: -1,
    variables: new Map(),
    pluginFolders: search.folders,
    config: flags.config,
    trustUrl: false,
    ...rerunOf(flags),
  };
  return runJob(
    request,
    { ...flags, mode: 'standalone' },
    { isCalm: true, advise: (message) => adviceOn(message, flags) },
  );
}
