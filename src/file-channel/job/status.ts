import { channelPlanOf } from '../../progress/channel-plan.js';
import type { JobCheckpoints } from '../../progress/set-up.js';
import type { Steps } from '../../engine/steps/steps.js';
import { localDisk } from '../log/disk.js';
import { setAsideFolderOf } from '../task/paths.js';
import { describeBacklog, siblingsOf, Store } from './store.js';

/** The lines of `datax status` about the job's file channel, if it has one or has had one. */
export function channelStatus(steps: Steps, { plan, identity, feed }: JobCheckpoints): string[] {
  const { config } = steps.environment;
  const store = new Store(plan.channel ?? channelPlanOf(config, identity, feed));
  const backlog = store.backlog();
  if (!plan.channel && backlog.bytes === 0) return [];
  const folder = setAsideFolderOf(store.folders);
  const setAside = localDisk.names(folder).filter((name) => !name.endsWith('.txt'));
  return [
    `Backlog: ${describeBacklog(backlog)}, in ${store.folders.dataDirs.join(', ')}`,
    ...siblingsOf(store.folders, config, identity, 'target').map(
      (other) =>
        `Backlog for another target: ${describeBacklog(other.backlog())}, in ${other.folders.dataDirs.join(', ')}`,
    ),
    ...(setAside.length > 0 ? [`Set aside from the channel: ${setAside.length}, in ${folder}`] : []),
  ];
}
