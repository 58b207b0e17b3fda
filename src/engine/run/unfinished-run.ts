import { existsSync } from 'node:fs';
import { channelPlanOf } from '../../progress/channel-plan.js';
import { identify } from '../../progress/identity.js';
import { RunNote } from '../../progress/run-note.js';
import { DataxError } from '../../errors.js';
import type { Steps } from '../steps/steps.js';
import { stateFolder } from '../../storage/state-folder.js';

/** The unfinished run that one without checkpoints would discard. It fails if buffered rows would go with that. */
export async function discardableRun(steps: Steps): Promise<RunNote | undefined> {
  if (!existsSync(stateFolder())) return undefined;
  const { config } = steps.environment;
  const identity = identify(config, steps.content, steps.plugins);
  const note = new RunNote(identity);
  if (!note.isUnfinished) return undefined;
  const { describeBacklog, Store } = await import('../../file-channel/job/store.js');
  const store = new Store(channelPlanOf(config, identity));
  const backlog = store.backlog();
  if (backlog.rows === 0) return note;
  const problem = `the file channel in ${store.folders.dataDirs[0]} has a backlog (${describeBacklog(backlog)}), which a run without checkpoints would discard`;
  const remedy = 'Set core.transport.channel.class to "file" to deliver it, or run with --restart';
  throw new DataxError('STATE', `${problem}. ${remedy}`);
}
