import { MAX_RECORD_BYTES } from 'datax-ts/plugin';
import { Framer, type RowReceiver } from 'datax-ts/sql';

const HEADER = 5;
const COPY_DATA = 0x64;

interface Receivers {
  /** Is asked when a row of a COPY comes. */
  rows(): RowReceiver;
  /** Gets every message whole that is no row of a COPY. */
  onMessage(message: Buffer): void;
  /** Must throw. */
  onTooLarge(): never;
}

export class CopyFramer extends Framer {
  constructor(private readonly receivers: Receivers) {
    super(HEADER);
  }

  protected sizeAt(bytes: Buffer, at: number): number {
    const size = 1 + bytes.readUInt32BE(at + 1);
    return size > MAX_RECORD_BYTES || size < HEADER ? this.receivers.onTooLarge() : size;
  }

  protected receive(bytes: Buffer, start: number, end: number): number {
    if (bytes[start] !== COPY_DATA) {
      this.receivers.onMessage(bytes.subarray(start, end));
      return end;
    }
    const rows = this.receivers.rows();
    const taken = rows.onMessages?.(bytes, start) ?? start;
    if (taken > start) return taken;
    rows.onRow(bytes, start + HEADER, end);
    return end;
  }
}
