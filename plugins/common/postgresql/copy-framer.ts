import { MAX_RECORD_BYTES } from '#toolkit';
import type { RowHandler } from '../rdbms/network/protocol.js';

const HEADER = 5;
const COPY_DATA = 0x64;

interface Receivers {
  /** Gets each row of a COPY where it lies in the socket's chunk. */
  onRow: RowHandler;
  /** Gets every other message whole. */
  onMessage(message: Buffer): void;
  /** Must throw. */
  onTooLarge(): never;
}

/** Divides the server's bytes into messages. pg's own parser would make an object and a buffer for each row. */
export class CopyFramer {
  /** A copy of the start of a message that ends in a later chunk. */
  private pieces: Buffer[] = [];
  private held = 0;
  private wanted = HEADER;

  constructor(private readonly receivers: Receivers) {}

  push(chunk: Buffer): void {
    let at = 0;
    while (this.held > 0 && at < chunk.length) {
      const piece = chunk.subarray(at, at + this.wanted - this.held);
      at += piece.length;
      this.pieces.push(Buffer.from(piece));
      if ((this.held += piece.length) === this.wanted) this.scan(Buffer.concat(this.pieces), 0);
    }
    if (at < chunk.length) this.scan(chunk, at);
  }

  private scan(bytes: Buffer, from: number): void {
    const { receivers } = this;
    let at = from;
    let size = HEADER;
    for (; at + HEADER <= bytes.length; at += size, size = HEADER) {
      size = 1 + bytes.readUInt32BE(at + 1);
      if (size > MAX_RECORD_BYTES || size < HEADER) receivers.onTooLarge();
      if (at + size > bytes.length) break;
      if (bytes[at] === COPY_DATA) receivers.onRow(bytes, at + HEADER, at + size);
      else receivers.onMessage(bytes.subarray(at, at + size));
    }
    this.pieces = at < bytes.length ? [Buffer.from(bytes.subarray(at))] : [];
    this.held = bytes.length - at;
    this.wanted = size;
  }
}
