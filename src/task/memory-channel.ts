import type { Channel } from '../channel/channel.js';
import type { Batch } from '../record/batch.js';

// Two full batches keep a writer fed. More would only cost memory.
const ENOUGH_BYTES = 2 << 20;
const ENOUGH_BATCHES = 16;

export interface Capacity {
  capacity?: number;
  byteCapacity: number;
}

/** A bounded queue for one reader and one writer. An empty one admits any batch, however large. */
export class MemoryChannel implements Channel {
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

  async put(batch: Batch): Promise<void> {
    await this.until(() => this.hasRoomFor(batch));
    this.queue.push(batch);
    this.wake?.();
  }

  end(): void {
    this.ended = true;
    this.wake?.();
  }

  async take(): Promise<Batch | undefined> {
    await this.until(() => this.queue.length > 0 || this.ended);
    const batch = this.queue.shift();
    this.wake?.();
    return batch;
  }

  settle(batch: Batch): void {
    batch.memory.release();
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
