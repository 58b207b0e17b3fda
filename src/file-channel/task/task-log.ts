import type { ChannelPlan } from '../channel-plan.js';
import { DataxError, messageOf } from '../../errors.js';
import type { Logger } from '../../log/logger.js';
import type { Batch } from '../../record/batch.js';
import { BatchCodec } from '../log/batch-codec.js';
import { dataBytesOf, type Frame } from '../log/frame.js';
import { Inspector } from '../log/inspect.js';
import { Log } from '../log/log.js';
import type { Note } from './note.js';
import { placeOf } from './paths.js';
import type { Space } from './space.js';

// Settled frames leave the disk only with their segment, so a small channel gets small segments.
const LEAST_SEGMENTS = 4;

interface GroupResources {
  plan: ChannelPlan;
  space: Space;
  log: Logger;
}

/** One task's log as its filler and its deliverer share it: batches in and out, and who waits for whom. */
export class TaskLog {
  /** The log went over its limits, since the deliverer had nothing else. A commit would free it. */
  needsSpace = false;
  private log?: Log;
  private opening?: Promise<Log>;
  private closing?: Promise<void>;
  private users = 0;
  private closedBytes: number;
  private waitingAt?: number;
  private codec = new BatchCodec();

  constructor(
    readonly id: number,
    readonly group: GroupResources,
  ) {
    this.closedBytes = Inspector.backlogOf(placeOf(group.plan, id)).bytes;
    group.space.closedBytes += this.closedBytes;
  }

  /** Only within `use`. */
  get frames(): Log {
    return this.log as Log;
  }

  /** Has the log open during `work`. The last user to leave closes it, or removes it if `isSpent`. */
  async use(work: () => Promise<void>, isSpent: () => boolean): Promise<void> {
    this.users++;
    try {
      await (this.opening ??= this.open());
      await work();
    } catch (error) {
      // The first error is the cause.
      await this.leave(isSpent).catch(() => {});
      throw error;
    }
    await this.leave(isSpent);
  }

  lastNote(): Note | undefined {
    const note = this.frames.lastNote();
    return note === undefined ? undefined : (JSON.parse(note) as Note);
  }

  /** Waits for room. It takes over the batch. */
  async put(source: number, note: Note, batch: Batch | undefined, signal: AbortSignal): Promise<void> {
    const encoded = batch?.rowCount ? this.codec.encode(batch) : undefined;
    const data = encoded?.data ?? [];
    await this.roomFor(
      data.reduce((sum, part) => sum + part.length, 0),
      signal,
    );
    const ends = note.end !== undefined;
    const flags = { source, ends, commits: ends || note.position !== undefined };
    await this.frames
      .put({
        ...flags,
        rows: batch?.rowCount ?? 0,
        note: JSON.stringify({ ...note, batch: encoded?.note }),
        data,
      })
      .catch((error: unknown) => {
        if (error instanceof DataxError) throw error;
        throw new DataxError(
          'CHANNEL',
          `cannot write to the file channel in ${this.group.plan.dataDirs.join(', ')}: ${messageOf(error)}`,
        );
      });
    batch?.memory.release();
  }

  /** The first frame from `at` on. Undefined if there is none, and `isComing` says that none will come. */
  async next(at: number, isComing: () => boolean, signal: AbortSignal): Promise<Frame | undefined> {
    const { frames, group } = this;
    const { rollbacks } = frames;
    try {
      for (;;) {
        if (frames.rollbacks !== rollbacks) throw readAgain();
        const frame = frames.frameAt(at);
        if (frame || (frames.isSynced && !isComing())) return frame;
        if (this.waitingAt === undefined) group.space.notify();
        this.waitingAt = at;
        await group.space.changed(signal);
      }
    } finally {
      this.waitingAt = undefined;
    }
  }

  noteOf(frame: Frame): Note {
    return JSON.parse(this.frames.noteOf(frame)) as Note;
  }

  batchOf(frame: Frame, { batch, position }: Note): Batch {
    const rows = frame.end.rows - frame.start.rows;
    return this.codec
      .decode(batch, rows, dataBytesOf(frame), (into) => this.frames.readData(frame, into))
      .withPosition(position ?? undefined);
  }

  private async roomFor(bytes: number, signal: AbortSignal): Promise<void> {
    const { frames, group } = this;
    for (let lack; bytes > 0 && (lack = group.space.lack(bytes)); await group.space.changed(signal, true)) {
      group.log.warn(`The reader waits for the writer, since ${lack}.`);
      const at = this.waitingAt;
      if (at === undefined || !frames.isSynced || frames.frameAt(at)) continue;
      // All that is left is in the target's open transaction, which can end only with more rows.
      this.needsSpace = true;
      // Without a position there is no commit before the end. If that fails, the source is read again.
      if (!frames.hasCommitted) await frames.settle({ at, rows: frames.head.rows });
      return;
    }
  }

  private async open(): Promise<Log> {
    const { plan, space } = this.group;
    await this.closing;
    const segmentBytes = Math.min(plan.maxFileSize, space.capacity / LEAST_SEGMENTS);
    const settings = { segmentBytes, checkpointMs: plan.checkpointInterval, onChange: space.notify };
    this.log = await Log.open(placeOf(plan, this.id), settings);
    space.openLogs.add(this.log);
    space.closedBytes -= this.closedBytes;
    return this.log;
  }

  private async leave(isSpent: () => boolean): Promise<void> {
    const { log } = this;
    if (--this.users > 0 || !log) return;
    const isRemoved = isSpent();
    this.log = this.opening = undefined;
    this.codec = new BatchCodec();
    await (this.closing = this.close(log, isRemoved));
  }

  private async close(log: Log, isRemoved: boolean): Promise<void> {
    const { space } = this.group;
    await (isRemoved ? log.destroy() : log.rollBack().finally(() => log.close()));
    this.closedBytes = Math.max(0, log.committed.at - log.head.at);
    space.closedBytes += this.closedBytes;
    space.openLogs.delete(log);
    space.notify();
  }
}

export function readAgain(): DataxError {
  return new DataxError('IO', 'the reader has gone back to its last position', { transient: true });
}
