import { DataxError, messageOf } from '../../errors.js';
import type { Disk } from './disk.js';
import { checksumOf, emptyFrame, encodeHeader, HEADER_BYTES, type Frame, type Point } from './frame.js';
import { Frames } from './frames.js';
import { firstCheckpoint, scan } from './recovery.js';
import { Segments } from './segments.js';
import { Slots, type Checkpoint, type Tail } from './slots.js';

// These bound what recovery reads, and the files that are open.
const MOST_UNSYNCED_BYTES = 1 << 24;
const MOST_UNSYNCED_SEGMENTS = 16;

export interface LogPlace {
  disk: Disk;
  /** The folders of the segments. */
  folders: string[];
  /** The slots' path, less the suffix. */
  checkpoint: string;
}

interface LogSettings {
  segmentBytes: number;
  checkpointMs: number;
  /** Called when more frames can be taken, or the log has failed. */
  onChange(): void;
}

const READING: LogSettings = { segmentBytes: Infinity, checkpointMs: Infinity, onChange() {} };

interface Put extends Pick<Frame, 'commits' | 'source' | 'ends'> {
  rows: number;
  note: string;
  data: Uint8Array[];
}

/**
 * A durable queue of frames, for one putter and one taker. Puts are synced in the background, as many at once as have
 * come, and only then can be taken. Taking changes nothing: `settle` commits it, and starting from `head` again undoes it.
 */
export class Log {
  head: Point;
  /** Counts the times that uncommitted frames were cut off. */
  rollbacks = 0;
  private tail: Tail;
  private durable: Tail;
  private hasUnsyncedData = false;
  private hasUncommitted = false;
  private wantsCheckpoint = false;
  private savedHead = 0;
  private checkpointedAt = performance.now();
  private working?: Promise<void>;
  private failure?: DataxError;
  private readonly segments: Segments;
  private readonly frames: Frames;
  private readonly slots: Slots;

  private constructor(
    private readonly place: LogPlace,
    private readonly settings: LogSettings,
  ) {
    this.segments = new Segments(place.disk, place.folders);
    this.frames = new Frames(this.segments);
    this.slots = new Slots(place.disk, place.checkpoint);
    const { head, end, committed, last } = this.slots.found ?? firstCheckpoint(this.segments, this.frames);
    this.head = head;
    this.tail = this.durable = { end, committed, last };
  }

  /** Reads the checkpoint and the frames after its marker, and cuts what was not committed. */
  static async open(place: LogPlace, settings = READING): Promise<Log> {
    const log = new Log(place, settings);
    await log.recover().catch((error: unknown) => {
      log.release();
      throw error;
    });
    return log;
  }

  /** The end of the last transaction of puts, durable or not. */
  get committed(): Point {
    return this.tail.committed;
  }

  get unsettledBytes(): number {
    return this.tail.end.at - this.head.at;
  }

  /** Whether every frame that was put can be taken. */
  get isSynced(): boolean {
    return !this.hasUnsyncedData;
  }

  get hasCommitted(): boolean {
    return this.tail.last !== undefined;
  }

  /** The note of the last committed frame, even if that is settled. Undefined if there is none, or it is lost. */
  lastNote(): string | undefined {
    return this.frames.noteAt(this.tail.last);
  }

  async put({ rows, note, data, ...flags }: Put): Promise<void> {
    const isBehind = (): boolean =>
      this.tail.end.at - this.durable.end.at > MOST_UNSYNCED_BYTES ||
      this.segments.unsyncedCount > MOST_UNSYNCED_SEGMENTS;
    while (this.working && isBehind()) await this.working;
    this.throwIfFailed();
    const noteBytes = Buffer.from(note);
    const size = data.reduce((sum, part) => sum + part.length, HEADER_BYTES + noteBytes.length);
    const { end: start } = this.tail;
    const end = { at: start.at + size, rows: start.rows + rows };
    const sums = { noteBytes: noteBytes.length, noteSum: checksumOf([noteBytes]), dataSum: checksumOf(data) };
    const header = encodeHeader({ kind: 'data', start, end, synced: this.durable.end.at, ...flags, ...sums });
    const { lastStart } = this.segments;
    if (lastStart === undefined || (lastStart < start.at && end.at - lastStart > this.settings.segmentBytes))
      this.segments.roll(start.at);
    this.segments.write([header, noteBytes, ...data], start.at);
    this.tail = flags.commits ? { end, committed: end, last: start.at } : { ...this.tail, end };
    this.hasUnsyncedData = true;
    this.hasUncommitted = !flags.commits;
    this.work();
  }

  /** Resolves when all that was put is durable. */
  async sync(): Promise<void> {
    const { at } = this.tail.end;
    while (this.working && this.hasUnsyncedData && this.durable.end.at < at) await this.working;
    this.throwIfFailed();
  }

  /** Undoes the puts since the last commit. A taker that is past it learns of that from `rollbacks`. */
  async rollBack(): Promise<void> {
    if (!this.hasUncommitted) return;
    this.hasUncommitted = false;
    await this.idle();
    if (this.head.at > this.tail.committed.at) return this.clear();
    const { committed, last } = this.tail;
    await this.runAlone(async () => {
      await this.segments.sync();
      this.rollbacks++;
      this.tail = this.durable = { end: committed, committed, last };
      await this.slots.pin(this.checkpoint);
      await this.segments.cut(committed.at);
      this.seal();
    });
  }

  /** The first frame from `at` on that is not a seal, if one can be taken. */
  frameAt(at: number): Frame | undefined {
    this.throwIfFailed();
    while (at < this.durable.end.at) {
      const frame = this.frames.headerAt(at);
      if (!frame || frame.end.at > this.tail.end.at) throw this.frames.damage(at);
      if (frame.kind !== 'seal') return frame;
      at = frame.end.at;
    }
    return undefined;
  }

