// What every storage behind a network needs.

import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError, type Chunks, type Logger } from 'datax-ts/plugin';

const RETRY_WAITS_MS = [200, 500, 1000, 2000, 4000];
const OVERLAP_BYTES = 256;

export interface Retrying {
  log: Logger;
  signal: AbortSignal;
  /** The pause before each further attempt, if not the usual ones. */
  waitsMs?: number[];
}

/** Repeats work after a transient error. It is told when an earlier attempt may have had its effect. */
export async function withRetries<T>(context: Retrying, work: (isAgain: boolean) => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await work(failures > 0);
    } catch (error) {
      await pauseAfter(error, failures, context);
    }
  }
}

/**
 * Exactly the bytes of a range. After a transient error or an early end it goes on where it stopped, and reads a
 * little of what it had again, to see that the file is still the same.
 */
export async function* readResuming(
  context: Retrying,
  { path, start, end }: { path: string; start: number; end: number },
  open: (from: number) => Chunks,
): Chunks {
  let tail = Buffer.alloc(0);
  for (let [at, failures] = [start, 0]; at < end; failures++) {
    try {
      let overlap = tail;
      for await (const received of open(at - tail.length)) {
        const known = Math.min(overlap.length, received.length);
        if (!received.subarray(0, known).equals(overlap.subarray(0, known)))
          throw new DataxError('IO', `${path} was replaced while it was read`);
        overlap = overlap.subarray(known);
        const chunk = received.subarray(known, known + end - at);
        if (chunk.length === 0) continue;
        tail = Buffer.concat([tail, chunk.subarray(-OVERLAP_BYTES)]).subarray(-OVERLAP_BYTES);
        [at, failures] = [at + chunk.length, 0];
        yield chunk;
        // A source that sends more than was asked for is cut off.
        if (known + chunk.length < received.length) return;
      }
      if (at < end)
        throw new DataxError('IO', `the transfer of ${path} ended at byte ${at} of ${end}`, {
          transient: true,
        });
    } catch (error) {
      if (at < end) await pauseAfter(error, failures, context);
    }
  }
}

/** The same bytes in chunks of `size`. A last, shorter one comes only once `pieces` has ended. */
export async function* gathered(pieces: Chunks, size: number): Chunks {
  const chunk = Buffer.allocUnsafe(size);
  let filled = 0;
  try {
    for await (const piece of pieces) {
      for (let at = 0; at < piece.length;) {
        const count = piece.copy(chunk, filled, at);
        at += count;
        filled = (filled + count) % size;
        if (filled === 0) yield chunk;
      }
    }
  } catch (error) {
    // What did arrive counts as progress.
    if (filled > 0) yield chunk.subarray(0, filled);
    throw error;
  }
  if (filled > 0) yield chunk.subarray(0, filled);
}

async function pauseAfter(error: unknown, failures: number, context: Retrying): Promise<void> {
  const { log, signal, waitsMs = RETRY_WAITS_MS } = context;
  const wait = waitsMs.at(failures);
  if (wait === undefined || signal.aborted || !(error instanceof DataxError && error.transient)) throw error;
  log.warn(`Trying again: ${error.message}`);
  await sleep(wait, undefined, { signal });
}
