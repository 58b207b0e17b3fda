import { Framer, type RowReceiver } from 'datax-ts/sql';

export const HEADER = 4;
/** A packet of this size goes on in the next. */
export const MAX_PAYLOAD = 0xffffff;
// An end of rows and an error start with these. So can only a row that is too long for one packet.
const LOWEST_MARKER = 0xfe;

export class PacketFramer extends Framer {
  /** Set while the packets are the rows of a result. */
  rows?: RowReceiver;
  private isContinued = false;

  /** `onPacket` gets a copy of each packet that is not a whole row. */
  constructor(private readonly onPacket: (packet: Buffer, followsRows: boolean) => void) {
    super(HEADER);
  }

  protected sizeAt(bytes: Buffer, at: number): number {
    return HEADER + (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16));
  }

  protected receive(bytes: Buffer, start: number, end: number): number {
    const { rows } = this;
    const length = end - start - HEADER;
    const isRow =
      length > 0 && length < MAX_PAYLOAD && bytes[start + HEADER] < LOWEST_MARKER && !this.isContinued;
    if (!rows || !isRow) {
      this.passOn(Buffer.from(bytes.subarray(start, end)));
      return end;
    }
    const taken = rows.onMessages?.(bytes, start) ?? start;
    if (taken > start) return taken;
    rows.onRow(bytes, start + HEADER, end);
    return end;
  }

  private passOn(packet: Buffer): void {
    const followsRows = this.rows !== undefined && !this.isContinued;
    this.isContinued = packet.length === HEADER + MAX_PAYLOAD;
    this.onPacket(packet, followsRows);
  }
}
