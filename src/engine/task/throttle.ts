import { setTimeout as sleep } from 'node:timers/promises';
import type { Rates } from '../../config/job-config.js';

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

export async function pass(
  throttles: Throttle[],
  records: number,
  bytes: number,
  signal: AbortSignal,
): Promise<void> {
  const wait = Math.max(...throttles.map((throttle) => throttle.book(records, bytes))) - performance.now();
  if (wait > 0) await sleep(wait, undefined, { signal });
}
