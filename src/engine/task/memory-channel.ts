import type { Batch } from '../../record/batch.js';

// Two full batches keep a writer fed. More would only cost memory.
const ENOUGH_BYTES = 2 << 20;
const FULL_BATCH_BYTES = 1 << 20;
const ENOUGH_BATCHES = 16;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

interface Capacity {
  capacity?: number;
  byteCapacity: number;
}

/** A bounded queue for one reader and one writer. An empty one admits any batch, however large. Waits end with the signal's reason. */
export class MemoryChannel<Item extends { batch: Batch }> {
  private readonly queue: Item[] = [];
  private ended = false;
  private enoughBytes = ENOUGH_BYTES;
  // The reader waits only on a full queue and the writer only on an empty one, so one waker serves both.
  private wake?: () => void;

  constructor(
    private readonly limits: Capacity,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.wake?.(), { once: true });
  }

  /** It has ended, and nothing is left to take. */
  get isSpent(): boolean {
    this.signal.throwIfAborted();
    return this.ended && this.queue.length === 0;
  }

  /** The items that the next calls of `take` will give. */
  get waiting(): readonly Item[] {
    return this.queue;
  }

  /** Makes room for so many more batches. */
  widen(batches: number): void {
    this.enoughBytes += batches * FULL_BATCH_BYTES;
    this.wake?.();
  }

  /** Takes over the item's batch. */
  async put(item: Item): Promise<void> {
    await this.until(() => this.hasRoomFor(item.batch));
    this.queue.push(item);
    this.wake?.();
  }

  end(): void {
    this.ended = true;
    this.wake?.();
  }

  /** Undefined after the end, or if nothing has come in time. */
  async take(timeoutMs = Infinity): Promise<Item | undefined> {
    let isLate = false;
    const expire = (): void => {
      isLate = true;
      this.wake?.();
    };
    const timer =
      this.queue.length === 0 && timeoutMs <= LONGEST_TIMER_MS ? setTimeout(expire, timeoutMs) : undefined;
    await this.until(() => this.queue.length > 0 || this.ended || isLate).finally(() => clearTimeout(timer));
    const item = this.queue.shift();
    this.wake?.();
    return item;
  }

  private hasRoomFor(batch: Batch): boolean {
    if (this.queue.length === 0) return true;
    const batches = [...this.queue.map((item) => item.batch), batch];
    const rows = batches.reduce((sum, { rowCount }) => sum + rowCount, 0);
    const bytes = [...new Set(batches.map(({ memory }) => memory))].reduce((sum, { used }) => sum + used, 0);
    const { capacity = Infinity, byteCapacity } = this.limits;
    return (
      batches.length <= ENOUGH_BATCHES &&
      rows <= capacity &&
      bytes <= Math.min(byteCapacity, this.enoughBytes)
    );
  }

  private async until(ready: () => boolean): Promise<void> {
    while (!this.signal.aborted && !ready()) await new Promise<void>((resolve) => (this.wake = resolve));
    this.signal.throwIfAborted();
  }
}
