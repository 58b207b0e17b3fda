import { retryOf, type Retrying } from '../../retry.js';
import { DataxError, type Chunks } from '../plugin/index.js';

const OVERLAP_BYTES = 256;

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
  let at = start;
  const retry = retryOf(context);
  while (at < end) {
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
        at += chunk.length;
        retry.reset();
        yield chunk;
        // A source that sends more than was asked for is cut off.
        if (known + chunk.length < received.length) return;
      }
      if (at < end)
        throw new DataxError('IO', `the transfer of ${path} ended at byte ${at} of ${end}`, {
          transient: true,
        });
    } catch (error) {
      if (at < end) await retry.pauseAfter(error);
    }
  }
}

/** The bytes of `pieces` in chunks of `size`. A last, shorter one comes only once `pieces` has ended. */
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
