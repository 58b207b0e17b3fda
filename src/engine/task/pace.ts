import { setTimeout as sleep } from 'node:timers/promises';
import type { ChannelConfig, CoreConfig, Rates } from '../../config/job-config.js';
import { timed, type Phases } from '../../report/task-stats.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import type { Batch } from '../../record/batch.js';
import type { GroupPlan } from './plan.js';

// Time lost to a late timer or a slow batch may be made up, but a long pause earns no burst.
const CATCH_UP_MS = 250;

export function limitOf(rate: number | undefined): number {
  return rate !== undefined && rate > 0 ? rate : Infinity;
}

/** Paces records and bytes for everyone who shares it. */
export class Throttle {
  readonly recordsPerSecond: number;
  readonly bytesPerSecond: number;
  private due?: number;

  constructor({ record, byte }: Rates) {
    this.recordsPerSecond = limitOf(record);
    this.bytesPerSecond = limitOf(byte);
  }

  get isLimited(): boolean {
    return Math.min(this.recordsPerSecond, this.bytesPerSecond) < Infinity;
  }

  /** Books this much traffic, and returns the time at which it may pass. */
  book(records: number, bytes: number): number {
    const now = performance.now();
    const cost = Math.max(records / this.recordsPerSecond, bytes / this.bytesPerSecond) * 1000;
    this.due = Math.max(this.due ?? now, now - CATCH_UP_MS) + cost;
    return this.due;
  }
}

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
      await this.wait(batch.rowCount, batch.byteSize(), signal);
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
    await timed(phases, 'WAIT_LIMIT_TIME', () => this.wait(run.rowCount, bytes, task.signal));
    return [run, bytes];
  }

  private async wait(records: number, bytes: number, signal: AbortSignal): Promise<void> {
    const waitMs =
      Math.max(...this.throttles.map((throttle) => throttle.book(records, bytes))) - performance.now();
    if (waitMs > 0) await sleep(waitMs, undefined, { signal });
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
