import { statfsSync } from 'node:fs';
import type { ChannelPlan } from '../channel-plan.js';
import { formatBytes } from '../../report/units.js';
import type { Log } from '../log/log.js';

// Nothing says when another program frees space.
const LOW_DISK_POLL_MS = 500;

/** Why the disk must take no more frames, if it must not. */
export function lackOfDisk({ dataDirs, minimumRequiredSpace }: ChannelPlan): string | undefined {
  for (const folder of dataDirs) {
    const { bavail, bsize } = statfsSync(folder);
    if (bavail * bsize < minimumRequiredSpace)
      return `${folder} has less free space than minimumRequiredSpace (${formatBytes(minimumRequiredSpace)})`;
  }
  return undefined;
}

/** A task group's share of the capacity. Its tasks also wait here for any change in its logs. */
export class Space {
  readonly openLogs = new Set<Log>();
  /** Unsettled, in the logs that are not open. */
  closedBytes = 0;
  private waiting: (() => void)[] = [];

  constructor(
    private readonly plan: ChannelPlan,
    readonly capacity: number,
  ) {}

  /** Why these bytes must wait, if they must. */
  lack(bytes: number): string | undefined {
    const used = [...this.openLogs].reduce((sum, log) => sum + log.unsettledBytes, this.closedBytes);
    if (used + bytes <= this.capacity) return lackOfDisk(this.plan);
    return `the file channel has reached capacityBytes (${formatBytes(this.plan.capacityBytes)})`;
  }

  readonly notify = (): void => {
    for (const wake of this.waiting.splice(0)) wake();
  };

  async changed(signal: AbortSignal, watchesDisk = false): Promise<void> {
    signal.throwIfAborted();
    const wakeAll = (): void => this.notify();
    signal.addEventListener('abort', wakeAll);
    const timer = watchesDisk ? setTimeout(wakeAll, LOW_DISK_POLL_MS) : undefined;
    await new Promise<void>((resolve) => this.waiting.push(resolve));
    clearTimeout(timer);
    signal.removeEventListener('abort', wakeAll);
    signal.throwIfAborted();
  }
}