  noteOf(frame: Frame): string {
    const note = this.frames.noteOf(frame);
    if (note === undefined) throw this.frames.damage(frame.start.at);
    return note;
  }

  readData(frame: Frame, into: Uint8Array): void {
    if (!this.frames.readData(frame, into)) throw this.frames.damage(frame.start.at);
  }

  /** Gives up the frames before this point. After a loss of power they may come back, unless `isFinal`. */
  async settle(point: Point, isFinal = false): Promise<void> {
    this.throwIfFailed();
    if (point.at > this.head.at) this.head = point;
    // While a slot is being synced, the other is the only intact one.
    if (!this.working) this.slots.write(this.checkpoint);
    this.wantsCheckpoint ||= this.isCheckpointDue;
    this.work();
    this.settings.onChange();
    while (isFinal && this.savedHead < point.at) {
      this.wantsCheckpoint = true;
      this.work();
      await this.working;
      this.throwIfFailed();
    }
  }

  /** Drops every frame. */
  async clear(): Promise<void> {
    await this.idle();
    this.rollbacks++;
    await this.runAlone(async () => {
      const { end } = this.tail;
      this.head = end;
      this.tail = this.durable = { end, committed: end };
      if (this.segments.start === undefined) return;
      await this.slots.pin(this.checkpoint);
      await this.segments.cut(0);
    });
  }

  async close(): Promise<void> {
    try {
      await this.idle();
      if (this.segments.start !== undefined) await this.runAlone(() => this.slots.save(this.checkpoint));
    } finally {
      this.release();
    }
  }

  /** Closes the log and removes its files. */
  async destroy(): Promise<void> {
    try {
      await this.clear();
      await this.slots.remove();
      for (const folder of this.place.folders) await this.place.disk.remove(folder);
    } finally {
      this.release();
    }
  }

  private get checkpoint(): Checkpoint {
    return { ...this.durable, head: this.head };
  }

  private get isCheckpointDue(): boolean {
    return performance.now() - this.checkpointedAt >= this.settings.checkpointMs;
  }

  private async recover(): Promise<void> {
    const { segments, checkpoint } = this;
    if (checkpoint.end.at === 0 && segments.start === undefined) return;
    const { damage, hasData, hasUncommitted, ...tail } = scan(this.frames, checkpoint);
    const isSettled = this.head.at >= tail.committed.at;
    const isCutShort = segments.end() < checkpoint.end.at;
    // A clearing that was cut off leaves segments that end before the marker.
    if (damage.length > 0 || (isCutShort && !isSettled))
      throw this.frames.damage(damage.at(0)?.at ?? Math.max(segments.end(), this.head.at));
    this.tail = tail;
    segments.markUnsyncedFrom(checkpoint.end.at);
    if (isSettled && (isCutShort || tail.last === undefined)) return this.clear();
    this.hasUnsyncedData = hasData;
    this.hasUncommitted = hasUncommitted;
    this.work();
    await this.rollBack();
  }

  /** Starts the next step in the background, unless one is under way. */
  private work(): void {
    if (this.working || this.failure) return;
    const needed = Math.min(this.head.at, this.tail.last ?? Infinity, this.durable.last ?? Infinity);
    let step: (() => Promise<void>) | undefined;
    if (this.segments.hasWholeBefore(needed)) step = () => this.removeBefore(needed);
    else if (this.wantsCheckpoint) step = () => this.saveCheckpoint();
    else if (this.hasUnsyncedData) step = () => this.syncPuts();
    if (step) this.runAlone(step).catch(() => {});
  }

  private async runAlone(step: () => Promise<void>): Promise<void> {
    const done = step()
      .then(() => this.slots.write(this.checkpoint))
      .catch((error: unknown) => {
        // After a failed sync the kernel may have dropped the pages, so a later success would prove nothing.
        const problem = `cannot sync the file channel in ${this.place.folders[0]}`;
        this.failure ??= new DataxError('CHANNEL', `${problem}: ${messageOf(error)}`);
      });
    this.working = done.then(() => {
      this.working = undefined;
      this.work();
      this.settings.onChange();
    });
    await this.working;
    this.throwIfFailed();
  }

  private async syncPuts(): Promise<void> {
    const { tail } = this;
    await this.segments.sync();
    this.durable = tail;
    this.hasUnsyncedData = this.tail !== tail;
    this.wantsCheckpoint ||= this.isCheckpointDue;
    if (!this.hasUnsyncedData) this.seal();
  }

  /** Appends a seal. Without a later frame, damage to the last frames would look like a torn write. */
  private seal(): void {
    if (this.segments.start === undefined) return;
    const frame = emptyFrame('seal', this.tail.end, HEADER_BYTES, this.durable.end.at);
    try {
      this.segments.write([encodeHeader(frame)], frame.start.at);
      this.tail = { ...this.tail, end: frame.end };
    } catch {
      // A full disk must not keep the log from draining.
    }
  }

  private async saveCheckpoint(): Promise<void> {
    const { head } = this;
    await this.slots.save(this.checkpoint);
    this.checkpointedAt = performance.now();
    this.wantsCheckpoint = false;
    this.savedHead = head.at;
  }

  private async removeBefore(at: number): Promise<void> {
    await this.slots.pin(this.checkpoint);
    await this.segments.removeBefore(at);
  }

  private async idle(): Promise<void> {
    while (this.working) await this.working;
    this.throwIfFailed();
  }

  private throwIfFailed(): void {
    if (this.failure) throw this.failure;
  }

  private release(): void {
    this.failure ??= new DataxError('INTERRUPTED', 'the file channel is closed');
    this.segments.close();
    this.slots.close();
  }
}
