import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { configPaths, readCores } from '../../config/config-folder.js';
import { JobLog } from '../../log/job-log.js';
import { createStopper } from '../../stopping.js';
import * as shared from '../flags.js';
import { Logging } from '../logging.js';
import { masked } from '../with-job.js';

interface Flags extends shared.ConfigFlags, shared.LogFlags, shared.TemporalFlags {
  channels?: number;
  shared?: string[];
}

export function define(command: Command): void {
  command
    .description('run the tasks of distributed jobs on this machine')
    .option(
      '--channels <n>',
      'how many channels it runs at once (default: one a core)',
      shared.countUpTo(999),
    )
    .option('--shared <folder...>', 'folders that all machines see at the same path');
  shared.addTemporalFlags(shared.addLogFlags(shared.addConfigFlags(command)));
}

export function execute(flags: Flags): Promise<void> {
  const log = new JobLog(new Logging(flags).show({ isCalm: false }).output);
  const stopper = createStopper();
  for (const name of ['SIGINT', 'SIGTERM'])
    process.on(name, () => (stopper.signal.aborted ? process.exit(1) : stopper.abort()));
  const options = {
    channels: flags.channels ?? availableParallelism(),
    pluginFolders: shared.pluginFoldersOf(flags),
    shared: flags.shared ?? [],
    // A step runs in another working folder.
    config: (flags.config ?? process.env.DATAX_CONFIG) ? dirname(configPaths(flags.config).core) : undefined,
  };
  return masked(log, async () => {
    const { checkInstalled, noAddress, temporalSettings } = await import('../../temporal/settings.js');
    const cores = readCores(flags.config);
    const settings = (await temporalSettings(shared.temporalKeysOf(flags), cores, log)) ?? noAddress();
    checkInstalled('datax worker', ['activity', 'client', 'worker', 'workflow']);
    const { runWorker } = await import('../../temporal/worker/worker.js');
    await runWorker(settings, options, log, stopper.signal);
  });
}
