import { appendFileSync } from 'node:fs';
import type { Json } from '../../json.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import type { Batch } from '../../record/batch.js';
import type { Frame, Point } from '../log/frame.js';
import { isSamePosition, replayDirty } from './note.js';
import { lossesOf } from './paths.js';
import { readAgain, type TaskLog } from './task-log.js';

/** The frames of one split or file. */
export interface FrameRange {
  start: number;
  number: number;
  /** Whether the filler may add to it. */
  isComing(): boolean;
  label: string;
  /** How to end at what a repair took out. Undefined skips it, as only a source that is gone justifies. */
  atGap(): Promise<Ending | undefined>;
  /** Whether to wait for the frame that follows the target's position, if the log ends before it. */
  awaitsStart: boolean;
}

/**
 * - `done`: the source's last frame was played.
 * - `drained`: every frame was played, but the source has more.
 * - `lost`: the frames do not go on from `position`.
 */
export type Ending = 'done' | 'drained' | 'lost';

/** One reading of a range, from the target's position on. */
export class Playback {
  ending?: Ending;
  /** How far it has come, or undefined if that is between two positions. */
  position: Json | undefined;
  contentId?: string;
  private readonly played: { position: Json; end: Point }[] = [];

  constructor(
    private readonly log: TaskLog,
    private readonly range: FrameRange,
    private readonly task: Pick<TaskContext, 'signal' | 'dirty' | 'checkpoint'>,
  ) {
    this.position = task.checkpoint?.from ?? null;
  }

  async *batches(): AsyncIterable<Batch> {
    const { log, range, task } = this;
    const { rollbacks } = log.frames;
    const from = this.position ?? null;
    const start = Math.max(range.start, log.frames.head.at);
    let isFound = false;
    for (let at = start; !this.ending;) {
      if (log.frames.rollbacks !== rollbacks) throw readAgain();
      const waits = isFound || at === start || range.awaitsStart;
      const frame = await log.next(at, () => waits && range.isComing(), task.signal);
      if (!frame || !this.isOwn(frame))
        return void (this.ending = isFound || at === start ? 'drained' : 'lost');
      if (frame.kind === 'gap' && (isFound || (at === start && !this.comesLater(frame, from)))) {
        if ((this.ending = await range.atGap())) return;
        appendFileSync(lossesOf(log.group.plan), `${range.label}\n`, { mode: 0o600, flush: true });
        isFound = true;
      }
      at = frame.end.at;
      if (frame.kind === 'gap') continue;
      const note = log.noteOf(frame);
      if (isFound || isSamePosition(note.from, from)) {
        isFound = true;
        replayDirty(note, task.dirty);
        this.position = note.position;
        if (note.position !== undefined) this.played.push({ position: note.position, end: frame.end });
        if (!note.end) yield log.batchOf(frame, note);
      } else isFound = isSamePosition(note.position, from);
      if (!note.end) continue;
      this.ending = isFound ? 'done' : 'lost';
      this.contentId = note.end.contentId;
    }
  }

  /** The target has committed this position. */
  async settle(position: Json): Promise<void> {
    const index = this.played.findIndex((played) => isSamePosition(played.position, position));
    const { end } = this.played.splice(0, index + 1).at(-1) ?? {};
    if (!end) return;
    this.log.needsSpace = false;
    await this.log.frames.settle(end);
  }

  private isOwn(frame: Frame): boolean {
    return frame.kind === 'gap' || frame.source === this.range.number;
  }

  /** Whether the target's position lies after a gap. */
  private comesLater(gap: Frame, from: Json): boolean {
    const { log } = this;
    for (
      let frame: Frame | undefined = gap;
      frame && this.isOwn(frame);
      frame = log.frames.frameAt(frame.end.at)
    ) {
      const note = frame.kind === 'data' ? log.noteOf(frame) : undefined;
      if (note && [note.from, note.position].some((position) => isSamePosition(position, from))) return true;
    }
    return false;
  }
}
