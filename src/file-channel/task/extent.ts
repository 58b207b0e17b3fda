import type { ClaimToken } from '../../sdk/plugin/source.js';
import type { Frame, Point } from '../log/frame.js';
import type { Note } from './note.js';
import type { TaskLog } from './task-log.js';

/** Where one file's frames lie in a partition's log, found from their headers as far as is needed. */
export class Extent {
  readonly name: string;
  readonly token: ClaimToken;
  /** The file's last frame, once a scan has met it. */
  lastFrame?: Frame;
  hasGap = false;
  private end?: Point;
  /** The end of the last frame that is surely this file's. A gap after it may be the next one's too. */
  private known: Point;

  private constructor(
    readonly start: Point,
    readonly number: number,
    { label, ticket }: Note,
    readonly log: TaskLog,
    readonly filler: Filler,
  ) {
    this.known = start;
    this.name = label;
    this.token = ticket as ClaimToken;
  }

  /** The extent of the first file from `start` on. With a signal, it waits for one as long as the filler runs. */
  static async from(
    start: Point,
    log: TaskLog,
    filler: Filler,
    signal?: AbortSignal,
  ): Promise<Extent | undefined> {
    for (let { at } = start; ;) {
      const frame = signal
        ? await log.next(at, () => filler.state !== 'ended', signal)
        : log.frames.frameAt(at);
      if (frame?.kind === 'gap') at = frame.end.at;
      else return frame && new Extent(start, frame.source, log.noteOf(frame), log, filler);
    }
  }

  readonly isComing = (): boolean => this.filler.current === this.number;

  /** Returns its end, if that is in the log by now and not beyond `limit`. */
  scan(limit = Infinity): Point | undefined {
    const { frames } = this.log;
    if (this.known.at < frames.head.at) this.known = frames.head;
    for (let { at } = this.known; !this.end && at <= limit;) {
      const frame = frames.frameAt(at);
      if (!frame && (this.isComing() || !frames.isSynced)) break;
      if (frame?.kind === 'gap') this.hasGap = true;
      else if (frame?.source === this.number) this.known = frame.end;
      else return (this.end = this.known);
      at = frame.end.at;
      if (!frame.ends) continue;
      this.end = frame.end;
      this.lastFrame = frame;
    }
    return this.end;
  }

  /** Stops the filler's work on this file, and waits for its last frames. */
  async close(signal: AbortSignal): Promise<Point> {
    await this.filler.letGo(this.number);
    for (let end; ;) {
      if ((end = this.scan())) return end;
      await this.log.next(this.known.at, this.isComing, signal);
    }
  }
}

/** What a partition's deliverer needs of its filler. */
export interface Filler {
  readonly state: 'starting' | 'running' | 'ended';
  /** The number of the file that it is reading. */
  readonly current?: number;
  /** After this, the filler neither reads on in that file nor retires it. */
  letGo(number: number): Promise<void>;
}
