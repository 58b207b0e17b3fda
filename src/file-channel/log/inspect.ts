import { emptyFrame, encodeHeader, HEADER_BYTES, type Frame } from './frame.js';
import { Frames, type Flaw } from './frames.js';
import type { LogPlace } from './log.js';
import { firstCheckpoint, scan } from './recovery.js';
import { Segments } from './segments.js';
import { Slots, type Checkpoint } from './slots.js';

export interface Backlog {
  rows: number;
  bytes: number;
}

export interface NotedFrame {
  frame: Frame;
  note: string;
}

/** A damaged span, with what can still be read of it and of the frames with rows on either side. */
export interface Damage {
  flaw: Flaw;
  place: string;
  own?: NotedFrame;
  before?: NotedFrame;
  after?: NotedFrame;
}

/** Looks at a log that is not open. */
export class Inspector {
  private readonly segments: Segments;
  private readonly frames: Frames;
  private readonly slots: Slots;
  private readonly checkpoint: Checkpoint;

  constructor(place: LogPlace) {
    this.segments = new Segments(place.disk, place.folders);
    this.frames = new Frames(this.segments);
    this.slots = new Slots(place.disk, place.checkpoint);
    this.checkpoint = this.slots.found ?? firstCheckpoint(this.segments, this.frames);
  }

  /** The rows and bytes that wait in a log. This needs no lock, and reads frames only if both slots are lost. */
  static backlogOf(place: LogPlace): Backlog {
    const found = new Slots(place.disk, place.checkpoint).found;
    if (found) return backlogOf(found);
    const inspector = new Inspector(place);
    const { frames, checkpoint } = inspector;
    try {
      return backlogOf({ ...checkpoint, ...scan(frames, checkpoint) });
    } finally {
      inspector.close();
    }
  }

  /** What recovery would find, without waiting for its syncs. */
  tail(): { hasFrames: boolean; lastNote?: string } {
    const { frames, checkpoint } = this;
    const { committed, last, damage } = scan(frames, checkpoint);
    if (damage.length > 0) throw frames.damage(damage[0].at);
    return { hasFrames: committed.at > checkpoint.head.at, lastNote: frames.noteAt(last) };
  }

  /** The notes of the waiting frames, as far as they are intact. */
  *notes(): Iterable<string> {
    const { frames, checkpoint } = this;
    for (let frame = frames.headerAt(checkpoint.head.at); frame; frame = frames.headerAt(frame.end.at)) {
      const note = frames.noteAt(frame.start.at);
      if (note !== undefined) yield note;
    }
  }

  /** Checks every frame that is not settled. */
  verify(): { frames: number; rows: number; damage: Damage[] } {
    const { frames, checkpoint } = this;
    const found = { frames: 0, rows: 0, damage: [] as Damage[] };
    let before: Frame | undefined;
    const noted = (frame?: Frame): NotedFrame | undefined => {
      const note = frame?.kind === 'data' ? frames.noteOf(frame) : undefined;
      return frame && note !== undefined ? { frame, note } : undefined;
    };
    const { damage } = scan(frames, checkpoint, checkpoint.head.at, (frame) => {
      if (frame.kind === 'flaw') {
        const place = this.segments.describe(frame.at);
        found.damage.push({ flaw: frame, place, own: noted(frame.header), before: noted(before) });
      } else if (frame.kind === 'data') {
        found.frames++;
        found.rows += frame.end.rows - frame.start.rows;
        if (frame.end.rows === frame.start.rows) return;
        for (const earlier of found.damage) earlier.after ??= noted(frame);
        before = frame;
      }
    });
    return { ...found, damage: found.damage.filter(({ flaw }) => damage.includes(flaw)) };
  }

  /** What is left of a damaged span, in pieces. */
  *bytesOf({ at, end }: Flaw): Iterable<Buffer> {
    const chunk = Buffer.allocUnsafe(1 << 20);
    while (at < end) {
      const count = this.segments.read(chunk.subarray(0, end - at), at);
      if (count === 0) return;
      yield chunk.subarray(0, count);
      at += count;
    }
  }

  /** Puts a gap in place of each flaw, and writes a checkpoint that fits. */
  async patch(flaws: Flaw[]): Promise<void> {
    const { segments, frames } = this;
    const { head, end: marker } = this.checkpoint;
    segments.markUnsyncedFrom(marker.at);
    for (const { at, end, header } of flaws) {
      const start = header?.start ?? { at, rows: frames.headerAt(end)?.start.rows ?? marker.rows };
      const gap = emptyFrame(end - at === HEADER_BYTES ? 'seal' : 'gap', start, end - at, end);
      segments.patch(encodeHeader(gap), at, end);
    }
    await segments.sync();
    const { committed, last } = scan(frames, { head, end: head, committed: head });
    await this.slots.pin({ head, end: committed, committed, last });
  }

  close(): void {
    this.segments.close();
    this.slots.close();
  }
}

function backlogOf({ head, committed }: Checkpoint): Backlog {
  return { rows: Math.max(0, committed.rows - head.rows), bytes: Math.max(0, committed.at - head.at) };
}
