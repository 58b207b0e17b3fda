import { consumers, SourcePlanner, type Work } from '../../engine/run/source-planner.js';
import type { Round } from '../../engine/steps/schedule.js';
import type { Split } from '../../sdk/plugin/contract.js';
import type { FileQueue } from '../../sdk/plugin/source.js';
import type { FileChannel } from './file-channel.js';
import { reachTarget } from './reach-target.js';

/** A source of files behind a file channel. The backlog is delivered first. */
export class BufferedSource extends SourcePlanner {
  /** The last round began with a backlog. Files that the channel took but never buffered are free only once it is empty. */
  private hadBacklog = false;

  constructor(
    private readonly channel: FileChannel,
    private readonly queue: FileQueue,
  ) {
    super(channel.steps);
    queue.useChannel(channel.plan.id);
  }

  override async nextRound(): Promise<Round | undefined> {
    if (this.hadBacklog) this.work ??= await this.look();
    this.hadBacklog = (this.work?.buffers ?? 0) > 0;
    const round = await super.nextRound();
    return round && { ...round, plan: { ...round.plan, fileChannel: this.channel.plan } };
  }

  override explain(error: unknown): Promise<unknown> {
    return Promise.resolve(this.channel.explain(error));
  }

  override conclude(): Promise<void> {
    this.channel.reportLosses();
    return super.conclude();
  }

  close(): void {
    this.channel.close();
  }

  protected override async look(): Promise<Work> {
    const buffers = await this.countBuffers();
    const found = await super.look().catch((error: unknown) => {
      // The next round meets the error again.
      if (buffers === 0 || this.steps.environment.signal.aborted) throw error;
      return undefined;
    });
    return { waiting: found?.waiting, buffers };
  }

  protected override async check(): Promise<void> {
    const { steps, channel } = this;
    const work = this.work as Work;
    const hasFilled = await reachTarget(channel, async () =>
      (await this.consumersFor(work, false)).map((split, id) => steps.taskOf(id, split)),
    );
    if (hasFilled) work.buffers = await this.countBuffers();
    await super.check(channel.schemas());
  }

  /** Also settles whether the channel is filled. Each log with rows needs its task, even if the source is not read. */
  protected override async consumersFor({ waiting, buffers }: Work, delivers = true): Promise<Split[]> {
    const { channel } = this;
    const { count = 0, estimatedRows = 0 } = waiting ?? {};
    const isEndless = this.watches && (count > 0 || !delivers);
    let takers = waiting ? await this.countTakers(isEndless ? Infinity : Math.max(count, buffers)) : 0;
    // Logs that no task would fill any more are emptied first.
    if (delivers && buffers > this.mostTakers) takers = 0;
    const tasks = delivers ? Math.max(takers, buffers) : takers;
    if (tasks === 0) return [];
    channel.plan.fills = takers > 0;
    await channel.prepare();
    return consumers(tasks, estimatedRows + channel.store.backlog().rows);
  }

  /** One more than the id of the last log that has frames. */
  private async countBuffers(): Promise<number> {
    const { steps, queue, channel } = this;
    const logs = await channel.recover((_, { hasFrames }) => hasFrames);
    if (logs.size === 0) await steps.run('split', 'reader', () => queue.unbind(channel.plan.id));
    return Math.max(-1, ...logs.keys()) + 1;
  }
}
