import { Backoff } from '../../../progress/backoff.js';
import type { Checkpoints } from '../../../progress/checkpoints.js';
import { claimedBy, newMark, type Mark } from '../../../progress/mark.js';
import { during } from '../../../errors.js';
import type { Logger } from '../../../log/logger.js';
import { timed, type TaskStats } from '../../../report/task-stats.js';
import type { Reader } from '../../../sdk/plugin/contract.js';
import { withStopper } from '../../../stopping.js';
import { seniorityOf } from '../../../storage/lineage.js';
import { newOwner } from '../../../storage/owner.js';
import { DirtyRows } from '../dirty-rows.js';
import type { TaskEnvironment } from '../environment.js';
import type { Pace } from '../pace.js';
import type { TaskPlan } from '../plan.js';
import { Claim } from './claim.js';
import { Fenced } from './committer.js';
import { consumeFeed } from './consume-feed.js';
import type { PassEnvironment } from './environment.js';
import { Pass } from './pass.js';
import { sourceOf, type Load, type Outlet, type Source } from './source.js';

/** A task that reads from a mark, commits as it goes, and goes back to the mark after a transient error. */
export class CheckpointedTask {
  private readonly environment: PassEnvironment;
  private readonly backoff: Backoff;

  constructor(
    task: TaskPlan,
    stats: TaskStats,
    shared: TaskEnvironment & { checkpoints: Checkpoints },
    pace: Pace,
    private readonly log: Logger,
    private readonly signal: AbortSignal,
    private readonly outlet?: Outlet,
  ) {
    const { checkpoints, emit } = shared;
    const { commitCount = Infinity, maxOutstanding = Infinity } = checkpoints.feed?.rules ?? {};
    this.backoff = new Backoff(checkpoints, log, signal);
    this.environment = {
      ...shared,
      ...{ task, stats, pace },
      dirtyRows: new DirtyRows(stats, shared),
      ledger: checkpoints.ledger(task.target),
      rowsPerCommit: Math.min(commitCount, maxOutstanding),
      isPressed: () => outlet?.log.isPressed ?? false,
      onCommit: () => {
        this.backoff.reset();
        emit({ type: 'task', stats });
      },
    };
  }

  async run(): Promise<void> {
    const { environment, backoff, log, signal } = this;
    const { stats, checkpoints, ledger, dirtyRows, plan, task } = environment;
    try {
      await timed(stats.phases, 'TASK_TOTAL', async () => {
        await during(plan.writer.name, () => backoff.retry(() => ledger.open()));
        const work: Load = async ({ feed, source }) => {
          if (!feed) return this.copySplit(source ?? sourceOf(environment.reader as Reader, task.split));
          await consumeFeed(feed, { environment, backoff, log, signal });
          return true;
        };
        await (this.outlet?.deliver(work) ?? work({ feed: checkpoints.feed }));
      });
    } finally {
      dirtyRows.sync();
    }
  }

  /** Returns whether the split is done. */
  private async copySplit(source: Source): Promise<boolean> {
    const { environment, signal } = this;
    const { task, stats, dirtyRows } = environment;
    const claim = new Claim(task.key ?? '', task.label, source, stats, dirtyRows);
    const owner = newOwner();
    try {
      await this.backoff.retry(async (isAgain) => {
        if (isAgain) stats.attempts++;
        await this.takeMark(claim, owner);
        if (!claim.mark.done)
          await withStopper(signal, (stopper) => new Pass([claim], environment, stopper).run());
      });
      return claim.mark.done;
    } finally {
      claim.reportDirty();
      stats.position = claim.mark.position;
    }
  }

  /** Raising the revision waits for any commit that is under way, and fences off all later ones. */
  private async takeMark(claim: Claim, owner: string): Promise<void> {
    const { ledger } = this.environment;
    // Most marks are still as the run made them, and trying that first saves reading them.
    const untouched = { revision: 1, value: newMark(claim.mark.label) };
    for (let isFirst = claim.revision === 0; ; isFirst = false) {
      const [entry] = isFirst ? [untouched] : await ledger.get([claim.key]);
      const stored = entry?.value as Mark | undefined;
      if (!stored || (claim.revision > 0 && stored.by !== owner)) throw new Fenced();
      if ((seniorityOf(stored.by) ?? 0) > 0) throw new Fenced();
      const value = claimedBy(stored, owner);
      if (!(await ledger.change([{ key: claim.key, revision: entry.revision, value }]))) continue;
      if (claim.revision > 0) return claim.recover(value, entry.revision + 1);
      return claim.start(value, entry.revision + 1);
    }
  }
}
