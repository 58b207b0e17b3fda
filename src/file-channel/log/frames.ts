import { DataxError } from '../../errors.js';
import { checksumOf, dataBytesOf, decodeHeader, HEADER_BYTES, MAGIC, type Frame } from './frame.js';
import type { Segments } from './segments.js';

const CHUNK_BYTES = 1 << 20;

/** Bytes of a log that are no intact frame. `header` is set if that much is intact. */
export interface Flaw {
  kind: 'flaw';
  at: number;
  end: number;
  header?: Frame;
}

/** Reads and checks the frames in a log's segments. */
export class Frames {
  private readonly header = Buffer.alloc(HEADER_BYTES);
  private chunk?: Buffer;

  constructor(private readonly segments: Segments) {}

  headerAt(at: number): Frame | undefined {
    return this.segments.read(this.header, at) === HEADER_BYTES ? decodeHeader(this.header, at) : undefined;
  }

  noteOf({ start, noteBytes, noteSum }: Frame): string | undefined {
    if (!this.reaches(start.at + HEADER_BYTES + noteBytes)) return undefined;
    const note = Buffer.allocUnsafe(noteBytes);
    const isIntact =
      this.segments.read(note, start.at + HEADER_BYTES) === noteBytes && checksumOf([note]) === noteSum;
    return isIntact ? note.toString() : undefined;
  }

  /** The note of the frame at `at`. Undefined unless an intact frame with a note starts there. */
  noteAt(at: number | undefined): string | undefined {
    const frame = at === undefined ? undefined : this.headerAt(at);
    return frame?.kind === 'data' ? this.noteOf(frame) : undefined;
  }

  /** Reads a frame's data. False if the data is damaged. */
  readData(frame: Frame, into: Uint8Array): boolean {
    const data = into.subarray(0, dataBytesOf(frame));
    return (
      this.segments.read(data, frame.end.at - data.length) === data.length &&
      checksumOf([data]) === frame.dataSum
    );
  }

  /** The frames and flaws from `from` to the end of the last segment, and at least up to `promised`. */
  *walk(from: number, promised: number): Iterable<Frame | Flaw> {
    const end = Math.max(this.segments.end(), promised);
    for (let at = from; at < end;) {
      const header = this.headerAt(at);
      const next = header?.end.at ?? this.findHeader(at, end);
      yield header && this.isIntact(header) ? header : { kind: 'flaw', at, end: next, header };
      at = next;
    }
  }

  damage(at: number): DataxError {
    const advice = 'Run "datax channel verify JOB", and then "datax channel repair JOB"';
    const place = this.segments.describe(at);
    return new DataxError('CHANNEL', `the file channel is damaged at ${place}. ${advice}`);
  }

  /** Whether the files reach this far. It is asked first, so that no memory is taken for a false length. */
  private reaches(end: number): boolean {
    return this.segments.read(Buffer.allocUnsafe(1), end - 1) === 1;
  }

  private isIntact(frame: Frame): boolean {
    if (!this.reaches(frame.end.at)) return false;
    if (frame.kind !== 'data') return true;
    const size = dataBytesOf(frame);
    if (!this.chunk || this.chunk.length < size) this.chunk = Buffer.allocUnsafe(Math.ceil(size * 1.5));
    return this.noteOf(frame) !== undefined && this.readData(frame, this.chunk);
  }

  /** Where the next intact header or segment starts. */
  private findHeader(flawed: number, end: number): number {
    const limit = this.segments.nextStart(flawed) ?? end;
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let at = flawed + HEADER_BYTES; at < limit; at += CHUNK_BYTES - MAGIC.length) {
      const bytes = chunk.subarray(0, this.segments.read(chunk, at));
      for (let found = -1; (found = bytes.indexOf(MAGIC, found + 1)) >= 0;)
        if (this.headerAt(at + found)) return at + found;
      if (bytes.length < CHUNK_BYTES) break;
    }
    return limit;
  }
}
