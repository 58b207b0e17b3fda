// The frames of a channel log. docs/stored-formats.md describes the format.

import { crc32 } from 'node:zlib';

export const HEADER_BYTES = 56;
// The last byte of the magic is the version. A new one needs a new version of the sealed files too, or it would pass for damage.
export const MAGIC = Buffer.from('DXC\x01', 'latin1');

const KINDS = ['data', 'seal', 'gap'] as const;
const COMMITS = 1;
const ENDS = 2;

/** A place between frames: the bytes and the rows that the log has had before it. */
export interface Point {
  at: number;
  rows: number;
}

export interface Frame {
  /** A seal only says how far the log is synced. A gap stands where damage was taken out. */
  kind: (typeof KINDS)[number];
  start: Point;
  end: Point;
  /** The frame ends a transaction of puts. */
  commits: boolean;
  /** A number for the split or file that the frame belongs to, and whether it is the last frame of that. */
  source: number;
  ends: boolean;
  /** How far the log was durable when the frame was written. */
  synced: number;
  noteBytes: number;
  noteSum: number;
  dataSum: number;
}

export function emptyFrame(kind: 'seal' | 'gap', start: Point, bytes: number, synced: number): Frame {
  const end = { at: start.at + bytes, rows: start.rows };
  return {
    kind,
    start,
    end,
    commits: kind === 'gap',
    source: 0,
    ends: false,
    synced,
    noteBytes: 0,
    noteSum: 0,
    dataSum: 0,
  };
}

export function dataBytesOf({ start, end, noteBytes }: Frame): number {
  return end.at - start.at - HEADER_BYTES - noteBytes;
}

export function checksumOf(parts: Uint8Array[]): number {
  // Node's crc32 forgets the running value when it is given no bytes.
  return parts.reduce((sum, part) => (part.length > 0 ? crc32(part, sum) : sum), 0);
}

export function encodeHeader(frame: Frame): Buffer {
  const { start, end } = frame;
  const header = Buffer.alloc(HEADER_BYTES);
  MAGIC.copy(header);
  header[8] = KINDS.indexOf(frame.kind);
  header[9] = (frame.commits ? COMMITS : 0) | (frame.ends ? ENDS : 0);
  header.writeUInt32LE(frame.source, 12);
  header.writeUIntLE(start.at, 16, 6);
  header.writeUIntLE(end.at - start.at, 22, 6);
  header.writeUIntLE(frame.synced, 28, 6);
  header.writeUIntLE(start.rows, 34, 6);
  header.writeUInt32LE(end.rows - start.rows, 40);
  header.writeUInt32LE(frame.noteBytes, 44);
  header.writeUInt32LE(frame.noteSum, 48);
  header.writeUInt32LE(frame.dataSum, 52);
  header.writeUInt32LE(crc32(header.subarray(8)), 4);
  return header;
}

/** The frame that a header describes. Undefined unless the header is intact and was written for this place. */
export function decodeHeader(header: Buffer, at: number): Frame | undefined {
  const isIntact =
    header.subarray(0, 4).equals(MAGIC) && header.readUInt32LE(4) === crc32(header.subarray(8));
  if (!isIntact || header.readUIntLE(16, 6) !== at) return undefined;
  const length = header.readUIntLE(22, 6);
  const noteBytes = header.readUInt32LE(44);
  if (header[8] >= KINDS.length || length < HEADER_BYTES + noteBytes) return undefined;
  const start = { at, rows: header.readUIntLE(34, 6) };
  return {
    kind: KINDS[header[8]],
    start,
    end: { at: at + length, rows: start.rows + header.readUInt32LE(40) },
    commits: (header[9] & COMMITS) > 0,
    ends: (header[9] & ENDS) > 0,
    source: header.readUInt32LE(12),
    synced: header.readUIntLE(28, 6),
    noteBytes,
    noteSum: header.readUInt32LE(48),
    dataSum: header.readUInt32LE(52),
  };
}
