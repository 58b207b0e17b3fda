import { during } from '../../../errors.js';
import { noFiles } from '../../../report/task-stats.js';
import type { Feed } from '../../../sdk/plugin/feed.js';
import type { Consumer } from './environment.js';
import { Round } from './round.js';

// Rounds start with one file, so that channels share a short queue, and grow while they are quick.
const MOST_FILES = 256;
const QUICK_ROUND_MS = 500;

/** Takes files, a round at a time, until the feed is drained. */
export async function consumeFeed(feed: Pick<Feed, 'take'>, consumer: Consumer): Promise<void> {
  const { environment, signal } = consumer;
  const { stats, plan } = environment;
  const files = (stats.files = noFiles());
  for (let most = 1; ;) {
    const parcels = await during(plan.reader.name, () => feed.take(most, signal));
    if (parcels.length === 0) return;
    const started = performance.now();
    try {
      await new Round(parcels, files, consumer).run();
    } finally {
      for (const parcel of parcels) await parcel.release();
    }
    environment.emit({ type: 'task', stats });
    most =
      performance.now() - started < QUICK_ROUND_MS ? Math.min(most * 2, MOST_FILES) : Math.ceil(most / 2);
  }
}
