import type { Frame } from './frame.js';
import type { Flaw, Frames } from './frames.js';
import type { Segments } from './segments.js';
import type { Checkpoint, Tail } from './slots.js';

interface Scan extends Tail {
  /** Flaws in what had been synced. */
  damage: Flaw[];
  /** Whether frames with data were found, and whether anything but seals follows the last commit. */
  hasData: boolean;
  hasUncommitted: boolean;
}

/** Stands in for a lost checkpoint: nothing is settled, and nothing is known to be there. */
export function firstCheckpoint(segments: Segments, frames: Frames): Checkpoint {
  const at = segments.start ?? 0;
  const head = frames.headerAt(at)?.start ?? { at, rows: 0 };
  return { head, end: head, committed: head };
}

/**
 * Checks the frames from `from` on, and finds the log's true tail. A flaw is a torn write unless the checkpoint or a
 * later header shows that its place had been synced.
 */
export function scan(
  frames: Frames,
  checkpoint: Checkpoint,
  from = checkpoint.end.at,
  visit?: (frame: Frame | Flaw) => void,
): Scan {
  const { end, committed, last } = checkpoint;
  const found: Scan = {
    end,
    committed,
    last,
    damage: [],
    hasData: false,
    hasUncommitted: committed.at < end.at,
  };
  const flaws: Flaw[] = [];
  let synced = end.at;
  for (const frame of frames.walk(from, end.at)) {
    visit?.(frame);
    synced = Math.max(synced, (frame.kind === 'flaw' ? frame.header : frame)?.synced ?? 0);
    if (frame.kind === 'flaw') flaws.push(frame);
    if (frame.kind === 'flaw' || flaws.length > 0 || frame.end.at <= end.at) continue;
    found.end = frame.end;
    if (frame.kind === 'seal') continue;
    found.hasData = true;
    found.hasUncommitted = !frame.commits;
    if (!frame.commits) continue;
    found.committed = frame.end;
    found.last = frame.start.at;
  }
  found.hasUncommitted ||= flaws.length > 0;
  found.damage = flaws.filter(({ at }) => at < synced);
  return found;
}
