import type { Checkpoints } from '../../progress/checkpoints.js';
import { DUE } from '../../progress/mark.js';
import { hasPruned, prune } from '../../progress/prune.js';
import { DataxError } from '../../errors.js';
import type { FileChannel } from '../../file-channel/job/file-channel.js';
import { reachTarget } from '../../file-channel/job/reach-target.js';
import type { Split } from '../../sdk/plugin/contract.js';
import type { Feed } from '../../sdk/plugin/feed.js';
import { schedule } from '../steps/schedule.js';
import type { Steps } from '../steps/steps.js';
import { checkFeed } from './check-run.js';

type Waiting = Awaited<ReturnType<Feed['waiting']>>;

const NOTHING: Waiting = { count: 0, estimatedRows: 0 };

/** Takes a feed's waiting files to the target, and does what comes before and after. */
export class Drainer {
  private hasStarted = false;
  private hasFitted = false;
  private hasPosted = false;

  constructor(
    private readonly steps: Steps,
    private readonly checkpoints: Checkpoints,
    private readonly feed: Feed,
    private readonly channel?: FileChannel,
  ) {}

  /** A backlog comes first. Files that its channel took but never buffered are free only once it is empty. */
  async drain(): Promise<void> {
    while (await this.drainOnce());
  }

  /** Returns whether it began with a backlog. */
  private async drainOnce(): Promise<boolean> {
    const { steps, checkpoints, feed, channel } = this;
    const { hasPostSql } = checkpoints.writer;
    let lanes = await this.lanesWithBacklog();
    const { trace } = steps.environment;
    const after = steps.remoteWork;
    // A worker that was lost may have left a file behind.
    const isDrained = after?.hadTakeover === false;
    const waiting = await steps
      .run('split', 'reader', () => (isDrained ? NOTHING : feed.waiting(channel?.plan.id)))
      .catch((error: unknown) => {
        // The next round meets it again.
        if (lanes === 0 || steps.environment.signal.aborted) throw error;
        return undefined;
      });
    const count = waiting?.count ?? 0;
    // An idle tick leaves the target alone, unless a killed run may have left postSql undone.
    if (count + lanes === 0 && !after && (this.hasPosted || !(this.watches || hasPostSql))) return false;
    if (!this.hasFitted && channel && (await reachTarget(channel, () => this.planAlone(waiting, lanes))))
      lanes = await this.lanesWithBacklog();
    if (!this.hasFitted) await this.check(count + lanes > 0);
    if (!this.hasStarted) await this.start();
    this.hasPosted = false;
    const splits = await this.consumersFor(waiting, lanes);
    const began = after ? trace.startedAt.getTime() : Date.now();
    if (splits.length > 0)
      await schedule(steps, await steps.tasksFor(splits)).finally(() => trace.foldTasks());
    // Only now, since a leftover may have needed an old entry.
    if (splits.length > 0 || after)
      await this.withLedger('post', () => prune(checkpoints.ledger(), feed.rules.keepHistoryDays, began));
    if (hasPostSql) await this.runDuePostSql();
    else await steps.post('writer');
    this.hasPosted = true;
    return lanes > 0;
  }

  private get watches(): boolean {
    return this.feed.rules.pollMs !== undefined;
  }

  /** One more than the id of the last log that has frames. */
  private async lanesWithBacklog(): Promise<number> {
    const { steps, feed, channel } = this;
    if (!channel) return 0;
    const logs = await channel.recover((_, { hasFrames }) => hasFrames);
    if (logs.size === 0) await steps.run('split', 'reader', () => feed.unbind(channel.plan.id));
    return Math.max(-1, ...logs.keys()) + 1;
  }

  private async planAlone(
    waiting: Waiting | undefined,
    lanes: number,
  ): Promise<{ id: number; split: Split }[]> {
    const splits = await this.consumersFor(waiting, lanes, false);
    return splits.map((split, id) => ({ id, split }));
  }

  /** Also settles whether a file channel is filled. `waiting` is absent if the feed cannot be read. */
  private async consumersFor(waiting: Waiting | undefined, lanes: number, delivers = true): Promise<Split[]> {
    const { steps, feed, channel } = this;
    const { count = 0, estimatedRows = 0 } = waiting ?? {};
    const whyAlone = steps.plugins.writer.needsOrder?.()
      ? 'the target depends on their order'
      : feed.rules.whyAlone;
    this.checkpoints.plan.isAlone = whyAlone !== undefined;
    const allowed = whyAlone ? 1 : steps.channels;
    const isEndless = this.watches && (count > 0 || !delivers);
    let takers = waiting ? Math.min(allowed, isEndless ? Infinity : Math.max(count, lanes)) : 0;
    if (takers > 0 && whyAlone && !(await steps.run('split', 'reader', () => feed.reserve()))) {
      steps.log.info(`The files are left to another process, since ${whyAlone}.`);
      takers = 0;
    }
    // Logs that no channel would fill any more are emptied first.
    if (delivers && lanes > allowed) takers = 0;
    const length = delivers ? Math.max(takers, lanes) : takers;
    if (channel && length > 0) {
      channel.plan.fills = takers > 0;
      await channel.prepare();
    }
    const share = Math.ceil((estimatedRows + (channel?.store.backlog().rows ?? 0)) / length);
    return Array.from({ length }, (_, id) => ({ label: `consumer ${id}`, estimatedRows: share }));
  }

  /** Once a job has drained the feed, files that bring their own columns and do not fit are the ones at fault. */
  private async check(hasFiles: boolean): Promise<void> {
    await checkFeed(this.steps, this.channel ? [this.channel, this.feed] : [this.feed]).catch(
      async (error: unknown) => {
        const mayBeFiles = error instanceof DataxError && error.misfit && !this.feed.rules.hasFixedColumns;
        if (!mayBeFiles || !(await this.withLedger('check', () => hasPruned(this.checkpoints.ledger()))))
          throw error;
        await this.steps.checkWriter([]);
      },
    );
    this.hasFitted = hasFiles;
  }

  private async start(): Promise<void> {
    await this.withLedger('prepare', () => this.checkpoints.ledger().open());
    await this.steps.prepare(false);
    this.hasStarted = true;
  }

  private async runDuePostSql(): Promise<void> {
    const ledger = this.checkpoints.ledger();
    const due = await this.withLedger('post', async () => {
      for (;;) {
        const entries = await ledger.list(DUE);
        if (await ledger.change(entries.map((entry) => ({ ...entry, value: { started: true } }))))
          return entries;
      }
    });
    if (due.length === 0) return;
    if (due.some(({ value }) => (value as { started: boolean }).started))
      this.steps.log.warn('postSql was started by another run, which has not finished it. It runs again.');
    await this.steps.post('writer');
    await this.withLedger('post', () =>
      ledger.change(due.map(({ key, revision }) => ({ key, revision: revision + 1 }))),
    );
  }

  /** A watch tries its whole drain again instead, which keeps a file channel filling. */
  private withLedger<T>(phase: string, work: () => Promise<T>): Promise<T> {
    return this.watches ? this.steps.run(phase, 'writer', work) : this.steps.persist(phase, work);
  }
}
