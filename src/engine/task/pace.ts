import type { ChannelConfig, CoreConfig } from '../../config/job-config.js';
import { timed, type Phases } from '../../report/task-stats.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import type { Batch } from '../../record/batch.js';
import type { GroupPlan } from './plan.js';
import { pass, Throttle } from './throttle.js';

/** Holds one channel to its limits of speed and record size. */
export class Pace {
  /** Runs of rows no larger than these keep a throttled flow even. */
  readonly maxRows: number;
  readonly maxBytes: number;

  constructor(
    private readonly throttles: Throttle[],
    private readonly channel: ChannelConfig,
  ) {
    const share = (rates: number[]): number =>
      Math.ceil((Math.min(...rates) * channel.flowControlInterval) / 1000);
    this.maxRows = share(throttles.map((throttle) => throttle.recordsPerSecond));
    this.maxBytes = Math.min(
      channel.byteCapacity,
      share(throttles.map((throttle) => throttle.bytesPerSecond)),
    );
  }

  /** Waits until a whole batch may pass. */
  async hold(batch: Batch, signal: AbortSignal): Promise<void> {
    if (this.throttles.some(({ isLimited }) => isLimited))
      await pass(this.throttles, batch.rowCount, batch.byteSize(), signal);
  }

  /** Waits until a run may pass, and returns it with its size. An oversized record is left out as dirty. */
  async admit(run: Batch, task: TaskContext, phases: Phases): Promise<[run: Batch, bytes: number]> {
    const { byteCapacity } = this.channel;
    const bytes = run.byteSize();
    if (bytes > byteCapacity && run.rowCount === 1) {
      const reason = `the record has ${bytes} bytes, more than core.transport.channel.byteCapacity (${byteCapacity})`;
      task.dirty(run, 0, { reason });
      return [run.slice(1, 1), 0];
    }
    await timed(phases, 'WAIT_LIMIT_TIME', () => pass(this.throttles, run.rowCount, bytes, task.signal));
    return [run, bytes];
  }
}

/** Cuts a batch into runs of rows within these sizes. */
export function* runsOf(batch: Batch, maxRows = Infinity, maxBytes = Infinity): Iterable<Batch> {
  for (let from = 0, to; from < batch.rowCount; from = to) {
    to = batch.runEnd(from, maxRows, maxBytes);
    yield batch.slice(from, to);
  }
}

/** A pace for each of a group's channels. Together they keep to the group's share of the job's limits. */
export function groupPaces({ rates, channels }: GroupPlan, { transport: { channel } }: CoreConfig): Pace[] {
  const shared = new Throttle(rates);
  return Array.from({ length: channels }, () => new Pace([shared, new Throttle(channel.speed)], channel));
}
