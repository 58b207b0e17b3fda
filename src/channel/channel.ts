import type { Batch } from '../record/batch.js';

/** The queue between one task's reader and its writer. Waits end with the task's abort reason. */
export interface Channel {
  /** Takes over the batch, waiting while the channel is full. */
  put(batch: Batch): Promise<void>;
  /** No more batches will be put. */
  end(): void;
  /** The next batch, or `undefined` after the end. */
  take(): Promise<Batch | undefined>;
  /** The writer has delivered a batch it took, so the channel may let go of it. */
  settle(batch: Batch): void;
}
