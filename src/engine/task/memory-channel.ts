import type { Batch } from '../../record/batch.js';

// Two full batches keep a writer fed. More would only cost memory.
const ENOUGH_BYTES = 2 << 20;
const ENOUGH_BATCHES = 16;

interface Capacity {
  capacity?: number;
  byteCapacity: number;
}

/** A bounded queue for one reader and one writer. An empty one admits any batch, however large. Waits end with the signal's reason. */
export class MemoryChannel {
  private readonly queue: Batch[] = [];
  private ended = false;
  // The reader waits only on a full queue and the writer only on an empty one, so one waker serves both.
  private wake?: () => void;

  constructor(
    private readonly limits: Capacity,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.wake?.(), { once: true });
  }

  /** Takes over the batch. */
  async put(batch: Batch): Promise<void> {
    await this.until(() => this.hasRoomFor(batch));
    this.queue.push(batch);
    this.wake?.();
  }

  end(): void {
    this.ended = true;
    this.wake?.();
  }

  /** Undefined after the end. */
  async take(): Promise<Batch | undefined> {
    await this.until(() => this.queue.length > 0 || this.ended);
    const batch = this.queue.shift();
    this.wake?.();
    return batch;
  }

  private hasRoomFor(batch: Batch): boolean {
    if (this.queue.length === 0) return true;
    const batches = [...this.queue, batch];
    const rows = batches.reduce((sum, { rowCount }) => sum + rowCount, 0);
    const bytes = [...new Set(batches.map(({ memory }) => memory))].reduce((sum, { used }) => sum + used, 0);
    const { capacity = Infinity, byteCapacity } = this.limits;
    return (
      batches.length <= ENOUGH_BATCHES && rows <= capacity && bytes <= Math.min(byteCapacity, ENOUGH_BYTES)
    );
  }

  private async until(ready: () => boolean): Promise<void> {
    while (!this.signal.aborted && !ready()) await new Promise<void>((resolve) => (this.wake = resolve));
    this.signal.throwIfAborted();
  }
}
