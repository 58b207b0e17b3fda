import type { Frame } from './frame.js';
import type { Flaw, Frames } from './frames.js';
import type { Segments } from './segments.js';
import type { Checkpoint, Tail } from './slots.js';

interface Survey extends Tail {
  /** Flaws in what had been synced. */
  damage: Flaw[];
  /** Whether frames with data were found, and whether anything but seals follows the last commit. */
  hasData: boolean;
  hasLooseEnd: boolean;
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
export function survey(
  frames: Frames,
  checkpoint: Checkpoint,
  from = checkpoint.end.at,
  visit?: (frame: Frame | Flaw) => void,
): Survey {
  const { end, committed, last } = checkpoint;
  const found: Survey = {
    end,
    committed,
    last,
    damage: [],
    hasData: false,
    hasLooseEnd: committed.at < end.at,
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
    found.hasLooseEnd = !frame.commits;
    if (frame.commits) [found.committed, found.last] = [frame.end, frame.start.at];
  }
  found.hasLooseEnd ||= flaws.length > 0;
  found.damage = flaws.filter(({ at }) => at < synced);
  return found;
}
